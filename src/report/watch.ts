import { renderTable } from '../system/table.ts';
import { count } from '../system/text.ts';
import { timeAgo } from '../system/time.ts';
import type { Briefing } from '../workflows/supervise/handle.ts';
import type { Delivery } from '../workflows/supervise/reply.ts';
import type { WatcherStatus } from '../workflows/supervise/service.ts';
import type { EventView, WatchView } from '../workflows/supervise/watch.ts';

const ago = (time: string): string => timeAgo(Date.parse(time));
const kindOf = ({ kind, errorKind }: EventView): string => (errorKind ? `${kind} (${errorKind})` : kind);

function checkOf({ check }: EventView): string | undefined {
  if (check === 'due') return 'running';
  return check && (check.problem ?? `exit ${check.exitCode}`);
}

export function watchTable(watches: WatchView[]): string {
  if (watches.length === 0) return 'No watches. Start one with "tandem supervise".';
  const table = renderTable(watches, [
    { title: 'watch', cell: (watch) => watch.watchId },
    { title: 'state', cell: (watch) => watch.state },
    { title: 'wakes', cell: (watch) => `${watch.wakes}/${watch.maxWakes}`, align: 'right' },
    { title: 'open', cell: (watch) => watch.openEvents.length, align: 'right' },
    { title: 'thread', cell: (watch) => watch.threadId },
    { title: 'goal', cell: (watch) => watch.goal, maxWidth: 40 },
  ]);
  return [table, ...watches.flatMap(({ watchId, reason }) => (reason ? `${watchId}: ${reason}` : []))].join('\n');
}

export function eventTable(events: EventView[]): string {
  if (events.length === 0) return 'No events yet.';
  return renderTable(events, [
    { title: 'event', cell: (event) => event.eventId },
    { title: 'kind', cell: kindOf },
    { title: 'when', cell: (event) => ago(event.at), align: 'right' },
    { title: 'check', cell: checkOf, maxWidth: 40 },
    { title: 'state', cell: (event) => event.state },
    { title: 'note', cell: (event) => event.reason ?? event.decision },
  ]);
}

export function deliveryTable(deliveries: Delivery[]): string {
  if (deliveries.length === 0) return 'No replies yet.';
  return renderTable(deliveries, [
    { title: 'request', cell: (delivery) => delivery.requestId },
    { title: 'state', cell: (delivery) => delivery.state },
    { title: 'when', cell: (delivery) => ago(delivery.at), align: 'right' },
    { title: 'job', cell: (delivery) => delivery.jobId },
    { title: 'note', cell: (delivery) => delivery.reason },
  ]);
}

export function describeBriefing(briefing: Briefing): string {
  const { event, goal, threadState, laterEvents, wakesLeft, unsentReplies, preview, next } = briefing;
  const check = checkOf(event);
  return [
    `event   ${event.eventId} ${kindOf(event)}, ${ago(event.at)}`,
    `goal    ${goal}`,
    ...(check ? [`check   ${check}`] : []),
    `now     the thread is ${threadState}; ${count(laterEvents, 'later event')}; ${count(wakesLeft, 'wake')} left`,
    ...unsentReplies.map(({ requestId, state, reason = '' }) => `reply   ${requestId} is ${state}. ${reason}`.trim()),
    `next    ${next}`,
    '',
    preview,
  ].join('\n');
}

export function describeWatcher({ state, pid, activeWatches }: WatcherStatus): string {
  return `${state}${pid ? ` (process ${pid})` : ''}, ${count(activeWatches, 'active watch', 'active watches')}`;
}
