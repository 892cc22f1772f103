import { isDeepStrictEqual } from 'node:util';
import { settingChanges } from '../../config/change.ts';
import { readConfig } from '../../config/store.ts';
import { UserError } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { randomId } from '../../system/store.ts';
import { shellQuote } from '../../system/text.ts';
import { isoTime, timeInFileName } from '../../system/time.ts';
import type { ChosenCandidate, DecisionResult } from '../decisions/decide.ts';
import { type LedgerEntry, readLedger } from '../decisions/ledger.ts';
import { checkChanges } from '../decisions/make-changes.ts';
import { compareAll } from '../statistics/look.ts';
import { overlap, reachOf } from '../verdicts/reach.ts';
import { bareVerdict, type Verdict } from '../verdicts/verdict.ts';
import { isOvertaken, isRatedBad, keepCommand, stopped } from './arms.ts';
import { armsOf, THREADS_PER_ARM } from './design.ts';
import { isTriable, readRunningTrials, readTrials, saveTrial, type Trial } from './trial.ts';

interface Options {
  dryRun?: boolean;
  reason?: string;
}

const ruleOf = ({ candidateId }: Trial): string => candidateId.replace(/:.*/s, '');

/** Finds a trial by its candidate's id, or by its rule's name if that rule has only one trial. */
function named(trials: Trial[], reference: string): Trial | undefined {
  const ofRule = trials.filter((trial) => ruleOf(trial) === reference);
  return trials.findLast(({ candidateId }) => candidateId === reference) ?? (ofRule[1] ? undefined : ofRule[0]);
}

function plannedTrial(
  { id, title, measure, changes }: ChosenCandidate['candidate'],
  reason: string | undefined,
): Trial {
  const settings = settingChanges(changes).filter(({ key }) => isTriable(key));
  if (!measure || settings.length === 0 || settings.length < changes.length) {
    throw new UserError(
      `${id} cannot be put on trial: a trial varies only a model, an effort, a timeout or the length of threads, and never a sandbox.`,
      `To make the change, run "tandem suggest --apply=${shellQuote(id)}".`,
    );
  }
  checkChanges(settings, 'Run "tandem suggest" for advice on the present value.');
  const { skill, exceptSkills } = reachOf(settings, readConfig().settings);
  return {
    id: `${timeInFileName()}-${randomId(3)}`,
    candidateId: id,
    title,
    startedAt: isoTime(),
    reason,
    measure,
    skill,
    exceptSkills,
    changes: settings,
    looksTaken: 0,
    turns: [],
  };
}

export function startTrial(
  { candidate }: ChosenCandidate,
  { dryRun = false, reason }: Options = {},
): Promise<DecisionResult> {
  return withLock('trials', () => {
    const trial = plannedTrial(candidate, reason);
    const running = readRunningTrials();
    const rival = running.find((other) => !isOvertaken(other) && overlap(other, trial));
    if (rival) {
      throw new UserError(
        `The trial of ${rival.candidateId} is running on the same threads.`,
        `Wait for its end, or stop it with "tandem suggest --undo=${shellQuote(rival.candidateId)}".`,
      );
    }
    if (!dryRun) for (const next of [...running.filter(isOvertaken).map(stopped), trial]) saveTrial(next);
    const { id, title, changes, caveat } = candidate;
    return { id, decision: 'trial', title, changes, steps: [], caveat, dryRun };
  });
}

/** Undefined when no such trial runs. */
export function stopTrial(reference: string, { dryRun = false }: Options = {}): Promise<DecisionResult | undefined> {
  return withLock('trials', () => {
    const trial = named(readRunningTrials(), reference);
    if (!trial) return undefined;
    const wasLive = !isOvertaken(trial);
    if (!dryRun) saveTrial(stopped(trial));
    const { candidateId: id, title } = trial;
    return wasLive ? { id, decision: 'stopped', title, changes: [], steps: [], dryRun } : undefined;
  });
}

/** Makes a candidate from a confirmed trial. The rule may no longer raise it, since half the threads had the fix. */
export function chooseConfirmed(reference: string): ChosenCandidate | undefined {
  const ledger = readLedger().items;
  const isOpen = (trial: Trial): boolean =>
    trial.end?.state === 'confirmed' && !ledger.some((entry) => keeps(entry, trial)) && !isOvertaken(trial);
  const trial = named(readTrials().items.filter(isOpen), reference);
  if (!trial) return undefined;
  const { candidateId: id, title, skill = null, measure, changes } = trial;
  return { candidate: { id, rule: ruleOf(trial), title, skill, measure, changes, also: [] }, asOf: Date.now() };
}

/** True when `entry` applied what the trial had confirmed by then. */
export function keeps({ decision, ts, changes }: LedgerEntry, { end, changes: tried }: Trial): boolean {
  const isLater = end?.state === 'confirmed' && Date.parse(end.ts) <= Date.parse(ts);
  return decision === 'applied' && isLater && isDeepStrictEqual(changes, tried);
}

export function endedVerdict({ state, comparisons, against }: NonNullable<Trial['end']>): Verdict {
  return { ...bareVerdict(state), basis: 'trial', comparisons, against };
}

/** The verdict on a trial whose change has not been applied. */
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
