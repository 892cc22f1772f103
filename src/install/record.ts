import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { readJson } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { makePrivateFolder, removePath, writeJson } from '../system/write.ts';

const strings = z._default(z.array(z.string()), () => []);

const editedJsonSchema = z.object({
  /** The file's text if it held no JSON at all, or null if there was no file. */
  blank: z.optional(z.nullable(z.string())),
  /** Objects and arrays that were there, empty, before Tandem added to them. */
  emptyPaths: strings,
  /** The permission rules that Tandem added. */
  allowRules: strings,
  denyRules: strings,
  /** The text of the user's own `statusLine`, which Tandem's now wraps. */
  statusLine: z.optional(z.string()),
  /** The text of each `codex` server entry that Tandem's took the place of, by its path in the file. */
  replacedServers: z._default(z.record(z.string(), z.string()), () => ({})),
});

const recordSchema = z.looseObject({
  /** Set once an install has run to its end. */
  version: z.optional(z.string()),
  /** Advice has set up the hook that holds Codex's polls, on a machine with no install. */
  hasHookAlone: z.optional(z.boolean()),
  /** Where the launcher looks first for Node, and last for the agents. */
  node: z.optional(z.string()),
  agentFolders: strings,
  profiles: z._default(z.array(z.object({ folder: z.string(), stateFile: z.string() })), () => []),
  /** The hash of each file as Tandem wrote it, by path. */
  files: z._default(z.record(z.string(), z.string()), () => ({})),
  createdFolders: strings,
  /** The path variables that were set when autostart was switched on, which a login would lack. */
  loginVariables: z.optional(z.record(z.string(), z.string())),
  /** Each config.toml of Codex's that has Tandem's server or trusts its hook, and whether Tandem made the file. */
  codexConfigs: z._default(z.record(z.string(), z.object({ wasCreated: z.boolean() })), () => ({})),
  editedJson: z._default(z.record(z.string(), editedJsonSchema), () => ({})),
});

/** What Tandem has put on this machine, so that it can tell its own from the user's and take it out again. */
export type InstallRecord = z.infer<typeof recordSchema>;
/** What it takes to put one of the user's JSON files back as it was. */
export type UndoNotes = z.infer<typeof editedJsonSchema>;

const recordFile = (): string => tandemPath('install.json');

export function readRecord(): InstallRecord {
  return readJson(recordFile(), recordSchema) ?? recordSchema.parse({});
}

export function saveRecord(record: InstallRecord): void {
  if (JSON.stringify(recordSchema.parse(record)) !== JSON.stringify(readRecord())) writeJson(recordFile(), record);
}

export function removeRecord(): void {
  removePath(recordFile());
}

/** Makes the folders above `path`. They are recorded first, so that an uninstall finds them even after a crash. */
export function makeParents(path: string, record: InstallRecord): void {
  const missing: string[] = [];
  for (let folder = dirname(path); !existsSync(folder); folder = dirname(folder)) missing.unshift(folder);
  record.createdFolders = [...new Set([...record.createdFolders, ...missing])];
  saveRecord(record);
  makePrivateFolder(dirname(path));
}
