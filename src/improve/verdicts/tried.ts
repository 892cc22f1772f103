import { isDeepStrictEqual } from 'node:util';
import type { Entry } from '../../decisions/ledger.ts';
import { compareAll } from '../../decisions/look.ts';
import { isOvertaken, isRatedBad, keepCommand } from '../../decisions/trial.ts';
import { armsOf, THREADS_PER_ARM } from '../../decisions/trial-design.ts';
import type { Trial } from '../../decisions/trial-store.ts';
import { bareVerdict, type Verdict } from './verdict.ts';

/** True when `entry` applied what the trial had confirmed by then. */
export function keeps({ decision, ts, changes }: Entry, { end, changes: tried }: Trial): boolean {
  const isLater = end?.state === 'confirmed' && Date.parse(end.ts) <= Date.parse(ts);
  return decision === 'applied' && isLater && isDeepStrictEqual(changes, tried);
}

export function endedVerdict({ state, comparisons, against }: NonNullable<Trial['end']>): Verdict {
  return { ...bareVerdict(state), basis: 'trial', comparisons, against };
}

/** Of a trial whose change has not been applied. */
export function trialVerdict(trial: Trial, until: number): Verdict {
  const { end, startedAt } = trial;
  if (end && (Date.parse(end.ts) <= until || Date.parse(startedAt) > until)) {
    const canKeep = end.state === 'confirmed' && !isOvertaken(trial);
    const note = `The trial is over, and ${canKeep ? 'new threads have the old setting until you keep the new one' : 'it left the config as it was'}.`;
    return { ...endedVerdict(end), note, command: canKeep ? keepCommand(trial) : undefined };
  }
  const arms = armsOf({ ...trial, turns: trial.turns.filter(({ endMs }) => endMs <= until) }, isRatedBad);
  const soFar = { basis: 'trial', comparisons: compareAll(trial.measure, arms) } as const;
  if (!end && isOvertaken(trial)) return { ...bareVerdict('undone', 'The setting was changed meanwhile.'), ...soFar };
  return { ...bareVerdict('measuring'), ...soFar, needs: 2 * THREADS_PER_ARM - arms.before.length - arms.after.length };
}
