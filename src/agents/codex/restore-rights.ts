// Gives a thread its own rights back after a turn whose Codex or whose Tandem was killed.

import { homedir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { isDead, processSchema, thisProcess } from '../../system/process.ts';
import { Store } from '../../system/store.ts';
import { SECOND_MS, steadyNow } from '../../system/time.ts';
import { isWider, SANDBOXES } from '../../system/vocabulary.ts';
import { tryWriting } from '../../system/write.ts';
import { isUuid } from '../../threads/id.ts';
import { ServerError } from './app-server.ts';
import { withAppServer } from './queries.ts';
import { PROFILE } from './rights.ts';
import { readRightsHistory, type SavedRights } from './saved-rights.ts';

/** A Codex whose Tandem has died holds the thread until it exits, or until the watchdog kills it. */
const EXIT_PATIENCE_MS = 7 * SECOND_MS;

const noteSchema = z.object({
  /** Absent once the turn is over. */
  owner: z.optional(processSchema),
  codexPid: z.int(),
  /** How many records of its rights the thread had before the turn. */
  recordsBefore: z.int(),
  sandbox: z.enum(SANDBOXES),
  profileAfter: z.optional(z.string()),
  /** For `thread/settings/update`. */
  settings: z.record(z.string(), z.unknown()),
});
type Note = z.infer<typeof noteSchema>;

/** By thread id. Each is written before a turn changes the thread's rights, and removed once they are back. */
const notes = new Store('run/rights', { test: isUuid }, noteSchema);

/** Returns the function to call once the turn's Codex has exited. */
export function noteRights(threadId: string, note: Note): (isRestored: boolean) => Promise<void> {
  // An earlier turn's note knows the user's own rights, and this one only what that turn left.
  if (notes.read(threadId)) return () => restoreRights(threadId);
  notes.write(threadId, { ...note, owner: thisProcess() });
  return async (isRestored) => {
    // A full disk must not cost the answer.
    tryWriting(() => (isRestored ? notes.remove(threadId) : notes.write(threadId, note)));
    await restoreRights(threadId);
  };
}

/** Whether the thread still has the turn's rights, and not by the user's choice. */
function isStillOwed({ recordsBefore, sandbox, profileAfter }: Note, history: SavedRights[]): boolean {
  // The turn may have got as far as taking its own profile off.
  const since = history
    .slice(recordsBefore)
    .filter(({ turnId, profile }) => turnId || !profile || profile !== profileAfter);
  const [given] = since;
  if (!given || (profileAfter ? given.profile !== PROFILE : given.sandbox !== sandbox)) return false;
  if (since.some((rights) => !isDeepStrictEqual({ ...rights, turnId: given.turnId }, given))) return false;
  // A later turn with the same rights may have inherited them or chosen them, so after one they are only narrowed.
  const hasLaterTurn = new Set(since.flatMap(({ turnId }) => turnId ?? [])).size > 1;
  const before = history[recordsBefore - 1];
  return !hasLaterTurn || (before !== undefined && isWider(given.sandbox, before.sandbox));
}

/** The note of a turn that is over. */
function noteLeftOn(threadId: string): Note | undefined {
  const note = notes.read(threadId);
  return note?.owner && !isDead(note.owner) ? undefined : note;
}

async function restore(threadId: string): Promise<void> {
  const note = noteLeftOn(threadId);
  if (!note) return;
  if (note.owner) {
    const end = steadyNow() + EXIT_PATIENCE_MS;
    while (!isDead({ pid: note.codexPid }) && steadyNow() < end) await sleep(50);
    notes.write(threadId, { ...note, owner: undefined });
  }
  const history = readRightsHistory(threadId);
  // The thread may be in another CODEX_HOME than this command's.
  if (history.length === 0) return;
  if (isStillOwed(note, history)) {
    await withAppServer(homedir(), async (server) => {
      // With Tandem's profile saved, the thread loads only if other rights are named.
      await server.request('thread/resume', { threadId, sandbox: 'read-only', excludeTurns: true }, z.unknown());
      await server.request('thread/settings/update', { threadId, ...note.settings }, z.unknown());
    });
  }
  notes.remove(threadId);
}

/** If it cannot be done now, as while the user has the thread open, the note stays for the next time. */
export async function restoreRights(threadId: string): Promise<void> {
  if (!noteLeftOn(threadId)) return;
  await notes
    .locked(threadId, () => restore(threadId))
    .catch((error: unknown) => {
      if (!(error instanceof ServerError || error instanceof UserError)) throw error;
    });
}

export async function restoreAllRights(): Promise<void> {
  await Promise.all(notes.ids().map(restoreRights));
}
