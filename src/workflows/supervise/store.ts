import { UserError } from '../../system/errors.ts';
import { type Collection, listFolder, readText } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { withLock } from '../../system/lock.ts';
import { Store } from '../../system/store.ts';
import { truncate } from '../../system/text.ts';
import { removePath, writeText } from '../../system/write.ts';
import { type Watch, type WatchEvent, watchIdOf, watchSchema } from './watch.ts';

const WATCH_ID = /^w[0-9a-f]{12}$/;

export const watchStore: Store<Watch> = new Store('watches', WATCH_ID, watchSchema);
/**
 * A file for each active watch, which holds its supervisor's id for the launcher to search. The folder exists only
 * while a watch is active, so one look tells any command whether the watcher should be running.
 */
const activePath = (...watchId: string[]): string => tandemPath('watches', 'active', ...watchId);

export const listActiveIds = (): string[] => listFolder(activePath()).filter((name) => WATCH_ID.test(name));

export const watchesSupervisedBy = (threadId: string): string[] =>
  listActiveIds().filter((watchId) => readText(activePath(watchId)) === threadId);

const unknownWatch = (id: string): UserError =>
  new UserError(`There is no watch "${truncate(id, 60)}".`, '"tandem watch list" shows the known ones.');

/** By its own id, or by one of its events'. */
export function requireWatch(id: string): Watch {
  const watch = watchStore.read(watchIdOf(id));
  if (!watch) throw unknownWatch(id);
  return watch;
}

export function requireEvent({ watchId, events }: Watch, eventId: string): WatchEvent {
  const event = events.find((event) => event.eventId === eventId);
  if (event) return event;
  throw new UserError(`"${eventId}" is no event of watch ${watchId}.`, `"tandem watch events ${watchId}" lists them.`);
}

/** Newest first. */
export function readWatches(): Collection<Watch> {
  const { items, problems } = watchStore.list();
  return { items: items.sort((a, b) => b.createdAt.localeCompare(a.createdAt)), problems };
}

function unmark(watchId: string): void {
  removePath(activePath(watchId));
  if (listActiveIds().length === 0) removePath(activePath());
}

/** Two supervisors of one thread would keep answering the turns that each other's replies began. */
function refuseSecondWatch({ watchId, threadId }: Watch): void {
  const other = readWatches().items.find((watch) => watch.threadId === threadId && watch.state === 'active');
  if (threadId === undefined || !other || other.watchId === watchId) return;
  throw new UserError(
    `Watch ${other.watchId} follows thread ${threadId} already.`,
    'Use that one, or remove it first.',
  );
}

/** The mark in active/ is written before the watch and removed after it, so no crash leaves an active watch unmarked. */
function save(watch: Watch): void {
  const isActive = watch.state === 'active';
  const mark = readText(activePath(watch.watchId));
  const supervisorId = watch.supervisor?.threadId ?? '';
  if (isActive && mark === undefined) refuseSecondWatch(watch);
  if (isActive && mark !== supervisorId) writeText(activePath(watch.watchId), supervisorId);
  watchStore.write(watch.watchId, watch);
  if (!isActive) unmark(watch.watchId);
}

const exclusively = <T>(work: () => T): Promise<T> => withLock('watches', work);

/** If a watch with this id exists already, that one is kept and returned. */
export function addWatch(watch: Watch): Promise<Watch> {
  return exclusively(() => {
    const earlier = watchStore.read(watch.watchId);
    if (!earlier) save(watch);
    return earlier ?? watch;
  });
}

/** `edit` changes the watch in place, and its result is returned. */
export function editWatch<T>(id: string, edit: (watch: Watch) => T): Promise<T> {
  return exclusively(() => {
    const watch = requireWatch(id);
    const before = JSON.stringify(watch);
    const result = edit(watch);
    if (JSON.stringify(watch) !== before) save(watch);
    return result;
  });
}

export function editEvent<T>(eventId: string, edit: (event: WatchEvent, watch: Watch) => T): Promise<T> {
  return editWatch(eventId, (watch) => edit(requireEvent(watch, eventId), watch));
}

export function dropStaleMark(watchId: string): Promise<void> {
  return exclusively(() => {
    if (watchStore.read(watchId)?.state !== 'active') unmark(watchId);
  });
}

/** Does not read the file, so it removes a damaged one too. */
export function removeWatch(watchId: string): Promise<void> {
  return exclusively(() => {
    if (!watchStore.has(watchId)) throw unknownWatch(watchId);
    watchStore.remove(watchId);
    unmark(watchId);
  });
}
