import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { JsonDocument } from '../json-document.ts';
import { currentProfile, namesLauncher } from '../locations.ts';
import type { UndoNotes } from '../record.ts';
import { ofKind, type Planner, type ServerResource } from '../resource.ts';
import { type Change, planJsonFile, readUserJson } from './json-file.ts';

const ENTRY = ['mcpServers', 'codex'];
const NAME = 'MCP server "codex"';

export const entrySchema = z.looseObject({
  command: z.optional(z.string()),
  args: z.optional(z.array(z.string())),
  env: z.optional(z.record(z.string(), z.string())),
});
const stateSchema = z.looseObject({ mcpServers: z.optional(z.looseObject({ codex: z.optional(entrySchema) })) });

export type ServerEntry = z.infer<typeof entrySchema>;

export function registeredServer(): ServerEntry | undefined {
  return readUserJson(currentProfile().stateFile, stateSchema)?.mcpServers?.codex;
}

export function isTandemServer({ command = '', args = [] }: ServerEntry): boolean {
  return [command, ...args].some(namesLauncher);
}

function removeServer(document: JsonDocument, { replacedServer }: UndoNotes): Change[] {
  const found = entrySchema.safeParse(document.valueAt(ENTRY)).data;
  if (!found || !isTandemServer(found)) return [];
  if (replacedServer) document.replaceText(ENTRY, replacedServer);
  else document.remove(ENTRY);
  return [{ action: 'remove', detail: replacedServer ? `${NAME}; the earlier one is put back` : NAME }];
}

function addServer(
  document: JsonDocument,
  notes: UndoNotes,
  { command, args }: ServerResource,
  mayReplace?: boolean,
): Change[] {
  const found = entrySchema.safeParse(document.valueAt(ENTRY)).data;
  const entry = { type: 'stdio', command, args };
  if (!found) {
    document.add(ENTRY, entry);
    return [{ action: 'add', detail: NAME }];
  }
  if (isTandemServer(found)) {
    // The user may have added a timeout or variables of their own.
    if (isDeepStrictEqual(found, { ...found, ...entry })) return [];
    document.replace(ENTRY, { ...found, ...entry });
    return [{ action: 'update', detail: NAME }];
  }
  if (!mayReplace) return [{ action: 'keep', detail: `another ${NAME}; "install --replace-server" replaces it` }];
  notes.replacedServer = document.textAt(ENTRY);
  document.replace(ENTRY, entry);
  return [{ action: 'update', detail: `${NAME}, in place of the one that is there` }];
}

export const planServer: Planner = (resources, record, consent) => {
  const [wanted] = ofKind(resources, 'server');
  return record.profiles.flatMap(({ stateFile }) => {
    const mayReplace = consent.server && stateFile === currentProfile().stateFile;
    return planJsonFile(stateFile, stateSchema, record, (document, notes) =>
      wanted ? addServer(document, notes, wanted, mayReplace) : removeServer(document, notes),
    );
  });
};
