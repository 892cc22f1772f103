import { isUtf8 } from 'node:buffer';
import { accessSync, constants, lstatSync, readFileSync, readlinkSync, realpathSync, rmSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import type * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { ifExists, PRIVATE_FILE, readJson } from '../../system/files.ts';
import { JsonDocument } from '../json-document.ts';
import { type InstallRecord, makeParents, type UndoNotes } from '../record.ts';
import type { Step } from '../resource.ts';

const EMPTY = '{}\n';

export type Change = Pick<Step, 'action' | 'detail'>;

/** Makes its changes to the document and the notes, and says what they were. */
type Edit = (document: JsonDocument, notes: UndoNotes) => Change[];

/** Writing beside the link's target keeps a dotfiles symlink, even one whose target is not there yet. */
export function targetOf(path: string): string {
  const isLink = ifExists(() => lstatSync(path).isSymbolicLink());
  return isLink ? (ifExists(() => realpathSync(path)) ?? resolve(dirname(path), readlinkSync(path))) : path;
}

export function readExactly(path: string): string | undefined {
  const bytes = ifExists(() => readFileSync(path));
  if (bytes && !isUtf8(bytes)) throw new UserError(`${path} is not UTF-8.`, 'Nothing was changed; save it as UTF-8.');
  return bytes?.toString();
}

/** Undefined for a missing or blank file. Throws for one that does not fit the schema. */
export function readUserJson<T>(path: string, schema: z.ZodMiniType<T>): T | undefined {
  return readExactly(path)?.trim() ? readJson(path, schema) : undefined;
}

function edited(path: string, schema: z.ZodMiniType, edit: Edit, record: InstallRecord) {
  const holdsJson = readUserJson(path, schema) !== undefined;
  const before = readExactly(path) ?? null;
  const notes = record.editedJson[path] ?? { emptyPaths: [], denyRules: [], replacedServers: {} };
  if (!holdsJson) notes.blank = before;
  record.editedJson[path] = notes;
  const document = new JsonDocument(holdsJson ? (before ?? '') : EMPTY, notes.emptyPaths);
  const changes = edit(document, notes);
  return { changes, text: document.text === EMPTY && notes.blank !== undefined ? notes.blank : document.text };
}

/** The steps for a JSON file that belongs to the user, of which Tandem edits a few entries. */
export function planJsonFile(path: string, schema: z.ZodMiniType, record: InstallRecord, edit: Edit): Step[] {
  const steps: Step[] = edited(path, schema, edit, structuredClone(record)).changes.map((change) => ({
    ...change,
    path,
  }));
  const first = steps.find(({ action }) => action !== 'keep');
  if (!first) return steps;
  // A rename would get past a file that was made read-only on purpose.
  ifExists(() => accessSync(path, constants.W_OK));
  // The first step writes them all, and reads the file afresh: a running Claude Code may have changed it since.
  first.apply = async (record) => {
    const target = targetOf(path);
    makeParents(target, record);
    const release = await lock(path, { realpath: false, retries: { retries: 60, maxTimeout: 250, minTimeout: 20 } });
    try {
      const { text } = edited(path, schema, edit, record);
      const isNew = readExactly(target) === undefined;
      if (text === null) rmSync(target, { force: true });
      else writeFileAtomic.sync(target, text, isNew ? { mode: PRIVATE_FILE } : {});
    } finally {
      await release();
    }
  };
  return steps;
}
