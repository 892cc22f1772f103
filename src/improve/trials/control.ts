import { withWindow } from '../../analyze/window.ts';
import { isAgentChange, settingChanges } from '../../config/change.ts';
import { readConfig } from '../../config/store.ts';
import { UserError } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { randomId } from '../../system/store.ts';
import { shellQuote } from '../../system/text.ts';
import { isoTime, timeInFileName } from '../../system/time.ts';
import type { ChosenCandidate, DecisionOptions, DecisionResult } from '../decisions/decide.ts';
import { checkChanges } from '../decisions/make-changes.ts';
import { expectedEnd, PACE_DAYS } from '../verdicts/pace.ts';
import { overlap, reachOf } from '../verdicts/reach.ts';
import { bareVerdict, endedVerdict, type Verdict } from '../verdicts/verdict.ts';
import { feedbackOn, stopped } from './arms.ts';
import { THREADS_PER_ARM, weighTrial } from './design.ts';
import { isOvertaken, isTriable, keepCommand, named } from './experiment.ts';
import { readRunningTrials, saveTrial, type Trial } from './trial.ts';

function plannedTrial({ id, title, measure, changes }: ChosenCandidate['candidate'], reason?: string): Trial {
  const applyHint = `To make the change, run "tandem suggest --apply=${shellQuote(id)}".`;
  if (changes.some(isAgentChange)) {
    throw new UserError(
      `${id} cannot be put on trial: it changes an agent's own setting, which holds for all of its sessions at once.`,
      `${applyHint} The sessions before and after it are then compared.`,
    );
  }
  const settings = settingChanges(changes).filter(({ key }) => isTriable(key));
  if (!measure || settings.length === 0 || settings.length < changes.length) {
    throw new UserError(
      `${id} cannot be put on trial: a trial varies only a model, an effort, a timeout or the length of threads, and never a sandbox.`,
      applyHint,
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
    turns: [],
  };
}

export async function startTrial(
  { candidate }: ChosenCandidate,
  { dryRun = false, reason }: DecisionOptions = {},
): Promise<DecisionResult> {
  const trial = plannedTrial(candidate, reason);
  const reach = reachOf(trial.changes, readConfig().settings);
  const endsAt = await withWindow({ days: PACE_DAYS }, (window) => expectedEnd(window, reach, 2 * THREADS_PER_ARM));
  return withLock('trials', () => {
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
    return { id, decision: 'trial', title, changes, steps: [], caveat, expectedEnd: endsAt, dryRun };
  });
}

/** Undefined when no such trial runs. */
export function stopTrial(
  reference: string,
  { dryRun = false }: DecisionOptions = {},
): Promise<DecisionResult | undefined> {
  return withLock('trials', () => {
    const trial = named(readRunningTrials(), reference);
    if (!trial) return undefined;
    const wasLive = !isOvertaken(trial);
    if (!dryRun) saveTrial(stopped(trial));
    const { candidateId: id, title } = trial;
    return wasLive ? { id, decision: 'stopped', title, changes: [], steps: [], dryRun } : undefined;
  });
}

/** The verdict on a trial whose change has not been applied. */
export function trialVerdict(trial: Trial, until: number): Verdict {
  const { end, startedAt } = trial;
  if (end && (Date.parse(end.ts) <= until || Date.parse(startedAt) > until)) {
    const canKeep = end.state === 'confirmed' && !isOvertaken(trial);
    const note = `The trial is over, and ${canKeep ? 'new threads have the old setting until you keep the new one' : 'it left the config as it was'}.`;
    return { ...endedVerdict(trial, end), note, command: canKeep ? keepCommand(trial) : undefined };
  }
  const turns = trial.turns.filter(({ endMs }) => endMs <= until);
  const { comparisons, needs } = weighTrial({ ...trial, turns }, feedbackOn);
  const soFar = { basis: 'trial', comparisons } as const;
  if (!end && isOvertaken(trial)) return { ...bareVerdict('undone', 'The setting was changed meanwhile.'), ...soFar };
  return { ...bareVerdict('measuring'), ...soFar, needs };
}
