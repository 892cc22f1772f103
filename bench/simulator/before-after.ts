import type { Database } from '../../src/analyze/tables/database.ts';
import { settingsSchema } from '../../src/config/settings.ts';
import { beforeAndAfter, judgeBeforeAfter } from '../../src/improve/verdicts/before-after.ts';
import type { MeasureName } from '../../src/rules/rule.ts';
import { count } from '../../src/system/text.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import type { Experiment } from './experiment.ts';
import { catalogOf, measuredTurns, rowsOf } from './history.ts';
import { fillTables } from './tables.ts';
import { BREAKDOWNS, type Conditions, NOW, type SimulatedThread, type Work } from './work.ts';

const skill = 'codex-review';
const DAYS_AFTER = 21;
const CHANGE = { kind: 'setting', key: `skills.${skill}.effort`, from: null, to: 'medium' } as const;

interface Scenario {
  measure?: MeasureName;
  base?: Conditions;
  change?: Conditions;
  /** Keeps only histories whose threads before the change would have raised the advice. */
  isBadWindow?: (threads: SimulatedThread[]) => boolean;
}

/** The state on each day after the change, with 50 threads before it and 100 after. */
function dailyStates(work: Work, scenario: Scenario): string[] {
  const { measure = 'tokens', base, change, isBadWindow = () => true } = scenario;
  let earlier: SimulatedThread[];
  do earlier = work.threads(50, NOW - 10 * DAY_MS, NOW - DAY_MS / 24, { skill, ...base });
  while (!isBadWindow(earlier));
  const before = measuredTurns(earlier);
  const later = measuredTurns(work.threads(100, NOW, NOW + (DAYS_AFTER - 1) * DAY_MS, { skill, ...base, ...change }));
  return Array.from({ length: DAYS_AFTER }, (_, day) => {
    const after = later.filter(({ endMs }) => endMs <= NOW + (day + 1) * DAY_MS);
    return judgeBeforeAfter(measure, { before, after }).state;
  });
}

/** A harmless change, and four days later a model set by hand that triples the cost. It runs the real sampling too. */
async function stateAfterEdit(work: Work, database: Database): Promise<string[]> {
  const editedAt = NOW + 4 * DAY_MS;
  const threads = [
    ...work.threads(50, NOW - 10 * DAY_MS, NOW - DAY_MS / 24, { skill, effort: 'high' }),
    ...work.threads(20, NOW, editedAt, { skill }),
    ...work.threads(80, editedAt, NOW + 20 * DAY_MS, { skill, tokenFactor: 3 }),
  ];
  await fillTables(database, rowsOf(threads), catalogOf(threads));
  const stored = { skills: { [skill]: { effort: 'medium', model: 'dear-model' } } };
  const entry = { ts: isoTime(NOW), decision: 'applied', candidateId: 'simulated', changes: [CHANGE] };
  const { state } = await beforeAndAfter(entry, 'tokens', {
    window: { sql: database.sql, until: NOW + DAYS_AFTER * DAY_MS },
    config: { stored, settings: settingsSchema.parse(stored) },
    ledger: [entry],
    edits: [{ ts: isoTime(editedAt), changes: [{ ...CHANGE, key: `skills.${skill}.model`, to: 'dear-model' }] }],
  });
  return [state];
}

const ever = (state: string) => ({
  what: `\`${state}\` on any day`,
  holds: (days: string[]) => days.includes(state),
});
const atEnd = (state: string) => ({
  what: `\`${state}\` at the end`,
  holds: (days: string[]) => days.at(-1) === state,
});
const change = (name: string, scenario: Scenario, counts: Experiment<string[]>['counts']) => ({
  name: `Before and after: ${name}`,
  seeds: 500,
  run: (work: Work) => dailyStates(work, scenario),
  counts,
});

const hasFiveFallbacks = (threads: SimulatedThread[]): boolean =>
  rowsOf(threads).filter(({ outcome }) => outcome === 'fallback').length >= 5;
const RARELY_WORSE = { ...ever('worse'), atMost: 0.1 };
const failuresRise = {
  base: { failureRate: 0.03, failureKinds: BREAKDOWNS },
  change: { tokenFactor: 0.5, failureRate: 0.25 },
};

export const BEFORE_AFTER: Experiment<string[]>[] = [
  change('tokens halved, failures from 3% to 25%', failuresRise, [
    { ...atEnd('worse'), atLeast: 0.9 },
    ever('improved'),
    atEnd('improved'),
  ]),
  change(
    'the same, one turn a thread',
    { ...failuresRise, base: { failureRate: 0.03, failureKinds: BREAKDOWNS, turns: 1 } },
    [{ ...atEnd('worse'), atLeast: 0.9 }],
  ),
  change('tokens halved', { change: { tokenFactor: 0.5 } }, [atEnd('improved')]),
  change(
    'tokens halved, no findings any more',
    { base: { findings: 0.6 }, change: { tokenFactor: 0.5, findings: 0 } },
    [atEnd('worse'), ever('improved')],
  ),
  change(
    'fallbacks in 30% of turns give way to errors in 20%',
    { base: { fallbackRate: 0.3 }, change: { fallbackRate: 0, failureRate: 0.2, failureKinds: ['tool-error'] } },
    [atEnd('worse')],
  ),
  change('no effect', { base: { findings: 0.6 } }, [ever('improved'), RARELY_WORSE]),
  ...[1, 3, 12, 30, 50].map((turns) =>
    change(`no effect, threads of ${count(turns, 'turn')}`, { base: { turns } }, [RARELY_WORSE]),
  ),
  ...[
    [12, 30],
    [1, 50],
    [50, 1],
  ].map(([from, to]) =>
    change(
      `no effect, threads go from ${from} to ${count(to, 'turn')} of equal cost`,
      { base: { turns: from, inputGrowth: 0, cachedShare: 0.8 }, change: { turns: to } },
      [RARELY_WORSE],
    ),
  ),
  change('no effect, and reviews come in loops', { base: { findings: 0.6 }, change: { isReviewLoop: true } }, [
    RARELY_WORSE,
  ]),
  change('no effect, and the user cancels 20% of turns', { change: { cancelRate: 0.2 } }, [RARELY_WORSE]),
  {
    ...change('no effect, then a model set by hand triples the cost', {}, [{ ...atEnd('worse'), atMost: 0.1 }]),
    seeds: 200,
    run: stateAfterEdit,
  },
  change('no effect, 20% failures and bad ratings', { base: { failureRate: 0.2, badRatingRate: 0.2 } }, [RARELY_WORSE]),
  change(
    'no effect, applied after 5 fallbacks by bad luck (true rate 2%)',
    { measure: 'fallbacks', base: { failureKinds: ['fallback'] }, isBadWindow: hasFiveFallbacks },
    [ever('improved')],
  ),
];
