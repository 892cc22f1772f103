// Settles what a comparison is of, or finds the unfinished one that it resumes. Planning writes nothing.

import { isDeepStrictEqual } from 'node:util';
import type { Change, SettingChange } from '../../config/change.ts';
import { settingChanges, settingOf } from '../../config/change.ts';
import { valueAt, withValue } from '../../config/keys.ts';
import type { Settings } from '../../config/settings.ts';
import { settingsSchema, skillSettings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { checkChanges } from '../../improve/decisions/make-changes.ts';
import { isComparable, REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { PairedComparison } from '../../improve/paired/record.ts';
import { readComparisons } from '../../improve/paired/record.ts';
import type { Experiment } from '../../improve/trials/experiment.ts';
import { askGit } from '../../runner/workspace/git.ts';
import { workspaceRoot } from '../../runner/workspace/root.ts';
import { UserError } from '../../system/errors.ts';
import { randomId } from '../../system/store.ts';
import { truncate } from '../../system/text.ts';
import { isoTime, timeInFileName } from '../../system/time.ts';
import { validate } from '../../system/validate.ts';
import { pickTasks } from './tasks.ts';

export const DEFAULT_PAIRS = 20;

/** The change to compare, and the advice that it comes from if it does. */
export type Subject = Pick<Experiment, 'candidateId' | 'title'> & { changes: Change[] };

const SHORT_KEYS: Record<string, string> = {
  model: `skills.${REVIEW_SKILL}.model`,
  effort: `skills.${REVIEW_SKILL}.effort`,
};
const USAGE = 'Run "tandem compare effort=low", or name a model: "tandem compare model=NAME".';

/** Reads words such as `effort=low` or `model.codex.primary.id=NAME`. */
export function subjectOf(assignments: string[]): Subject {
  const { stored } = readConfig();
  const changes = assignments.map((word): SettingChange => {
    const [, name, to] = word.match(/^([^=]+)=(.+)$/s) ?? [];
    if (name === undefined) throw new UserError(`"${truncate(word, 80)}" is not KEY=VALUE.`, USAGE);
    const key = (Object.hasOwn(SHORT_KEYS, name) && SHORT_KEYS[name]) || name;
    return { kind: 'setting', key, from: valueAt(stored, key) ?? null, to };
  });
  changes.sort((a, b) => a.key.localeCompare(b.key));
  const twice = changes.find(({ key }, index) => key === changes[index + 1]?.key);
  if (twice) throw new UserError(`${twice.key} is given twice.`, 'Give each setting one value.');
  const words = changes.map(({ key, to }) => `${key}=${to}`);
  return { candidateId: `compare:${words.join(',')}`, title: `Set ${words.join(' and ')}`, changes };
}

function armsOf(changes: SettingChange[], skill: string | undefined): PairedComparison['arms'] {
  const config = readConfig();
  const changed = changes.reduce((stored, { key, to }) => withValue(stored, key, to ?? undefined), config.stored);
  const next = validate(settingsSchema, changed, 'The setting', 'Nothing was run; give a value that fits.');
  const ofReviews = (settings: Settings): PairedComparison['arms']['old'] => {
    const usual = settings.model.codex.primary;
    const { model = usual.id, effort = usual.reasoning } = skillSettings(settings, skill ?? REVIEW_SKILL);
    return { ...(model && { model }), ...(effort && { effort }) };
  };
  const arms = { old: ofReviews(config.settings), new: ofReviews(next) };
  if (!isDeepStrictEqual(arms.old, arms.new)) return arms;
  throw new UserError(
    `Reviews would run as they do today: ${skill ?? REVIEW_SKILL} has that value already, or one of its own that outranks it.`,
    `Name another value, or the skill's own setting, as in "tandem compare effort=low".`,
  );
}

export async function planComparison(
  { candidateId, title, ...subject }: Subject,
  cwd: string,
  pairs?: number,
): Promise<PairedComparison> {
  const changes = settingChanges(subject.changes);
  const skills = new Set(changes.flatMap((change) => settingOf(change)?.skill ?? []));
  if (!isComparable(subject.changes) || skills.size > 1) {
    throw new UserError(
      `${truncate(candidateId, 200)} cannot be compared: a comparison varies only the model and the effort of one skill's reviews.`,
      USAGE,
    );
  }
  checkChanges(changes, 'Run "tandem suggest" for advice on the present value.');
  const [skill] = skills;
  const arms = armsOf(changes, skill);
  if (!(await askGit(cwd, ['rev-parse', '--show-toplevel']))) {
    throw new UserError(
      `${cwd} is in no git repository.`,
      'Run it in a repository whose commits are like those that you have reviewed.',
    );
  }
  const repository = await workspaceRoot(cwd);
  const isSame = (one: PairedComparison): boolean =>
    isDeepStrictEqual(
      [one.candidateId, one.changes, one.arms, one.repository, one.askedPairs],
      [candidateId, changes, arms, repository, pairs ?? one.askedPairs],
    );
  const unfinished = readComparisons().items.findLast((one) => !one.end && isSame(one));
  if (unfinished) return unfinished;
  const askedPairs = pairs ?? DEFAULT_PAIRS;
  return {
    id: `${timeInFileName()}-${randomId(3)}`,
    candidateId,
    title,
    startedAt: isoTime(),
    measure: 'cost',
    skill,
    changes,
    repository,
    arms,
    askedPairs,
    tasks: await pickTasks(repository, askedPairs),
  };
}
