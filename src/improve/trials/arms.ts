// Assigns threads to the arms of a running trial, and records their turns. With no trial, that costs one directory listing.

import { settingOf } from '../../config/change.ts';
import { readConfig } from '../../config/store.ts';
import type { Row } from '../../log/row.ts';
import type { Trials } from '../../runner/claim.ts';
import type { ThreadArm } from '../../runner/plan.ts';
import type { TurnRequest } from '../../runner/request.ts';
import { collect } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { oneLine } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import { tryWriting } from '../../system/write.ts';
import { readThread } from '../../threads/catalog.ts';
import type { Thread } from '../../threads/thread.ts';
import { hasQualityEvidence, NO_QUALITY_EVIDENCE } from '../measures/guards.ts';
import type { Feedback } from '../measures/threads.ts';
import { describeComparison } from '../statistics/comparison.ts';
import { drawArm, trialTurnOf, weighTrial, withTrialTurn } from './design.ts';
import { isOvertaken, keepCommand, onArm } from './experiment.ts';
import { readRunningTrials, saveTrial, type Trial, type TrialTurn } from './trial.ts';

/** The user's ratings of a thread and of the fresh threads that continued it. */
export function feedbackOn({ threadId }: TrialTurn): Feedback {
  const feedback: Feedback = {};
  // Iterating over a set also visits the ids that are added meanwhile, each once.
  const ids = new Set([threadId]);
  for (const id of ids) {
    const [thread] = collect([id], readThread).items;
    feedback.isRatedBad ||= thread?.rating === 'bad';
    feedback.acted ||= thread?.acted ?? feedback.acted;
    if (thread?.continuedAs) ids.add(thread.continuedAs);
  }
  return feedback;
}

export function reaches({ skill, exceptSkills }: Pick<Trial, 'skill' | 'exceptSkills'>, name?: string): boolean {
  return skill === undefined ? !exceptSkills.includes(name ?? '') : skill === name;
}

export function stopped(trial: Trial): Trial {
  const { comparisons } = weighTrial(trial, feedbackOn);
  return { ...trial, end: { ts: isoTime(), state: 'undone', against: [], comparisons } };
}

const trialFor = (skill: string | undefined): Trial | undefined =>
  readRunningTrials().find((trial) => reaches(trial, skill));

function announcement(trial: Trial): string | undefined {
  const { candidateId, end } = trial;
  if (!end) return undefined;
  const shown = end.comparisons.filter((entry, index) => index === 0 || end.against.includes(entry.measure));
  const figures = shown.map((entry) => describeComparison(entry)).join('; ') || 'too few turns had the figures';
  const next =
    end.state === 'confirmed'
      ? `Keep the new setting with "${keepCommand(trial)}".`
      : 'New threads are back on the old setting.';
  const caution = end.state === 'confirmed' && !hasQualityEvidence(end.comparisons) ? `${NO_QUALITY_EVIDENCE} ` : '';
  return oneLine(`The trial of ${candidateId} has ended as ${end.state}: ${figures}. ${caution}${next}`);
}

async function recordTrialTurn(on: ThreadArm['trial'], row: Row): Promise<string | undefined> {
  const find = (): Trial | undefined => readRunningTrials().find(({ id }) => id === on.id);
  const found = find();
  if (!found) return undefined;
  // The price list is slow to load, and every command or server that can run a turn imports this module.
  const { loadPricing } = await import('../../analyze/cost/pricing.ts');
  const turn = trialTurnOf(found, row, on, loadPricing());
  return withLock('trials', () => {
    const running = find();
    if (!running) return undefined;
    if (isOvertaken(running)) return void saveTrial(stopped(running));
    const trial = withTrialTurn(running, turn, feedbackOn);
    saveTrial(trial);
    return announcement(trial);
  });
}

/** Adds what was learned later of one of a running trial's turns. It counts from the trial's next turn on. */
export async function amendTrialTurn(turnId: string, fields: Partial<TrialTurn>): Promise<void> {
  const find = (): Trial | undefined =>
    readRunningTrials().find(({ turns }) => turns.some((turn) => turn.turnId === turnId));
  if (!find()) return;
  await withLock('trials', () => {
    const trial = find();
    if (trial)
      saveTrial({
        ...trial,
        turns: trial.turns.map((turn) => (turn.turnId === turnId ? { ...turn, ...fields } : turn)),
      });
  });
}

/** A call that names its own value for the setting on trial stays out of the trial. */
const isOutranked = ({ changes }: Trial, request: TurnRequest): boolean =>
  changes.some((change) => {
    const argument = settingOf(change)?.trial?.unless;
    return argument !== undefined && request[argument] !== undefined;
  });

/** A thread stays on its arm for as long as the trial runs. */
function armOfThread(thread: Thread | undefined): ThreadArm | undefined {
  const running = thread?.trial && trialFor(thread.originatingSkill ?? undefined);
  if (!thread?.trial || running?.id !== thread.trial.id || isOvertaken(running)) return undefined;
  const trial = { ...thread.trial, threadId: thread.trial.threadId ?? thread.threadId };
  return { trial, settings: onArm(readConfig(), running.changes, trial.arm) };
}

export const TRIALS: Trials = {
  count: recordTrialTurn,
  withArm(request, { agent, threadId, thread }, claim) {
    if (threadId !== undefined) return claim(armOfThread(thread));
    if (!agent.isTuned || !trialFor(request.skill)) return claim();
    // The lock lasts through the claim, so that two threads that start together get the two arms of a block.
    return withLock('trials', async () => {
      const running = trialFor(request.skill);
      if (running && isOvertaken(running)) saveTrial(stopped(running));
      if (!running || isOvertaken(running) || isOutranked(running, request)) return claim();
      const { arm, trial } = drawArm(running, Math.random);
      const claimed = await claim({ trial: { id: trial.id, arm }, settings: onArm(readConfig(), trial.changes, arm) });
      // If the block cannot be saved, the arms get a little unbalanced, which is no reason to fail the turn.
      tryWriting(() => saveTrial(trial));
      return claimed;
    });
  },
};
