// What changes have saved: the sessions since, replayed as the old settings would have run them, at one date's prices.

import { recordingOf } from '../../analyze/recording.ts';
import type { Window } from '../../analyze/window.ts';
import { keyPathOf } from '../../config/change.ts';
import { REREAD_TOKENS } from '../../rules/replay/assumptions.ts';
import type { Fixes, Mechanics } from '../../rules/replay/fixes.ts';
import { followsSettings, type RecordedContext, type Recording } from '../../rules/replay/recording.ts';
import { type CurvePoint, curveOf, replay } from '../../rules/replay/replayer.ts';
import { mechanicOf } from '../../rules/replay/settings.ts';
import { effectsOnStarts, type StartEffect, startsIn, switchOf } from '../../rules/shared/starts.ts';
import { groupBy, sumOver } from '../../system/groups.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Saved } from '../verdicts/verdict.ts';
import type { Applied } from './applied.ts';
import { type Aftermath, aftermathOf } from './checks.ts';
import { TESTS } from './in-force.ts';

/** Assumed: how far these can be off: a size that is worked out from bytes, the old pace of polls, the need for approvals. */
const SPREAD = { sizes: 0.15, pollPace: 0.33, reviews: 0.5 };
/** Assumed: how much further a figure can be off when the old value is inferred. */
const INFERRED_SPREAD = 0.3;

/** An agent's sessions that began after its first change. */
export interface Sessions {
  recording: Recording;
  /** By thread id. */
  threads: Map<string, { beganAt: number; project: string | null; contexts: RecordedContext[] }>;
}

export async function sessionsSince(window: Window, agent: AgentName, time: number): Promise<Sessions> {
  const since = window.with({ from: time, beganAfter: time, filter: { agent } });
  const [{ requests = 0 } = {}] = await since.sql<{ requests?: number }>('SELECT count(*) AS requests FROM requests');
  const recording = await recordingOf(since, agent, requests);
  const timeOf = ({ requests }: RecordedContext): number => recording.columns.time[requests[0] ?? 0] ?? 0;
  const threads = [...groupBy(recording.contexts, ({ threadId }) => threadId)].map(([threadId, contexts]) => {
    const first = contexts.reduce((a, b) => (timeOf(a) <= timeOf(b) ? a : b));
    return [threadId, { beganAt: timeOf(first), project: first.project, contexts }] as const;
  });
  return { recording, threads: new Map(threads) };
}

/** The ids of the sessions that obeyed one part of a change, and of those that did not. `did` words that part. */
export interface Sign {
  did: string;
  kept: string[];
  broken: string[];
}

/** A change with what the new sessions show of it. */
export interface Observed extends Applied, Aftermath {
  signs: Sign[];
  /** Every session so far ran in a project that overrides all of it. */
  isOverridden: boolean;
  /** The sessions that ignored it, and so saved nothing. */
  ignoredBy: Set<string>;
  /** What it took from each session's start. */
  startTokens: Map<string, number>;
  /** The sessions that ran with the model or effort that a comparison confirmed. */
  comparedIn: Set<string>;
}

/** What a change did to the start of each session since. Empty unless it switched off a part of them. */
export async function startsSince(
  { entry, agent, from, before }: Applied,
  window: Window,
): Promise<Map<string, StartEffect>> {
  const switches = entry.changes.flatMap((change) => switchOf(change) ?? []);
  if (switches.length === 0) return new Map();
  const since = window.with({ from, beganAfter: from, filter: { agent } });
  return effectsOnStarts(switches, await startsIn(since.sql, agent), await startsIn(before.sql, agent));
}

function reaches(
  { from, projects }: Applied,
  until: number,
  { beganAt, project }: { beganAt: number; project: string | null },
): boolean {
  return beganAt >= from && beganAt < until && (projects?.includes(project ?? '') ?? true);
}

export function observe(
  applied: Applied,
  { recording, threads }: Sessions,
  starts: Map<string, StartEffect>,
  compared: Map<string, boolean>,
): Observed {
  const reached = [...threads].filter(([, thread]) => reaches(applied, applied.to, thread));
  const signOf = (did: string, keeps: (id: string, contexts: RecordedContext[]) => boolean | undefined): Sign => {
    const verdicts = groupBy(reached, ([id, { contexts }]) => keeps(id, contexts.filter(followsSettings)));
    const ids = (verdict: boolean): string[] => verdicts.get(verdict)?.map(([id]) => id) ?? [];
    return { did, kept: ids(true), broken: ids(false) };
  };
  const { entry, agent, overrides } = applied;
  const hadOtherValue = (id: string, name: keyof Mechanics): boolean =>
    overrides.some(({ change, sessions }) => sessions.get(id) && mechanicOf(agent, keyPathOf(change)) === name);
  const signs = (Object.keys(applied.mechanics) as (keyof Mechanics)[]).map((name) =>
    signOf(TESTS[name].did(applied.mechanics), (id, contexts) => {
      const tallies = contexts.map((context) => TESTS[name].tally(recording, context, applied));
      const sum = (side: 'kept' | 'broken'): number => sumOver(tallies, (tally) => tally[side]);
      return sum('kept') + sum('broken') > 0 ? sum('kept') >= sum('broken') && !hadOtherValue(id, name) : undefined;
    }),
  );
  if (starts.size > 0) signs.push(signOf('started without what was switched off', (id) => starts.get(id)?.isInForce));
  if (entry.compared) signs.push(signOf('ran with what was compared', (id) => compared.get(id)));
  const kept = new Set(signs.flatMap((sign) => sign.kept));
  const ignoredBy = new Set(signs.flatMap(({ broken }) => broken).filter((id) => !kept.has(id)));
  const contexts = reached.flatMap(([id, thread]) =>
    ignoredBy.has(id) ? [] : thread.contexts.filter(followsSettings),
  );
  const comparedIn = new Set([...compared].flatMap(([id, isKept]) => (isKept ? id : [])));
  const startTokens = new Map([...starts].map(([id, { tokens }]) => [id, tokens]));
  const isOverriddenIn = (id: string): boolean =>
    entry.changes.every((change) => overrides.some((one) => one.change === change && one.sessions.has(id)));
  const isOverridden = overrides.length > 0 && reached.length > 0 && reached.every(([id]) => isOverriddenIn(id));
  const aftermath = aftermathOf(recording, contexts, applied);
  return { ...applied, ...aftermath, signs, isOverridden, ignoredBy, startTokens, comparedIn };
}

/** Toward the low end of the range for -1, and the high end for 1. */
type Lean = -1 | 0 | 1;
const atLean = (lean: Lean, ...values: [low: number, usual: number, high: number]): number => values[lean + 1] ?? 0;

/**
 * The fixes that undo these changes, oldest first, in one thread. Of several changes to one setting, the oldest has the
 * old value and the newest the value in force.
 */
function takingOut(changes: Observed[], threadId: string, lean: Lean): Fixes {
  const old: Fixes = Object.assign({}, ...changes.toReversed().map(({ backwards }) => backwards));
  const ownReread = Math.max(0, ...changes.map(({ rereadTokens }) => rereadTokens));
  const measured = atLean(lean, REREAD_TOKENS.high, REREAD_TOKENS.usual, REREAD_TOKENS.low);
  const startTokens = sumOver(changes, (change) => change.startTokens.get(threadId));
  const costFactor = changes.reduce((factor, { entry: { compared }, comparedIn }) => {
    if (!compared || !comparedIn.has(threadId)) return factor;
    return factor / (1 + atLean(lean, compared.interval[1], compared.change, compared.interval[0]));
  }, 1);
  return {
    ...old,
    billsSummaries: true,
    costFactor,
    without: Object.assign({}, ...changes.map(({ mechanics }) => mechanics)),
    startsSmallerBy: new Map([[threadId, -startTokens]]),
    // Rereading cannot be told from other work, so the user's own sessions can only raise the measured charge.
    rereadTokens: Math.max(measured, (ownReread * measured) / REREAD_TOKENS.usual),
    sizeFactor: 1 + lean * SPREAD.sizes,
    pollMs: old.pollMs?.map((ms) => ms * (1 - lean * SPREAD.pollPace)),
    reviewShare: old.reviewShare && old.reviewShare * (1 + lean * SPREAD.reviews),
  };
}

/** Amounts in dollars, which can be added up over the agents. */
export interface Replay {
  actualUsd: number;
  /** At the low end, the usual assumptions and the high end. */
  savedUsd: [number, number, number];
  /** What was promised for the same sessions. */
  promisedUsd: number;
  sessions: number;
  curve: CurvePoint[];
}

/**
 * With `to`, a change stops counting when a tighter value replaces it. With `lastsUntil` it counts on, for the total.
 */
export function replayBackwards(changes: Observed[], sessions: Sessions, end: 'to' | 'lastsUntil'): Replay {
  const threads = [...sessions.threads].filter(([, thread]) =>
    changes.some((change) => thread.beganAt >= change.from && thread.beganAt < change[end]),
  );
  const changesIn = new Map(
    threads.map(([id, thread]) => [
      id,
      changes.filter((change) => reaches(change, change[end], thread) && !change.ignoredBy.has(id)),
    ]),
  );
  const recording = { ...sessions.recording, contexts: threads.flatMap(([, { contexts }]) => contexts) };
  const real = replay(recording, { billsSummaries: true });
  const bills = ([-1, 0, 1] as const).map((lean) =>
    replay(recording, ({ threadId }) => takingOut(changesIn.get(threadId) ?? [], threadId, lean)),
  );
  const saved = bills.map(({ usd }) => usd - real.usd);
  const [, usual = 0] = saved;
  const doubt = changes.some(({ entry }) => !entry.mechanics && !entry.compared)
    ? INFERRED_SPREAD * Math.abs(usual)
    : 0;
  // Promises compound, since each was a share of what the earlier changes left.
  const promisedFor = ({ threadId }: RecordedContext): number =>
    1 - (changesIn.get(threadId) ?? []).reduce((left, { promised }) => left * (1 - (promised?.share ?? 0)), 1);
  return {
    actualUsd: real.usd,
    promisedUsd: recording.contexts.reduce(
      (sum, one, at) => sum + promisedFor(one) * (bills[1]?.usdByContext[at] ?? 0),
      0,
    ),
    savedUsd: [Math.min(...saved) - doubt, usual, Math.max(...saved) + doubt],
    sessions: threads.length,
    curve: threads.length > 0 ? curveOf(recording, real, real, bills[1] ?? real) : [],
  };
}

export function savedBy(replays: Replay[]): Saved {
  const actual = sumOver(replays, ({ actualUsd }) => actualUsd);
  const savedAt = (place: 0 | 1 | 2): number => sumOver(replays, ({ savedUsd }) => savedUsd[place]);
  const shareAt = (place: 0 | 1 | 2): number => Number((savedAt(place) / (actual + savedAt(place))).toFixed(4)) || 0;
  return {
    costUsd: Number(savedAt(1).toFixed(4)) || 0,
    share: shareAt(1),
    low: shareAt(0),
    high: shareAt(2),
    sessions: sumOver(replays, ({ sessions }) => sessions),
  };
}
