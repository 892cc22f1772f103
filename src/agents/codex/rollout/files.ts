import { listFilesUnder, type OnUnreadable } from '../../../system/files.ts';
import { codexPath } from '../../../system/home.ts';
import { DAY_MS, utcDay } from '../../../system/time.ts';
import { isUuid } from '../../../threads/id.ts';

const ROLLOUT = /\.jsonl(\.zst)?$/;

export interface Span {
  from: number;
  to: number;
}

/** When a version 7 UUID was made, as Codex's thread and turn ids are. */
export function timeOfId(id: string): number | undefined {
  const [, high, low] = id.match(/^([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f-]{17}$/) ?? [];
  return high === undefined ? undefined : Number.parseInt(`${high}${low}`, 16);
}

export function threadIdInName(path: string): string | undefined {
  const id = path.replace(ROLLOUT, '').slice(-36);
  return isUuid(id) ? id : undefined;
}

function rolloutsIn(folders: string[], onUnreadable?: OnUnreadable): string[] {
  return folders
    .flatMap((folder) => listFilesUnder(codexPath(folder), onUnreadable))
    .filter((path) => ROLLOUT.test(path));
}

/** Every rollout, live or archived. One that is being packed or archived can be there twice. */
export function listRollouts(onUnreadable?: OnUnreadable): string[] {
  return rolloutsIn(['sessions', 'archived_sessions'], onUnreadable);
}

/** Folders are named by the local date, and the zone may have changed since: any zone is within a day of UTC. */
function rolloutsAround(spans: Span[]): string[] {
  const days = new Set<string>();
  for (const { from, to } of spans) {
    for (let day = Math.floor(from / DAY_MS) - 1; day <= to / DAY_MS + 1; day++) days.add(utcDay(day * DAY_MS));
  }
  return rolloutsIn([...[...days].map((day) => `sessions/${day.replaceAll('-', '/')}`), 'archived_sessions']);
}

export function findRollout(threadId: string): string | undefined {
  const id = threadId.toLowerCase();
  const isIt = (path: string): boolean => path.replace(ROLLOUT, '').endsWith(`-${id}`);
  const time = timeOfId(id);
  const nearby = time === undefined ? [] : rolloutsAround([{ from: time, to: time }]);
  return nearby.find(isIt) ?? listRollouts().find(isIt);
}

/** The rollouts of the threads that began in one of these spans, told by their names alone. */
export function rolloutsBegunIn(spans: Span[]): string[] {
  return rolloutsAround(spans).filter((path) => {
    const time = timeOfId(threadIdInName(path) ?? '');
    return time !== undefined && spans.some(({ from, to }) => from <= time && time <= to);
  });
}
