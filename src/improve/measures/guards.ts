// Which measures decide the verdict on a change.

import type { MeasureName } from '../../rules/rule.ts';
import type { Comparison } from '../statistics/comparison.ts';
import type { Design } from '../statistics/interval.ts';
import { type Observations, type Weighing, weighAll } from '../statistics/weigh.ts';
import { MEASURES, unitOf, weightOfTurn } from './measures.ts';
import type { MeasuredTurn, Sides } from './threads.ts';

/** The guards that measure the quality of the work, and not whether a turn finished. */
const QUALITY_GUARDS: MeasureName[] = ['blockingFindings', 'actedFindings', 'undoneEdits', 'bugsCaught', 'tasksSolved'];
const GUARDS: MeasureName[] = [
  'failures',
  'fallbacks',
  'retries',
  'noVerdict',
  'blockingFindings',
  'actedFindings',
  'undoneEdits',
  'badRatings',
];

/** For an agent's own settings: a smaller context or a shorter output can make its turns fail, or be cancelled. */
const SESSION_GUARDS: MeasureName[] = ['cancels', 'failures', 'retries', 'undoneEdits', 'badRatings'];

/** Advice on a rate follows a bad stretch, which tends to end by itself (regression to the mean), so its end shows less. */
const RISK_AFTER_BAD_STRETCH = 0.01;

export const NO_QUALITY_EVIDENCE =
  'There is no evidence on the quality of the work: too few findings or edits were seen.';

/** Reviews that found nothing on either side do not show that the new setting would find a bug. */
export function hasQualityEvidence(comparisons: Comparison[]): boolean {
  return comparisons.some(
    ({ measure, before, after }) =>
      QUALITY_GUARDS.includes(measure) && (measure === 'undoneEdits' || before + after > 0),
  );
}

/** Dollars, unless an experiment that release 0.2.0 began has stored a turn without its cost. */
export function costMeasure(turns: MeasuredTurn[]): MeasureName {
  return turns.every((turn) => turn.costUsd != null || !weightOfTurn(turn)) ? 'costUsd' : 'cost';
}

/** A fix that aims at some tokens is judged on the whole cost, since a large cut in a small part saves little. */
export const aimsAtCost = (measure: MeasureName): boolean => MEASURES[measure].scale === 'amount';

/** Weighs a change that should lower `measure`. The cost of sessions is replayed, so for that only the guards count. */
export function weighThreads(measure: MeasureName, { before, after }: Sides, design: Design): Weighing {
  const observe = (name: MeasureName): Observations => ({
    measure: name,
    before: before.flatMap((thread) => unitOf(name, thread) ?? []),
    after: after.flatMap((thread) => unitOf(name, thread) ?? []),
  });
  const turns = [...before, ...after].flatMap((thread) => thread.turns);
  if (measure === 'sessionCost')
    return weighAll({ aim: observe(measure), shown: [], guards: SESSION_GUARDS.map(observe) }, design);
  const cost = costMeasure(turns);
  const [aim, other] = aimsAtCost(measure) ? [cost, measure] : [measure, cost];
  const shown = aimsAtCost(measure) && measure.startsWith('cost') ? [] : [observe(other)];
  const benefitRisk = design.isObservational && !aimsAtCost(aim) ? RISK_AFTER_BAD_STRETCH : undefined;
  const guards = GUARDS.filter((name) => name !== aim).map(observe);
  return weighAll({ aim: { ...observe(aim), benefitRisk }, shown, guards }, design);
}
