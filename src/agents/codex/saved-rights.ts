// Codex saves a turn's rights with the thread, and the user's next resume starts from them. So Tandem reads the saved
// rights before a turn and restores them after it, also when Codex or Tandem was killed.

import { homedir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { collect } from '../../system/files.ts';
import { isDead, processSchema, thisProcess } from '../../system/process.ts';
import { Store } from '../../system/store.ts';
import { SECOND_MS, steadyNow } from '../../system/time.ts';
import { lenient } from '../../system/validate.ts';
import { isWider, SANDBOXES, type Sandbox } from '../../system/vocabulary.ts';
import { tryWriting } from '../../system/write.ts';
import { isUuid } from '../../threads/id.ts';
import { isOlder } from '../program.ts';
import { ServerError, withAppServer } from './app-server.ts';
import { type CodexRights, PROFILE } from './rights.ts';
import { findRollouts } from './rollout/files.ts';
import { forEachRecord, parsing } from './rollout/records.ts';

const recordSchema = z.object({
  turn_id: lenient(z.string()),
  approval_policy: z.unknown(),
  approvals_reviewer: lenient(z.string()),
  active_permission_profile: lenient(z.object({ id: z.string() })),
  permission_profile: z.object({
    type: z.enum(['managed', 'disabled']),
    file_system: z.optional(z.object({ entries: z.optional(z.array(z.object({ access: z.string() }))) })),
  }),
});

export interface SavedRights {
  sandbox: Sandbox;
  /** The name of the permission profile, if the rights came from one. */
  profile?: string;
  approvalPolicy: unknown;
  approvalsReviewer?: string;
  /** Absent for a change of the thread's settings. */
  turnId?: string;
}

function sandboxOf({ type, file_system }: z.infer<typeof recordSchema>['permission_profile']): Sandbox {
  if (type === 'disabled') return 'danger-full-access';
  return (file_system?.entries?.some(({ access }) => access === 'write') ?? true) ? 'workspace-write' : 'read-only';
}

/** Each record of the thread's rights, oldest first. */
export function readRightsHistory(threadId: string): SavedRights[] {
  const history: SavedRights[] = [];
  const read = (path: string): unknown =>
    forEachRecord(path, parsing('turn_context', 'event_msg/thread_settings_applied'), ({ payload }) => {
      const saved = recordSchema.safeParse(payload.thread_settings ?? payload).data;
      if (!saved) return;
      history.push({
        sandbox: sandboxOf(saved.permission_profile),
        profile: saved.active_permission_profile?.id,
        approvalPolicy: saved.approval_policy,
        approvalsReviewer: saved.approvals_reviewer,
        turnId: saved.turn_id,
      });
    });
  // Codex will say what is wrong with a history that cannot be read.
  collect([threadId], () => findRollouts(threadId).map(read));
  return history;
}

/** Undefined where the history does not tell. */
export const readSavedRights = (threadId: string): SavedRights | undefined => readRightsHistory(threadId).at(-1);

/** The first version seen to resume a thread with its last turn's rights, and to let a client change them. */
const SAVES_RIGHTS = '0.154';

const POLICY_TYPES: Record<Sandbox, string> = {
  'read-only': 'readOnly',
  'workspace-write': 'workspaceWrite',
  'danger-full-access': 'dangerFullAccess',
};

/**
 * The settings that give a thread its saved rights again after a turn. Undefined where there is nothing to undo. Rights
 * under Tandem's own profile were never the user's.
 */
export function settingsAfter(
  saved: SavedRights | undefined,
  { profileAfter }: CodexRights,
  version: string,
): Record<string, unknown> | undefined {
  if (isOlder(version, SAVES_RIGHTS)) return undefined;
  if (!saved || saved.profile === PROFILE) return profileAfter ? { permissions: profileAfter } : undefined;
  const { sandbox, profile, turnId, ...approvals } = saved;
  return { ...approvals, ...(profile ? { permissions: profile } : { sandboxPolicy: { type: POLICY_TYPES[sandbox] } }) };
}

/** A Codex whose Tandem has died holds the thread until it exits, or until the watchdog kills it. */
const EXIT_TIMEOUT_MS = 7 * SECOND_MS;

const pendingSchema = z.object({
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
type PendingRestore = z.infer<typeof pendingSchema>;

/** Write-ahead notes, by thread id. Each is written before a turn changes the thread's rights, and removed once they are back. */
const notes = new Store('run/rights', { test: isUuid }, pendingSchema);

/** Returns the function to call once the turn's Codex has exited. */
export function noteRights(threadId: string, note: PendingRestore): (isRestored: boolean) => Promise<void> {
  // An existing note is kept: it has the user's own rights, and this one would have only those of an earlier turn.
  if (notes.read(threadId)) return () => restoreRights(threadId);
  notes.write(threadId, { ...note, owner: thisProcess() });
  return async (isRestored) => {
    // A failure to write must not fail a turn that has already answered.
    tryWriting(() => (isRestored ? notes.remove(threadId) : notes.write(threadId, note)));
    await restoreRights(threadId);
  };
}

/** Whether the thread still has the turn's rights, and not by the user's choice. */
function needsRestore({ recordsBefore, sandbox, profileAfter }: PendingRestore, history: SavedRights[]): boolean {
  // Skips the record that the turn wrote if it had already replaced Tandem's profile with `profileAfter`.
  const since = history
    .slice(recordsBefore)
    .filter(({ turnId, profile }) => turnId || !profile || profile !== profileAfter);
  const [given] = since;
  if (!given || (profileAfter ? given.profile !== PROFILE : given.sandbox !== sandbox)) return false;
  if (since.some((rights) => !isDeepStrictEqual({ ...rights, turnId: given.turnId }, given))) return false;
  // A later turn with the same rights may have inherited them or chosen them. In doubt, restore only to narrower rights.
  const hasLaterTurn = new Set(since.flatMap(({ turnId }) => turnId ?? [])).size > 1;
  const before = history[recordsBefore - 1];
  return !hasLaterTurn || (before !== undefined && isWider(given.sandbox, before.sandbox));
}

/** The note of a turn that is over. */
function noteLeftOn(threadId: string): PendingRestore | undefined {
  const note = notes.read(threadId);
  return note?.owner && !isDead(note.owner) ? undefined : note;
}

async function restore(threadId: string): Promise<void> {
  const note = noteLeftOn(threadId);
  if (!note) return;
  if (note.owner) {
    const end = steadyNow() + EXIT_TIMEOUT_MS;
    while (!isDead({ pid: note.codexPid }) && steadyNow() < end) await sleep(50);
    notes.write(threadId, { ...note, owner: undefined });
  }
  const history = readRightsHistory(threadId);
  // The thread may be in another CODEX_HOME than this command's.
  if (history.length === 0) return;
  if (needsRestore(note, history)) {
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
