import { spanOfRow } from '../log/row.ts';
import { pushTo } from '../system/groups.ts';
import { MINUTE_MS } from '../system/time.ts';
import { SANDBOXES } from '../system/vocabulary.ts';
import { readThread, upsertThread, wasRemoved, withTurn } from '../threads/catalog.ts';
import { blankThread, lastUse, type Thread } from '../threads/thread.ts';
import type { FoundCall } from './calls.ts';

/** Assumed. The longest that the hook takes to catalogue a thread after its call has ended. */
const HOOK_DELAY_MS = MINUTE_MS;

const showsThread = ({ row }: FoundCall): boolean => row.outcome !== 'session-not-found';

export function callsByThread(calls: FoundCall[]): Map<string, FoundCall[]> {
  const threads = new Map<string, FoundCall[]>();
  for (const call of calls.filter(showsThread).sort((a, b) => Date.parse(a.row.ts) - Date.parse(b.row.ts))) {
    const threadId = call.turn?.threadId ?? call.row.threadId;
    if (threadId) pushTo(threads, threadId, call);
  }
  return threads;
}

/** Idempotent. Only a new record gets a sandbox, and then the narrowest that its turns had. */
function withCalls(thread: Thread, calls: FoundCall[], isNew: boolean): Thread {
  const sandbox = SANDBOXES.find((name) => calls.some(({ row, turn }) => (turn?.sandbox ?? row.sandbox) === name));
  const filled = calls.reduce((sofar, { row, turn }) => {
    const { model, effort, cwd, project } = turn ?? row;
    const { ts, toolUseId, agent, skill } = row;
    return withTurn(sofar, {
      ts,
      toolUseId,
      agent,
      skill,
      model,
      effort,
      cwd,
      project,
      sandbox: isNew ? sandbox : undefined,
    });
  }, thread);
  // The hook or the runner may have counted a call already, but not one from before the thread's record or after its last use.
  const createdAt = Date.parse(thread.createdAt ?? '') - HOOK_DELAY_MS;
  const uncounted = calls.filter(({ wasRunByTandem }) => !wasRunByTandem);
  const earlier = uncounted.filter(({ row, wasImported }) => !wasImported && spanOfRow(row).to < createdAt);
  const later = uncounted.filter(({ row }) => spanOfRow(row).from > lastUse(thread));
  const turnCount = Math.max(thread.turnCount + earlier.length + later.length, calls.length);
  const { lastToolUseId } = turnCount > thread.turnCount + earlier.length ? filled : thread;
  return { ...filled, createdAt: earlier[0]?.row.startedAt ?? thread.createdAt, turnCount, lastToolUseId };
}

/** Returns whether the thread is new to the catalog. A removed one stays removed. */
export async function catalogThread(threadId: string, calls: FoundCall[]): Promise<boolean> {
  if (wasRemoved(threadId)) return false;
  const isNew = readThread(threadId) === undefined;
  await upsertThread(
    threadId,
    (thread) => withCalls(thread, calls, isNew),
    blankThread(threadId, calls[0]?.row.startedAt),
  );
  return isNew;
}

/** The thread as `catalogThread` would leave it, for a home that cannot be written. */
export function threadAfter(threadId: string, calls: FoundCall[]): Thread | undefined {
  if (wasRemoved(threadId)) return undefined;
  const stored = readThread(threadId);
  return withCalls(stored ?? blankThread(threadId, calls[0]?.row.startedAt), calls, !stored);
}
