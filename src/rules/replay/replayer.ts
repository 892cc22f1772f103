import type { AgentName } from '../../system/vocabulary.ts';
import type { Fixes } from './fixes.ts';
import type { Recording } from './recording.ts';
import { type Bill, PERIODS, replay } from './replay.ts';

/** What some fixes would have saved, after their own costs. It is negative if they would have cost more. */
export interface Replayed {
  agent: AgentName;
  fixes: Fixes;
  /** What the user has set already. Its saving is not counted again. */
  inForce: Fixes;
  /** Of the agent's whole cost. */
  share: number;
  usd: number;
  tokens: number;
  /** The requests at which a fix stepped in. */
  changed: number;
  /** The threads that would have cost less, the most first, each with its part of `share`. */
  threads: { threadId: string; share: number }[];
  /** The running cost in dollars, as it was and with the saving taken off. */
  curve: { time: number; actual: number; replayed: number }[];
}

export interface Replayer {
  recording: Recording;
  saving: (fixes: Fixes, inForce?: Fixes) => Replayed;
}

function threadsBehind({ contexts }: Recording, before: Bill, after: Bill, totalUsd: number): Replayed['threads'] {
  const saved = new Map<string, number>();
  for (const [index, { threadId }] of contexts.entries()) {
    const usd = (before.usdByContext[index] ?? 0) - (after.usdByContext[index] ?? 0);
    saved.set(threadId, (saved.get(threadId) ?? 0) + usd);
  }
  return [...saved]
    .map(([threadId, usd]) => ({ threadId, share: usd / totalUsd }))
    .filter(({ share }) => share > 1e-9)
    .sort((a, b) => b.share - a.share || (a.threadId < b.threadId ? -1 : 1));
}

function curveOf({ from, to }: Recording, real: Bill, before: Bill, after: Bill): Replayed['curve'] {
  const curve = [{ time: from, actual: 0, replayed: 0 }];
  let [actual, saved] = [0, 0];
  for (const [period, usd] of real.usdByPeriod.entries()) {
    actual += usd;
    saved += (before.usdByPeriod[period] ?? 0) - (after.usdByPeriod[period] ?? 0);
    curve.push({ time: Math.round(from + ((to - from) * (period + 1)) / PERIODS), actual, replayed: actual - saved });
  }
  return curve;
}

/** `totalUsd` is the agent's whole cost, which includes any turns whose requests are unknown. */
export function createReplayer(recording: Recording, totalUsd: number): Replayer {
  const bills = new Map<string, Bill>();
  const billOf = (fixes: Fixes): Bill => {
    const key = JSON.stringify(fixes);
    const bill = bills.get(key) ?? replay(recording, fixes);
    bills.set(key, bill);
    return bill;
  };
  return {
    recording,
    saving(fixes, inForce = {}) {
      const [before, after] = [billOf(inForce), billOf({ ...inForce, ...fixes })];
      const usd = before.usd - after.usd;
      return {
        agent: recording.agent,
        fixes,
        inForce,
        share: usd / totalUsd || 0,
        usd,
        tokens: before.tokens - after.tokens,
        changed: after.changed,
        threads: threadsBehind(recording, before, after, totalUsd),
        curve: curveOf(recording, billOf({}), before, after),
      };
    },
  };
}
