import { join } from 'node:path';
import { listFilesUnder, type OnUnreadable } from '../../../system/files.ts';
import { codexPath } from '../../../system/home.ts';
import { DAY_MS, type Span, timeOfId, utcDay } from '../../../system/time.ts';

const ROLLOUT = /\.jsonl(\.zst)?$/;

const UUID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const IDS_IN_NAME = new RegExp(`-(${UUID})(?:_(${UUID}))?${ROLLOUT.source}`);
/** Further back than this, listing each day's folder is no quicker than listing them all. */
const RECENT_MS = 60 * DAY_MS;

export const threadIdInName = (path: string): string | undefined => path.match(IDS_IN_NAME)?.[1];

/**
 * Tells a thread's files apart, and stays the same when a file is compressed or archived. After a turn is rolled back,
 * Codex goes on in a further file, named `rollout-TIME-THREAD_OTHER.jsonl`.
 */
export function fileIdInName(path: string): string | undefined {
  const [, threadId, otherId] = path.match(IDS_IN_NAME) ?? [];
  return otherId ?? threadId;
}

export function rolloutsIn(folders: string[], onUnreadable?: OnUnreadable, home: string = codexPath()): string[] {
  return folders
    .flatMap((folder) => listFilesUnder(join(home, folder), onUnreadable))
    .filter((path) => ROLLOUT.test(path));
}

/** Every rollout, live or archived. One that is being compressed or archived can be there twice. */
export function listRollouts(onUnreadable?: OnUnreadable, home?: string): string[] {
  return rolloutsIn(['sessions', 'archived_sessions'], onUnreadable, home);
}

/** Folders are named by the local date, and the zone may have changed since: any zone is within a day of UTC. */
function rolloutsAround(spans: Span[]): string[] {
  const days = new Set<string>();
  for (const { from, to } of spans) {
    for (let day = Math.floor(from / DAY_MS) - 1; day <= to / DAY_MS + 1; day++) days.add(utcDay(day * DAY_MS));
  }
  return rolloutsIn([...[...days].map((day) => `sessions/${day.replaceAll('-', '/')}`), 'archived_sessions']);
}

function rolloutsSince(time: number | undefined): string[] {
  const isRecent = time !== undefined && Date.now() - time < RECENT_MS;
  return isRecent ? rolloutsAround([{ from: time, to: Math.max(time, Date.now()) }]) : [];
}

export function findRollouts(threadId: string): string[] {
  const id = threadId.toLowerCase();
  const isOfThread = (path: string): boolean => path.includes(`-${id}.jsonl`) || path.includes(`-${id}_`);
  // A later file lies in the folder of the day on which it was made.
  const paths = rolloutsSince(timeOfId(id)).filter(isOfThread);
  return inThreadOrder(id, paths.length > 0 ? paths : listRollouts().filter(isOfThread));
}

/** A thread's files, oldest first. Of a file that is in two places, the live one is taken. */
export function inThreadOrder(id: string, found: string[]): string[] {
  const byFileId = new Map(found.toReversed().map((path) => [fileIdInName(path) ?? '', path]));
  return [...byFileId]
    .sort(([a], [b]) => Number(b === id) - Number(a === id) || a.localeCompare(b))
    .map(([, path]) => path);
}

/** The file that Codex is writing the thread to. */
export const findRollout = (threadId: string): string | undefined => findRollouts(threadId).at(-1);

/** The rollouts that were begun in one of these spans, told by their names alone. */
export function rolloutsBegunIn(spans: Span[]): string[] {
  return rolloutsAround(spans).filter((path) => {
    const time = timeOfId(fileIdInName(path) ?? '');
    return time !== undefined && spans.some(({ from, to }) => from <= time && time <= to);
  });
}
