// What the runner calls. While no trial runs, each call costs one look at a folder.

import { randomUUID } from 'node:crypto';
import type { Change } from '../../config/change.ts';
import { settingOf } from '../../config/change.ts';
import { type Choices, choicesSchema } from '../../config/choices.ts';
import { valueAt, withValue } from '../../config/keys.ts';
import { type Config, readConfig } from '../../config/store.ts';
import type { Row } from '../../log/row.ts';
import type { TurnRequest } from '../../runner/request.ts';
import { collect } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { oneLine, shellQuote } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import { readThread } from '../../threads/catalog.ts';
import type { Thread } from '../../threads/thread.ts';
import { describeComparison } from '../statistics/comparison.ts';
import { compareAll } from '../statistics/look.ts';
import { armsOf, drawArm, withTrialTurn } from './design.ts';
import { type Arm, readRunningTrials, saveTrial, type Trial, type TrialTurn } from './trial.ts';

export interface RunningTrial {
  trial: string;
  /** Settings only. The old arm runs with each `from` and the new arm with each `to`; null means not set. */
  changes: Change[];
}

export interface TrialSighting {
  trial: string;
  arm: Arm;
  /** Undefined when the turn failed before it had a thread. */
  threadId: string | undefined;
  row: Row;
}

/** A rating may be on a thread that took over from this one. */
export function isRatedBad({ threadId }: TrialTurn): boolean {
  // A set visits what is added to it, and ends a cycle.
  const ids = new Set([threadId]);
  for (const id of ids) {
    const [thread] = collect([id], readThread).items;
    if (thread?.rating === 'bad') return true;
    if (thread?.continuedAs) ids.add(thread.continuedAs);
  }
  return false;
}

export function reaches({ skill, exceptSkills }: Pick<Trial, 'skill' | 'exceptSkills'>, name?: string): boolean {
  return skill === undefined ? !exceptSkills.includes(name ?? '') : skill === name;
}

/** A setting that the user has changed since the trial began is theirs, and no arm may override it. */
export function isOvertaken({ changes }: Trial): boolean {
  const { stored } = readConfig();
  return changes.some(({ key, from }) => (valueAt(stored, key) ?? null) !== from);
}

export function stopped(trial: Trial): Trial {
  const comparisons = compareAll(trial.measure, armsOf(trial, isRatedBad));
  return { ...trial, end: { ts: isoTime(), state: 'undone', against: [], comparisons } };
}

const trialFor = (skill: string | undefined): Trial | undefined =>
  readRunningTrials().find((trial) => reaches(trial, skill));

export function runningTrial(skill: string | undefined): RunningTrial | undefined {
  const trial = trialFor(skill);
  return trial && !isOvertaken(trial) ? { trial: trial.id, changes: trial.changes } : undefined;
}

/** Puts a new thread of this skill on an arm of its trial, if one runs. */
export async function assignArm(skill: string | undefined): Promise<(RunningTrial & { arm: Arm }) | undefined> {
  if (!trialFor(skill)) return undefined;
  return withLock('trials', () => {
    const running = trialFor(skill);
    if (!running) return undefined;
    if (isOvertaken(running)) return void saveTrial(stopped(running));
    const { arm, trial } = drawArm(running, Math.random);
    saveTrial(trial);
    return { trial: trial.id, arm, changes: trial.changes };
  });
}

export const keepCommand = ({ candidateId }: Trial): string => `tandem suggest --apply=${shellQuote(candidateId)}`;

function announcement(trial: Trial): string | undefined {
  const { candidateId, measure, end } = trial;
  if (!end) return undefined;
  const shown = end.comparisons.filter((entry) => entry.measure === measure || end.against.includes(entry.measure));
  const figures = shown.map(describeComparison).join('; ') || 'too few turns had the figures';
  const next =
    end.state === 'confirmed'
      ? `Keep the new setting with "${keepCommand(trial)}".`
      : 'New threads are back on the old setting.';
  return oneLine(`The trial of ${candidateId} has ended as ${end.state}: ${figures}. ${next}`);
}

/** Counts a turn of a thread that has an arm. Returns a sentence for the user if the trial ends with it. */
export async function recordTrialTurn({ trial: id, arm, threadId, row }: TrialSighting): Promise<string | undefined> {
  const find = (): Trial | undefined => readRunningTrials().find((trial) => trial.id === id);
  if (!find()) return undefined;
  const { outcome, fingerprint, inputTokens, outputTokens } = row;
  const endMs = Date.parse(row.ts);
  const startMs = row.startedAt ? Date.parse(row.startedAt) : endMs - (row.elapsedMs ?? 0);
  const turn = { threadId: threadId ?? randomUUID(), arm, startMs, endMs, outcome, fingerprint };
  return withLock('trials', () => {
    const running = find();
    if (!running) return undefined;
    if (isOvertaken(running)) return void saveTrial(stopped(running));
    const trial = withTrialTurn(running, { ...turn, inputTokens, outputTokens }, isRatedBad);
    saveTrial(trial);
    return announcement(trial);
  });
}

export interface TrialChoices {
  choices: Choices;
  trial?: Thread['trial'];
}

function onArm({ stored }: Config, changes: Change[], arm: 'old' | 'new'): Choices {
  let choices = stored;
  for (const change of changes) {
    if (change.kind === 'setting')
      choices = withValue(choices, change.key, (arm === 'new' ? change.to : change.from) ?? undefined);
  }
  return choicesSchema.parse(choices);
}

/** A new thread joins its skill's trial, unless the caller's own argument decides what the trial would. */
export async function joinTrial(config: Config, request: TurnRequest): Promise<TrialChoices> {
  const isOutranked = runningTrial(request.skill)?.changes.some((change) => {
    const argument = settingOf(change)?.trial?.unless;
    return argument && request[argument] !== undefined;
  });
  const drawn = isOutranked === false ? await assignArm(request.skill) : undefined;
  if (!drawn) return { choices: config.choices };
  return { choices: onArm(config, drawn.changes, drawn.arm), trial: { id: drawn.trial, arm: drawn.arm } };
}

/** A thread stays on its arm for as long as the trial runs. */
export function stayInTrial(config: Config, thread: Thread | undefined): TrialChoices {
  const running = thread?.trial && runningTrial(thread.originatingSkill ?? undefined);
  if (!thread?.trial || running?.trial !== thread.trial.id) return { choices: config.choices };
  const trial = { ...thread.trial, threadId: thread.trial.threadId ?? thread.threadId };
  return { choices: onArm(config, running.changes, trial.arm), trial };
}
