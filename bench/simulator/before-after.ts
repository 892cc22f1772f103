import type { Database } from '../../src/analyze/tables/database.ts';
import { settingsSchema } from '../../src/config/settings.ts';
import { judgeBeforeAfter } from '../../src/improve/verdicts/before-after.ts';
import { reachOf } from '../../src/improve/verdicts/reach.ts';
import { sampleAround } from '../../src/improve/verdicts/sample.ts';
import type { MeasureName } from '../../src/rules/rule.ts';
import { DAY_MS } from '../../src/system/time.ts';
import type { Experiment } from './experiment.ts';
import { catalogOf, rowsOf } from './history.ts';
import { fillTables } from './tables.ts';
import { type Conditions, NOW, type SimulatedThread, type Work } from './work.ts';

const skill = 'codex-review';
const DAYS_AFTER = 21;
const REACH = reachOf(
  [{ kind: 'setting', key: `skills.${skill}.effort`, from: 'high', to: 'medium' }],
  settingsSchema.parse({}),
);

interface Scenario {
  measure?: MeasureName;
  base?: Conditions;
  change?: Conditions;
  /** Keeps only histories whose threads before the change would have raised the advice. */
  isBadWindow?: (threads: SimulatedThread[]) => boolean;
}

/** The state on each day after the change, with 50 threads before it and 100 after. */
async function dailyStates(work: Work, database: Database, scenario: Scenario): Promise<string[]> {
  const { measure = 'tokens', base, change, isBadWindow = () => true } = scenario;
  let before: SimulatedThread[];
  do before = work.threads(50, NOW - 10 * DAY_MS, NOW - DAY_MS / 24, { skill, effort: 'high', ...base });
  while (!isBadWindow(before));
  const threads = [
    ...before,
    ...work.threads(100, NOW, NOW + (DAYS_AFTER - 1) * DAY_MS, { skill, ...base, ...change }),
  ];
  await fillTables(database, rowsOf(threads), catalogOf(threads));
  const sample = await sampleAround(database, REACH, NOW, NOW + DAYS_AFTER * DAY_MS);
  return Array.from({ length: DAYS_AFTER }, (_, day) => {
    const after = sample.after.filter(({ endMs }) => endMs <= NOW + (day + 1) * DAY_MS);
    return judgeBeforeAfter(measure, { ...sample, after }).state;
  });
}

const ever = (state: string) => ({ what: `\`${state}\` on any day`, holds: (days: string[]) => days.includes(state) });
const atEnd = (state: string) => ({
  what: `\`${state}\` at the end`,
  holds: (days: string[]) => days.at(-1) === state,
});
const change = (name: string, scenario: Scenario, counts: Experiment<string[]>['counts']) => ({
  name: `Before and after: ${name}`,
  seeds: 500,
  run: (work: Work, database: Database) => dailyStates(work, database, scenario),
  counts,
});

const hasFiveFallbacks = (threads: SimulatedThread[]): boolean =>
  rowsOf(threads).filter(({ outcome }) => outcome === 'fallback').length >= 5;
const failuresRise = { base: { failureRate: 0.03 }, change: { tokenFactor: 0.5, failureRate: 0.25 } };

export const BEFORE_AFTER: Experiment<string[]>[] = [
  change('tokens halved, failures from 3% to 25%', failuresRise, [
    { ...atEnd('worse'), atLeast: 0.9 },
    ever('improved'),
    atEnd('improved'),
  ]),
  change('the same, one turn a thread', { ...failuresRise, base: { failureRate: 0.03, turns: 1 } }, [
    { ...atEnd('worse'), atLeast: 0.9 },
  ]),
  change('tokens halved', { change: { tokenFactor: 0.5 } }, [atEnd('improved')]),
  change('no effect', {}, [ever('improved'), ever('worse')]),
  change('no effect, 20% failures and bad ratings', { base: { failureRate: 0.2, badRatingRate: 0.2 } }, [
    ever('worse'),
  ]),
  change(
    'no effect, applied after 5 fallbacks by bad luck (true rate 2%)',
    { measure: 'fallbacks', base: { failureKinds: ['fallback'] }, isBadWindow: hasFiveFallbacks },
    [ever('improved')],
  ),
];
