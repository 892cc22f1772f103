// Settings that the user changed by hand. Turns after such a change say nothing of the advice that was applied before it.

import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { type Change, changeSchema } from '../../config/change.ts';
import { findSetting, valueAt } from '../../config/keys.ts';
import type { Settings } from '../../config/settings.ts';
import { type StoredSettings, updateSettings } from '../../config/store.ts';
import type { Collection } from '../../system/files.ts';
import { randomId, Store } from '../../system/store.ts';
import { isoTime, timeInFileName } from '../../system/time.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { readLedger } from './ledger.ts';

const editSchema = z.object({ ts: timeSchema, changes: z.array(changeSchema) });

export type Edit = z.infer<typeof editSchema>;

const edits = new Store('improvements/edits', /^[\w-]+$/, editSchema);

/** Oldest first. */
export const readEdits = (): Collection<Edit> => edits.list();

function keysIn(tree: unknown, path: string[] = []): string[] {
  if (typeof tree !== 'object' || tree === null || Array.isArray(tree)) return [path.join('.')];
  return Object.entries(tree).flatMap(([name, child]) => keysIn(child, [...path, name]));
}

/** Changes the settings as the user asks, and records the time if some applied advice is in force. */
export async function editSettings(change: (stored: StoredSettings) => StoredSettings): Promise<Settings> {
  let changes: Change[] = [];
  const settings = await updateSettings((stored) => {
    const edited = change(stored);
    changes = [...new Set([...keysIn(stored), ...keysIn(edited)])].filter(findSetting).flatMap((key) => {
      const [from, to] = [valueAt(stored, key) ?? null, valueAt(edited, key) ?? null];
      return isDeepStrictEqual(from, to) ? [] : { kind: 'setting', key, from, to };
    });
    return edited;
  });
  if (changes.length > 0 && readLedger().items.some(({ decision, undoneAt }) => decision === 'applied' && !undoneAt)) {
    edits.write(`${timeInFileName()}-${randomId(3)}`, { ts: isoTime(), changes });
  }
  return settings;
}
