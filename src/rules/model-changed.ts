import { errorFunction } from 'simple-statistics';
import { skillSettings } from '../config/settings.ts';
import { IS_FAILURE } from '../log/row.ts';
import { count, percent } from '../system/text.ts';
import { utcDay } from '../system/time.ts';
import { modelNameSchema } from '../system/vocabulary.ts';
import type { Rule, RuleContext } from './rule.ts';
import { PRIMARY_MODEL, setting } from './shared/fixes.ts';
import { binomialTail } from './shared/tally.ts';

const FLOOR = 8;
const TOKEN_FACTOR = 1.3;
/** The rule makes two tests, one of tokens and one of failures, which share its risk. */
const TESTS = 2;

/** The first turns of one skill's threads on one model. Later turns depend on them, and keep the thread's model. */
interface Group {
  model: string;
  skill: string | null;
  threads: number;
  failures: number;
  foreignTurns: number;
  tokens: number | null;
  /** The number of turns that ended well, and the mean and summed squared deviations of their tokens' logarithm. */
  counted: number;
  mean: number;
  squares: number;
  /** When the first, a tenth, nine tenths and all of the model's threads had begun. */
  times: [first: number, early: number, late: number, last: number];
}

const GROUPS = `
  WITH firsts AS (
    SELECT model, skill, origin, outcome, epoch_ms(ts) AS "at", inputTokens + outputTokens AS tokens,
      CASE WHEN outcome = 'ok' THEN ln(nullif(tokens, 0)) END AS size
    FROM delegations WHERE agent = 'codex' AND model IS NOT NULL AND modelPinned IS NOT TRUE AND newThread IS NOT FALSE
  ), models AS (SELECT model, quantile_disc("at", [0, 0.1, 0.9, 1]) AS times FROM firsts GROUP BY model)
  SELECT model, skill, times, count(*) AS threads, count(*) FILTER (origin <> 'tandem') AS foreignTurns,
    count(*) FILTER (${IS_FAILURE}) AS failures, sum(tokens) AS tokens,
    count(size) AS counted, avg(size) AS mean, var_pop(size) * count(size) AS squares
  FROM firsts JOIN models USING (model) GROUP BY ALL`;

const total = (groups: Group[], field: Exclude<keyof Group, 'model' | 'skill' | 'times'>): number =>
  groups.reduce((sum, group) => sum + (group[field] ?? 0), 0);

/** The groups of the two latest default models. Undefined if they were in use side by side, which is no switch. */
async function lastSwitch({ sql, config }: RuleContext): Promise<[before: Group[], after: Group[]] | undefined> {
  const groups = (await sql<Group>(GROUPS)).filter(({ skill }) => !skillSettings(config.settings, skill).model);
  const [after, before] = [...new Set(groups.toSorted((a, b) => b.times[3] - a.times[3]).map(({ model }) => model))]
    .map((model) => groups.filter((group) => group.model === model))
    .filter((ofModel) => total(ofModel, 'threads') >= FLOOR);
  return before?.[0] && after?.[0] && before[0].times[2] < after[0].times[1] ? [before, after] : undefined;
}

/** Compares each skill with itself, so that a new mix of work is not blamed on the model. */
function tokenFactor(before: Group[], after: Group[], risk: number): number | undefined {
  const pairs = after.flatMap((now) => {
    const then = before.find(({ skill }) => skill === now.skill);
    return then?.counted && now.counted ? [{ then, now, weight: 1 / (1 / then.counted + 1 / now.counted) }] : [];
  });
  const compared = pairs.flatMap(({ then, now }) => [then, now]);
  const freedom = total(compared, 'counted') - compared.length;
  if (freedom < FLOOR) return undefined;
  const weight = pairs.reduce((sum, pair) => sum + pair.weight, 0);
  const shift = pairs.reduce((sum, pair) => sum + pair.weight * (pair.now.mean - pair.then.mean), 0) / weight;
  const t = shift / Math.sqrt(total(compared, 'squares') / freedom / weight);
  // Student's t as a normal deviate, by Wallace's approximation.
  const z = Math.sqrt(freedom * Math.log1p(t ** 2 / freedom)) * (1 - 2 / (8 * freedom + 3));
  const chance = (1 - errorFunction(z / Math.SQRT2)) / 2;
  return Math.exp(shift) >= TOKEN_FACTOR && chance < risk ? Math.exp(shift) : undefined;
}

/** If the model made no difference, failures would fall on each side in proportion to its threads. */
function failsMore(before: Group[], after: Group[], risk: number): boolean {
  const both = [...before, ...after];
  const chance = binomialTail(
    total(after, 'failures'),
    total(both, 'failures'),
    total(after, 'threads') / total(both, 'threads'),
  );
  return chance < risk;
}

export default {
  id: 'model-changed',
  title: "Codex's default model moved, and tokens or failures rose with it",
  manual: {
    fires: `With ${FLOOR} or more threads on each model, first turns take ${TOKEN_FACTOR} times the tokens, or fail more often, which makes the severity high.`,
    fix: 'It pins the earlier model.',
    rejectIf: 'the new answers are worth the tokens, or the old model is being retired',
  },
  severity: 'medium',
  needs: ['models'],
  measure: 'tokens',
  testsRates: true,
  async find(context) {
    const [before = [], after = []] =
      (!context.config.settings.model.codex.primary.id && (await lastSwitch(context))) || [];
    const [old, current] = [before[0], after[0]];
    if (!old || !current || !modelNameSchema.safeParse(old.model).success) return [];
    const factor = tokenFactor(before, after, context.risk / TESTS);
    const fails = failsMore(before, after, context.risk / TESTS);
    if (!factor && !fails) return [];

    const failureRate = (groups: Group[]): string => percent(total(groups, 'failures') / total(groups, 'threads'));
    const effects = [
      factor && `takes ${factor.toFixed(1)} times the tokens`,
      fails && `fails in ${failureRate(after)} of threads, up from ${failureRate(before)}`,
    ];
    const [threadsBefore, turns] = [total(before, 'threads'), total(after, 'threads')];
    const tokens = factor ? total(after, 'tokens') * (1 - 1 / factor) : null;
    return [
      {
        title: `Pin ${old.model}`,
        evidence: `The default became ${current.model} on ${utcDay(current.times[0])}. Since then a first turn ${effects.filter(Boolean).join(' and ')} (${count(threadsBefore, 'thread')} before, ${turns} after).`,
        sample: { size: threadsBefore + turns, unit: 'thread' },
        toll: { turns, foreignTurns: total(after, 'foreignTurns'), tokens },
        ...(fails && { severity: 'high', measure: 'failures' }),
        fix: { changes: [setting(context.config, PRIMARY_MODEL, old.model)] },
      },
    ];
  },
} satisfies Rule;
