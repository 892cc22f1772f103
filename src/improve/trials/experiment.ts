// What a trial and a paired comparison have in common: a change that is tried while the config stays as it is.

import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { type Change, isAgentChange, keyPathOf } from '../../config/change.ts';
import { findSetting, valueAt, withValue } from '../../config/keys.ts';
import { type Settings, settingsSchema } from '../../config/settings.ts';
import { type Config, readConfig } from '../../config/store.ts';
import { MEASURE_NAMES } from '../../rules/rule.ts';
import { shellQuote } from '../../system/text.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { agentSetting, valueIfKnown } from '../agent-settings/read.ts';
import { comparisonSchema } from '../statistics/comparison.ts';

export const isTriable = (key: string): boolean => findSetting(key)?.trial !== undefined;

const measureSchema = z.enum(MEASURE_NAMES);

export const experimentSchema = z.object({
  id: z.string().check(z.regex(/^[\w-]+$/)),
  candidateId: z.string(),
  title: z.string(),
  startedAt: timeSchema,
  reason: z.optional(z.string()),
  measure: measureSchema,
  /** Absent for a global setting, which reaches every skill but those that have their own. */
  skill: z.optional(z.string()),
  changes: z.array(
    z.object({
      kind: z.literal('setting'),
      key: z.string().check(z.refine(isTriable, 'expected a setting that a trial may vary')),
      from: z.unknown(),
      to: z.unknown(),
    }),
  ),
  end: z.optional(
    z.object({
      ts: timeSchema,
      state: z.enum(['confirmed', 'no-effect', 'inconclusive', 'worse', 'undone']),
      comparisons: z.array(comparisonSchema),
      against: z.array(measureSchema),
      note: z.optional(z.string()),
    }),
  ),
});

export type Experiment = Omit<z.infer<typeof experimentSchema>, 'changes'> & { changes: Change[] };
export type ExperimentEnd = NonNullable<Experiment['end']>;

export const ruleOf = ({ candidateId }: Experiment): string => candidateId.replace(/:.*/s, '');

/** An apply adds the file and notes for the undo, and can be for one project. */
const gist = (change: Change): unknown =>
  isAgentChange(change) ? [change.agent, keyPathOf(change), change.to] : change;

export const tries = (experiment: Experiment, changes: Change[]): boolean =>
  isDeepStrictEqual(experiment.changes.map(gist), changes.map(gist));

/** Finds one by its candidate's id, or by its rule's name if that rule has only one. */
export function named<One extends Experiment>(experiments: One[], reference: string): One | undefined {
  const ofRule = experiments.filter((experiment) => ruleOf(experiment) === reference);
  return experiments.findLast(({ candidateId }) => candidateId === reference) ?? (ofRule[1] ? undefined : ofRule[0]);
}

/** Whether the user has changed one of its settings since it began. No arm may then override their value. */
export function isOvertaken({ changes }: Experiment): boolean {
  const { stored } = readConfig();
  return changes.some((change) =>
    change.kind === 'agent'
      ? (change.isElement ? valueIfKnown(change) : agentSetting(change.agent, change.path, change.project)) !==
        change.from
      : change.kind === 'setting' && (valueAt(stored, change.key) ?? null) !== change.from,
  );
}

export const keepCommand = ({ candidateId }: Experiment): string => `tandem suggest --apply=${shellQuote(candidateId)}`;

/** The settings as they are on one side of the changes. */
export function onArm({ stored }: Config, changes: Change[], arm: 'old' | 'new'): Settings {
  let settings = stored;
  for (const change of changes) {
    if (change.kind === 'setting')
      settings = withValue(settings, change.key, (arm === 'new' ? change.to : change.from) ?? undefined);
  }
  return settingsSchema.parse(settings);
}
