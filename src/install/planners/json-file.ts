import type * as z from 'zod/mini';
import { JsonDocument } from '../../system/documents/json-document.ts';
import { lockUserFile, readExactly, refuseReadOnly, rewriteUserFile } from '../../system/documents/user-file.ts';
import { readJson } from '../../system/files.ts';
import { targetOf } from '../../system/write.ts';
import { type InstallRecord, makeParents, saveRecord, type UndoNotes } from '../record.ts';
import type { SetupStep } from '../resource.ts';

const EMPTY = '{}\n';
const NO_NOTES: UndoNotes = { emptyPaths: [], allowRules: [], denyRules: [], replacedServers: {} };

export type PlannedEdit = Pick<SetupStep, 'action' | 'detail'>;

/** Makes its changes to the document and the notes, and says what they were. */
type Edit = (document: JsonDocument, notes: UndoNotes) => PlannedEdit[];

/** Undefined for a missing or blank file. Throws for one that does not fit the schema. */
export function readUserJson<T>(path: string, schema: z.ZodMiniType<T>): T | undefined {
  return readExactly(path)?.trim() ? readJson(path, schema) : undefined;
}

function edited(path: string, schema: z.ZodMiniType, edit: Edit, record: InstallRecord) {
  const holdsJson = readUserJson(path, schema) !== undefined;
  const before = readExactly(path) ?? null;
  const notes = record.editedJson[path] ?? structuredClone(NO_NOTES);
  if (!holdsJson) notes.blank = before;
  record.editedJson[path] = notes;
  const document = new JsonDocument(holdsJson ? (before ?? '') : EMPTY, notes.emptyPaths);
  const changes = edit(document, notes);
  return { changes, text: document.text === EMPTY && notes.blank !== undefined ? notes.blank : document.text };
}

/** Notes to save before the file is written. They can undo the edit whether or not a crash prevents the write. */
function forEitherState(before: UndoNotes | undefined, after: UndoNotes = NO_NOTES): UndoNotes {
  return {
    ...after,
    allowRules: [...new Set([...(before?.allowRules ?? []), ...after.allowRules])],
    denyRules: [...new Set([...(before?.denyRules ?? []), ...after.denyRules])],
    statusLine: after.statusLine ?? before?.statusLine,
    replacedServers: { ...before?.replacedServers, ...after.replacedServers },
  };
}

/** The steps for a JSON file that belongs to the user, of which Tandem edits a few entries. */
export function planJsonFile(path: string, schema: z.ZodMiniType, record: InstallRecord, edit: Edit): SetupStep[] {
  const steps: SetupStep[] = edited(path, schema, edit, structuredClone(record)).changes.map((change) => ({
    ...change,
    path,
  }));
  const first = steps.find(({ action }) => action !== 'keep');
  if (!first) return steps;
  refuseReadOnly(path);
  // The first step writes them all, and reads the file afresh: a running Claude Code may have changed it since.
  first.apply = async (record) => {
    makeParents(targetOf(path), record);
    const release = await lockUserFile(path);
    try {
      const before = structuredClone(record.editedJson[path]);
      const { text } = edited(path, schema, edit, record);
      saveRecord({
        ...record,
        editedJson: { ...record.editedJson, [path]: forEitherState(before, record.editedJson[path]) },
      });
      rewriteUserFile(path, text);
    } finally {
      await release();
    }
  };
  return steps;
}
