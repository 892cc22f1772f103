import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { JsonDocument, JsonPath } from '../../system/documents/json-document.ts';
import { type ClaudeProfile, currentProfile, namesLauncher } from '../locations.ts';
import type { UndoNotes } from '../record.ts';
import type { Consent, Planner, ServerResource } from '../resource.ts';
import { type PlannedEdit, planJsonFile, readUserJson } from './json-file.ts';

const ENTRY = ['mcpServers', 'codex'];
const NAME = 'MCP server "codex"';

export const entrySchema = z.looseObject({
  command: z.optional(z.string()),
  args: z.optional(z.array(z.string())),
  env: z.optional(z.record(z.string(), z.string())),
});
const scopeSchema = z.object({ mcpServers: z.optional(z.object({ codex: z.optional(entrySchema) })) });
const stateSchema = z.extend(scopeSchema, { projects: z.optional(z.record(z.string(), z.unknown())) });

export type ServerEntry = z.infer<typeof entrySchema>;

export function registeredServer(): ServerEntry | undefined {
  return readUserJson(currentProfile().stateFile, stateSchema)?.mcpServers?.codex;
}

function serversByProject(state: z.infer<typeof stateSchema> | undefined): [string, ServerEntry][] {
  return Object.entries(state?.projects ?? {}).flatMap(([folder, project]): [string, ServerEntry][] => {
    const entry = scopeSchema.safeParse(project).data?.mcpServers?.codex;
    return entry && (isTandemServer(entry) || existsSync(folder)) ? [[folder, entry]] : [];
  });
}

/** By default `claude mcp add` registers a server for one project, where it hides the user's server of that name. */
export function hidingServers(): [folder: string, entry: ServerEntry][] {
  const state = readUserJson(currentProfile().stateFile, stateSchema);
  return serversByProject(state).filter(([, entry]) => !isTandemServer(entry));
}

export function isTandemServer({ command = '', args = [] }: ServerEntry): boolean {
  return [command, ...args].some(namesLauncher);
}

/** Whether the profile's server named `codex` will still be someone else's once the plan is applied. */
export function keepsOtherServer({ stateFile }: ClaudeProfile, consent: Consent): boolean {
  const entry = readUserJson(stateFile, stateSchema)?.mcpServers?.codex;
  return entry !== undefined && !isTandemServer(entry) && !(consent.server && stateFile === currentProfile().stateFile);
}

/** Somewhere in Claude Code's state that can hold a server named `codex`. */
interface Slot {
  path: JsonPath;
  name: string;
  mayReplace: boolean | undefined;
  /** What to say of another server that stays there. */
  advice: string;
}

function slotsIn(document: JsonDocument, { server, deadServersIn }: Consent): Slot[] {
  const inProjects = serversByProject(stateSchema.parse(document.valueAt([]))).map(([folder]) => ({
    path: ['projects', folder, ...ENTRY],
    name: `${NAME} of ${folder}`,
    mayReplace: deadServersIn?.includes(folder),
    advice: `it hides Tandem's until you run "claude mcp remove codex -s local" there`,
  }));
  const advice = '"install --replace-server" replaces it';
  return [{ path: ENTRY, name: NAME, mayReplace: server, advice }, ...inProjects];
}

function removeServer(document: JsonDocument, { replacedServers }: UndoNotes, { path, name }: Slot): PlannedEdit[] {
  const found = entrySchema.safeParse(document.valueAt(path)).data;
  if (!found || !isTandemServer(found)) return [];
  const earlier = replacedServers[path.join()];
  delete replacedServers[path.join()];
  if (earlier) document.replaceText(path, earlier);
  else document.remove(path);
  return [{ action: 'remove', detail: earlier ? `${name}; the earlier one is put back` : name }];
}

function addServer(
  document: JsonDocument,
  notes: UndoNotes,
  slot: Slot,
  { command, args }: ServerResource,
): PlannedEdit[] {
  const { path, name, mayReplace, advice } = slot;
  const text = document.textAt(path);
  const entry = { type: 'stdio', command, args };
  if (text === undefined) {
    delete notes.replacedServers[path.join()];
    document.add(path, entry);
    return [{ action: 'add', detail: name }];
  }
  const found = entrySchema.parse(JSON.parse(text));
  if (isTandemServer(found)) {
    // The user may have added a timeout or variables of their own.
    if (isDeepStrictEqual(found, { ...found, ...entry })) return [];
    document.replace(path, { ...found, ...entry });
    return [{ action: 'update', detail: name }];
  }
  if (!mayReplace) return [{ action: 'keep', detail: `another ${name}; ${advice}` }];
  notes.replacedServers[path.join()] = text;
  document.replace(path, entry);
  return [{ action: 'update', detail: `${name}, in place of the one that is there` }];
}

export const planServer: Planner = ({ server: wanted }, record, consent) =>
  record.profiles.flatMap(({ stateFile }) =>
    planJsonFile(stateFile, stateSchema, record, (document, notes) =>
      slotsIn(document, stateFile === currentProfile().stateFile ? consent : {}).flatMap((slot) =>
        wanted ? addServer(document, notes, slot, wanted) : removeServer(document, notes, slot),
      ),
    ),
  );
