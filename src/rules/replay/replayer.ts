// Replays all of an agent's conversations, and sets two replays against each other.
import { groupBy, sumOver } from '../../system/groups.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { type ContextBill, replayContext } from './context.ts';
import { type AllFixes, type Fixes, type Mechanics, withDefaults } from './fixes.ts';
import { modelAt, type RecordedContext, type Recording } from './recording.ts';

/** The recording's time is cut into this many equal parts, which is enough to draw a curve. */
const PERIODS = 40;
/** A fix harms a project or a model if it adds this much to its cost, and enough to show in the whole. */
const HARM = { ofOwnCost: 0.1, ofAllCost: 0.005 };

/** What a recording comes to under some fixes. */
export interface Bill extends ContextBill {
  /** In the order of the recording's contexts. */
  usdByContext: number[];
  usdByPeriod: Float64Array;
}

/** With no fixes, the bill is what the requests really cost. A function gives each context its own fixes. */
export function replay(recording: Recording, fixes: Fixes | ((context: RecordedContext) => Fixes)): Bill {
  const { from, to, contexts } = recording;
  const usdByPeriod = new Float64Array(PERIODS);
  const onCost = (time: number, usd: number): void => {
    const period = Math.floor(((time - from) * PERIODS) / (to - from + 1));
    usdByPeriod[period] = (usdByPeriod[period] ?? 0) + usd;
  };
  const shared = withDefaults(typeof fixes === 'function' ? {} : fixes);
  const fixesFor = (context: RecordedContext): AllFixes => {
    if (typeof fixes === 'function') return withDefaults(fixes(context));
    const { projects = [], compactAt = Infinity } = fixes.inProjects ?? {};
    return projects.includes(context.project ?? '') ? withDefaults({ ...fixes, compactAt }) : shared;
  };
  const bills = contexts.map((context) => replayContext(recording, context, fixesFor(context), onCost));
  const total = (figure: keyof ContextBill): number => sumOver(bills, (bill) => bill[figure]);
  return {
    usd: total('usd'),
    tokens: total('tokens'),
    changed: total('changed'),
    compactions: total('compactions'),
    cuts: total('cuts'),
    usdByContext: bills.map(({ usd }) => usd),
    usdByPeriod,
  };
}

export interface CurvePoint {
  time: number;
  actual: number;
  replayed: number;
}

/** The running cost in dollars, as it was and with the difference between two replays. */
export function curveOf({ from, to }: Recording, real: Bill, before: Bill, after: Bill): CurvePoint[] {
  const curve = [{ time: from, actual: 0, replayed: 0 }];
  let [actual, saved] = [0, 0];
  for (const [period, usd] of real.usdByPeriod.entries()) {
    actual += usd;
    saved += (before.usdByPeriod[period] ?? 0) - (after.usdByPeriod[period] ?? 0);
    curve.push({ time: Math.round(from + ((to - from) * (period + 1)) / PERIODS), actual, replayed: actual - saved });
  }
  return curve;
}

/** What some fixes would have saved, after their own costs. It is negative if they would have cost more. */
export interface Replayed extends ContextBill {
  agent: AgentName;
  fixes: Fixes;
  /** What the installed agent does already. Its saving is not counted again. */
  present: Mechanics;
  /** Of the agent's whole cost under `present`. */
  share: number;
  /** The threads that would have cost less, the most first, each with its part of `share`. */
  threads: { threadId: string; share: number }[];
  /** A project or a model that would have cost clearly more. */
  harmed?: string;
  curve: CurvePoint[];
}

export interface Replayer {
  recording: Recording;
  present: Mechanics;
  /** The marginal saving of `fixes`, with `beside` applied both before and after. */
  saving: (fixes: Fixes, beside?: Fixes) => Replayed;
}

/** The indexes of the contexts that have each name. */
const indexesBy = <Name>({ contexts }: Recording, nameOf: (context: RecordedContext) => Name): [Name, number[]][] => [
  ...groupBy([...contexts.keys()], (index) => nameOf(contexts[index] as RecordedContext)),
];

const usdOf = ({ usdByContext }: Bill, indexes: number[]): number => sumOver(indexes, (index) => usdByContext[index]);

/** `spentUsd` is the agent's whole cost, which includes any turns whose requests are unknown. */
export function createReplayer(recording: Recording, spentUsd: number, present: Mechanics = {}): Replayer {
  const bills = new Map<string, Bill>();
  const billOf = (fixes: Fixes): Bill => {
    const key = JSON.stringify(fixes, (_, value) => (value instanceof Map ? [...value] : value));
    const bill = bills.get(key) ?? replay(recording, fixes);
    bills.set(key, bill);
    return bill;
  };
  const ofThreads = indexesBy(recording, ({ threadId }) => threadId);
  const ofProjectsAndModels = [
    ...indexesBy(recording, ({ project }) => project),
    ...indexesBy(recording, ({ requests }) => modelAt(recording, requests[0]).model),
  ];
  // The baseline keeps the recorded tiers, since a premium setting does not say which requests would get it.
  const { isPremiumTier, ...rest } = present;
  const baseline = isPremiumTier ? rest : present;
  return {
    recording,
    present,
    saving(fixes, beside = {}) {
      const real = billOf({});
      const [before, after] = [billOf({ ...baseline, ...beside }), billOf({ ...baseline, ...beside, ...fixes })];
      const totalUsd = spentUsd - real.usd + billOf(baseline).usd;
      const usd = before.usd - after.usd;
      const savedOn = (indexes: number[]): number => usdOf(before, indexes) - usdOf(after, indexes);
      const [harmed] =
        ofProjectsAndModels.find(
          ([, own]) => -savedOn(own) > Math.max(usdOf(before, own) * HARM.ofOwnCost, totalUsd * HARM.ofAllCost),
        ) ?? [];
      const threads = ofThreads
        .map(([threadId, own]) => ({ threadId, share: savedOn(own) / totalUsd }))
        .filter(({ share }) => share > 1e-9)
        .sort((a, b) => b.share - a.share || (a.threadId < b.threadId ? -1 : 1));
      return {
        agent: recording.agent,
        fixes,
        present,
        share: usd / totalUsd || 0,
        usd,
        tokens: before.tokens - after.tokens,
        changed: after.changed - before.changed,
        compactions: after.compactions - before.compactions,
        cuts: after.cuts - before.cuts,
        threads,
        harmed: harmed === null ? 'some sessions' : harmed,
        curve: curveOf(recording, real, before, after),
      };
    },
  };
}
