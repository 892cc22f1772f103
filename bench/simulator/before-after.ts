import { settingsSchema } from '../../src/config/settings.ts';
import { beforeAndAfter, judgeBeforeAfter } from '../../src/improve/verdicts/before-after.ts';
import type { SampledTurn } from '../../src/improve/verdicts/sample.ts';
import type { Verdict } from '../../src/improve/verdicts/verdict.ts';
import type { MeasureName } from '../../src/rules/rule.ts';
import { count } from '../../src/system/text.ts';
import { DAY_MS, HOUR_MS, isoTime } from '../../src/system/time.ts';
import type { Count, Experiment } from './experiment.ts';
import { catalogOf, costOf, rowsOf, withHistory } from './history.ts';
import { BREAKDOWNS, CHANGED_AT, CODEX_MODELS, type Conditions, type SimulatedThread, type Work } from './work.ts';

const skill = 'codex-review';
const DAYS_AFTER = 21;
const SAMPLED = `threadId agent model outcome fingerprint inputTokens cachedInputTokens outputTokens sandbox verdict
  blockingFindings followedFindings actedFindings edits`.split(/\s+/);
const CHANGE = { kind: 'setting', key: `skills.${skill}.effort`, from: null, to: 'medium' } as const;

interface Scenario {
  measure?: MeasureName;
  base?: Conditions;
  change?: Conditions;
  /** Keeps only histories whose threads before the change would have raised the advice. */
  isBadWindow?: (threads: SimulatedThread[]) => boolean;
}

const threadsBefore = (work: Work, conditions: Conditions): SimulatedThread[] =>
  work.threads(50, CHANGED_AT - 10 * DAY_MS, CHANGED_AT - HOUR_MS, { skill, ...conditions });

/** The turns as a sample has them, in the order in which they ended. All have the same keys, which makes reading them quick. */
function sampled(threads: SimulatedThread[]): SampledTurn[] {
  const turns = threads.flatMap(({ rows, rating }) =>
    rows.map((row) => ({
      ...Object.fromEntries(SAMPLED.map((name) => [name, row[name] ?? null])),
      startMs: Date.parse(row.startedAt),
      endMs: Date.parse(row.ts),
      costUsd: costOf([row]),
      isRatedBad: rating === 'bad',
    })),
  );
  return turns.sort((a, b) => a.endMs - b.endMs);
}

/** The state on each day after the change, with 50 threads before it and 100 after. It needs no database. */
function dailyStates(work: Work, scenario: Scenario): string[] {
  const { measure = 'tokens', base, change, isBadWindow = () => true } = scenario;
  let earlier: SimulatedThread[];
  do earlier = threadsBefore(work, base);
  while (!isBadWindow(earlier));
  const before = sampled(earlier);
  const later = sampled(
    work.threads(100, CHANGED_AT, CHANGED_AT + (DAYS_AFTER - 1) * DAY_MS, { skill, ...base, ...change }),
  );
  return Array.from({ length: DAYS_AFTER }, (_, day) => {
    const after = later.filter(({ endMs }) => endMs <= CHANGED_AT + (day + 1) * DAY_MS);
    return judgeBeforeAfter(measure, { before, after }).state;
  });
}

/** The verdict on a change of effort, through the product's own tables, prices and sampling. */
function verdictInTables(threads: SimulatedThread[], edit?: { at: number; model: string }): Promise<Verdict> {
  const stored = { skills: { [skill]: { effort: 'medium', ...(edit && { model: edit.model }) } } };
  const entry = { ts: isoTime(CHANGED_AT), decision: 'applied', candidateId: 'simulated', changes: [CHANGE] };
  const edits = edit
    ? [{ ts: isoTime(edit.at), changes: [{ ...CHANGE, key: `skills.${skill}.model`, to: edit.model }] }]
    : [];
  const config = { stored, settings: settingsSchema.parse(stored) };
  const history = { threads, catalog: catalogOf(threads), requests: [] };
  return withHistory(history, { until: CHANGED_AT + DAYS_AFTER * DAY_MS, days: 40 }, (window) =>
    beforeAndAfter(entry, 'tokens', { window, config, ledger: [entry], edits }),
  );
}

function afterEdit(work: Work): Promise<Verdict> {
  const edit = { at: CHANGED_AT + 4 * DAY_MS, model: work.codex.successor };
  const threads = [
    ...threadsBefore(work, { effort: 'high' }),
    ...work.threads(20, CHANGED_AT, edit.at, { skill }),
    ...work.threads(80, edit.at, CHANGED_AT + 20 * DAY_MS, { skill, model: edit.model, tokenFactor: 3 }),
  ];
  return verdictInTables(threads, edit);
}

function afterPriceCut(work: Work): Promise<Verdict> {
  const { model } = CODEX_MODELS.cut;
  const later = work.threads(100, CHANGED_AT, CHANGED_AT + 20 * DAY_MS, { skill, model });
  return verdictInTables([...threadsBefore(work, { model, effort: 'high' }), ...later]);
}

const ever = (state: string) => ({
  what: `\`${state}\` on any day`,
  holds: (days: string[]) => days.includes(state),
});
const atEnd = (state: string) => ({
  what: `\`${state}\` at the end`,
  holds: (days: string[]) => days.at(-1) === state,
});
const change = (name: string, scenario: Scenario, counts: Count<string[]>[], seeds = 100) => ({
  name: `Before and after: ${name}`,
  seeds,
  run: (work: Work) => dailyStates(work, scenario),
  counts,
});

const hasFiveFallbacks = (threads: SimulatedThread[]): boolean =>
  rowsOf(threads).filter(({ outcome }) => outcome === 'fallback').length >= 5;
const RARELY_IMPROVED = { ...ever('improved'), atMost: 0.05 };
const RARELY_WORSE = { ...ever('worse'), atMost: 0.1 };
const failuresRise = {
  base: { failureRate: 0.03, failureKinds: BREAKDOWNS },
  change: { tokenFactor: 0.5, failureRate: 0.25 },
};

export const BEFORE_AFTER: Experiment[] = [
  change(
    'tokens halved, failures from 3% to 25%',
    failuresRise,
    [{ ...atEnd('worse'), atLeast: 0.9 }, ever('improved'), atEnd('improved')],
    500,
  ),
  change(
    'the same, one turn a thread',
    { ...failuresRise, base: { failureRate: 0.03, failureKinds: BREAKDOWNS, turns: 1 } },
    [{ ...atEnd('worse'), atLeast: 0.9 }],
    500,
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
  change('tokens cut to a quarter', { change: { tokenFactor: 0.25 } }, [atEnd('improved')]),
  change('tokens tripled', { change: { tokenFactor: 3 } }, [atEnd('worse')]),
  change('no effect', { base: { findings: 0.6 } }, [RARELY_IMPROVED, RARELY_WORSE], 300),
  // With so little else to blur it, drift is easiest to take for an effect.
  change('no effect, threads all alike', { base: { threadSpread: 0 } }, [RARELY_IMPROVED, RARELY_WORSE], 300),
  ...[1, 3, 12, 30, 50].map((turns) =>
    change(`no effect, threads of ${count(turns, 'turn')}`, { base: { turns } }, [RARELY_WORSE], turns < 12 ? 100 : 20),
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
      20,
    ),
  ),
  change('no effect, and reviews come in loops', { base: { findings: 0.6 }, change: { isReviewLoop: true } }, [
    RARELY_WORSE,
  ]),
  change('no effect, and the user cancels 20% of turns', { change: { cancelRate: 0.2 } }, [RARELY_WORSE]),
  {
    name: 'Before and after: no effect, then a model set by hand triples the cost',
    seeds: 20,
    run: afterEdit,
    counts: [{ what: '`worse` at the end', holds: ({ state }: Verdict) => state === 'worse', atMost: 0.1 }],
  },
  {
    name: 'Before and after: no effect, and list prices fall to a fifth',
    seeds: 20,
    run: afterPriceCut,
    // Drift alone hardly ever goes so far.
    counts: [
      {
        what: 'cost seems two thirds lower',
        holds: ({ comparisons }: Verdict) => comparisons[0].change < -2 / 3,
        atMost: 0.05,
      },
    ],
  },
  change('no effect, 20% failures and bad ratings', { base: { failureRate: 0.2, badRatingRate: 0.2 } }, [RARELY_WORSE]),
  change(
    'no effect, applied after 5 fallbacks by bad luck (true rate 2%)',
    { measure: 'fallbacks', base: { failureKinds: ['fallback'] }, isBadWindow: hasFiveFallbacks },
    [RARELY_IMPROVED],
    300,
  ),
  change(
    'fallbacks from 20% to 2%',
    { measure: 'fallbacks', base: { failureKinds: ['fallback'], failureRate: 0.2 }, change: { failureRate: 0.02 } },
    [atEnd('improved')],
  ),
];
