// A watch's record, with its events and the receipts of its replies, and how it is stored.

import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { type Collection, listFolder, readText } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { withLock } from '../../system/lock.ts';
import { processSchema } from '../../system/process.ts';
import { Store } from '../../system/store.ts';
import { truncate } from '../../system/text.ts';
import { isRecent, MINUTE_MS } from '../../system/time.ts';
import type { Declared } from '../../system/validate.ts';
import { AGENTS, SANDBOXES, timeSchema } from '../../system/vocabulary.ts';
import { removePath, writeText } from '../../system/write.ts';

export const DEFAULT_WAKES = 10;
export const MOST_WAKES = 100;
export const DEFAULT_STALL_MS = 10 * MINUTE_MS;
/** An event with no acknowledgement is sent again after the first of these, and a third and last time after the second. */
const RESEND_AFTER_MS = [MINUTE_MS, 10 * MINUTE_MS];

/** What a supervisor can decide when it acknowledges an event. */
export const ACK_DECISIONS = ['rearm', 'complete', 'retry'] as const;
export type AckDecision = (typeof ACK_DECISIONS)[number];

const text = z.optional(z.string());

const eventSchema = z.looseObject({
  /** The watch's id, a dash and a number. */
  eventId: z.string(),
  kind: z.enum(['ended', 'failed', 'question', 'stalled']),
  threadId: z.string(),
  /** The job's id, for a turn that failed before Codex gave it one and for a reply that was never sent. */
  turnId: z.string(),
  isTurnOver: z.boolean(),
  at: timeSchema,
  errorKind: text,
  /** Nobody is woken while the check is `due`. */
  check: z.optional(z.union([z.literal('due'), z.object({ exitCode: z.optional(z.int()), problem: text })])),

  state: z.enum(['pending', 'dispatching', 'delivered', 'acknowledged', 'uncertain']),
  /** When it entered that state. */
  since: z.optional(timeSchema),
  /** How often it was sent, or may have been. */
  wakes: z.int(),
  /** The latest attempt to send it: the process that began it and, for a resumed supervisor, the job. */
  dispatch: z.optional(z.extend(processSchema, { at: timeSchema, jobId: text, number: z.int() })),
  /** How many attempts in a row surely reached nobody, and when to try again. */
  misses: z.optional(z.int()),
  notBefore: z.optional(timeSchema),
  /** Why it waits, or is uncertain. */
  reason: text,
  decision: z.optional(z.enum(ACK_DECISIONS)),
});

/** What is known of a reply before it has a job. It holds none of the reply's text. */
const receiptSchema = z.looseObject({
  requestId: z.string(),
  jobId: z.string(),
  inputHash: z.string(),
  at: timeSchema,
  /** The process that holds the text. */
  ...processSchema.shape,
  state: z.enum(['queued', 'handed-over', 'refused']),
  reason: text,
  /** The sender was told "queued" and has gone, so a later refusal must be reported as an event. */
  wasHeld: z.optional(z.boolean()),
  /** The job that this reply cancelled. That job's end is not reported as an event. */
  interrupted: text,
});

const supervisorSchema = z.object({ agent: z.enum(AGENTS), threadId: z.string() });

const watchSchema = z.looseObject({
  watchId: z.string(),
  createdAt: timeSchema,
  inputHash: z.string(),
  state: z.enum(['active', 'paused', 'complete']),
  /** Why it is paused, or what keeps the watcher from following it. */
  reason: text,
  /** The finish condition. */
  goal: z.string(),
  check: text,
  /** Absent until the task has begun it. */
  threadId: text,
  cwd: z.string(),
  sandbox: z.enum(SANDBOXES),
  /** PATH and the like, from the command that made the watch. */
  toolchain: z.optional(z.record(z.string(), z.string())),
  /** Set when a model asked for the watch: the folder that its host works in. */
  project: text,
  /** Without one, events wait for "watch wait". */
  supervisor: z.optional(supervisorSchema),
  maxWakes: z.int(),
  stallMs: z.int(),
  /** Turns that ended before this time make no new event. */
  cursor: timeSchema,
  events: z.array(eventSchema),
  receipts: z.array(receiptSchema),
});

export type Watch = Declared<z.infer<typeof watchSchema>>;
export type WatchEvent = Watch['events'][number];
export type Receipt = Watch['receipts'][number];
export type Supervisor = z.infer<typeof supervisorSchema>;

/** The request id of the reply that carries the task. */
export const TASK = 'task';

/** Takes a watch's id, or the id of one of its events. */
export const watchIdOf = (id: string): string => id.replace(/-\d+$/, '');

export const countWakes = ({ events }: Watch): number => events.reduce((sum, { wakes }) => sum + wakes, 0);

/**
 * The time left until an event that was sent, or may have been, is sent again. Undefined once a reply or a later turn
 * has overtaken it, and where one more wake would pause the watch.
 */
export function msUntilResend(watch: Watch, event: WatchEvent): number | undefined {
  const { events, receipts, maxWakes } = watch;
  const patience = RESEND_AFTER_MS[Math.max(0, event.wakes - 1)];
  if ((event.state !== 'delivered' && event.state !== 'uncertain') || !patience) return undefined;
  const isOvertaken =
    events.slice(events.indexOf(event) + 1).some(({ isTurnOver }) => isTurnOver) ||
    receipts.some(({ at, state }) => at > event.at && state !== 'refused');
  if (isOvertaken || countWakes(watch) >= maxWakes) return undefined;
  const since = Date.parse(event.since ?? event.dispatch?.at ?? event.at);
  return isRecent(since, patience) ? since + patience - Date.now() : 0;
}

/** New events go first and in order, so one whose check still runs holds back those after it. */
export function nextToSend(watch: Watch): WatchEvent | undefined {
  const { events, state } = watch;
  const event =
    events.find(({ state }) => state === 'pending') ?? events.find((sent) => msUntilResend(watch, sent) === 0);
  return state === 'active' && event?.check !== 'due' ? event : undefined;
}

export function pause(watch: Watch, reason: string): void {
  if (watch.state === 'active') Object.assign(watch, { state: 'paused', reason });
}

// Watches and events as callers see them, without the bookkeeping.

type Shown = 'watchId' | 'createdAt' | 'state' | 'reason' | 'goal' | 'check' | 'threadId' | 'cwd' | 'sandbox';
export interface WatchView extends Pick<Watch, Shown | 'supervisor' | 'maxWakes'> {
  wakes: number;
  /** The ids of those not yet acknowledged. */
  openEvents: string[];
}

export type EventView = Omit<Declared<WatchEvent>, 'dispatch' | 'misses' | 'since'>;

export function viewWatch(watch: Watch): WatchView {
  const { inputHash, toolchain, project, stallMs, cursor, events, receipts, ...shown } = watch;
  const openEvents = events.filter(({ state }) => state !== 'acknowledged').map(({ eventId }) => eventId);
  return { ...shown, wakes: countWakes(watch), openEvents };
}

export const viewEvent = ({ dispatch, misses, since, ...shown }: WatchEvent): EventView => shown;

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

const LIST_HINT = '"tandem watch list" shows the known ones.';

/** By its own id, or by one of its events'. */
export const requireWatch = (id: string): Watch => watchStore.require(watchIdOf(id), 'watch', LIST_HINT);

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
    if (!watchStore.has(watchId)) throw new UserError(`There is no watch "${truncate(watchId, 60)}".`, LIST_HINT);
    watchStore.remove(watchId);
    unmark(watchId);
  });
}
