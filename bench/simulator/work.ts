// A developer's work over the weeks: delegations as the rows that Tandem's runner would write, and sessions.
import type { RecordedRequest } from '../../src/log/request.ts';
import type { Outcome, Row } from '../../src/log/row.ts';
import { DAY_MS, isoTime, MINUTE_MS, WEEK_MS } from '../../src/system/time.ts';
import type { AgentName } from '../../src/system/vocabulary.ts';
import { type Random, seededRandom } from './random.ts';
import { type Habits, session } from './sessions.ts';

/** On this day the list prices of `CODEX_MODELS.cut` fell to a fifth. */
const PRICE_CUT = Date.parse('2026-07-30');
/** The cut falls in the middle of the two weeks that advice looks at, and on the day after a change. */
export const NOW = PRICE_CUT + WEEK_MS;
export const CHANGED_AT = PRICE_CUT - DAY_MS;

/** Each with a successor that costs about the same at `NOW`. */
export const CODEX_MODELS = {
  steady: { model: 'gpt-5.5', successor: 'gpt-5.6-sol' },
  cut: { model: 'gpt-5.6-luna', successor: 'gpt-5.4-nano' },
};
const CLAUDE_MODEL = 'claude-opus-5';
const HISTORIES_WITH_CUT = 1 / 3;

/** Each skill appears as often as its share of the threads. */
const SKILLS = [
  ...Array(4).fill({ skill: 'codex-review', input: 40_000, output: 2000, sandbox: 'read-only' }),
  ...Array(3).fill({ skill: 'codex-fix', input: 90_000, output: 4000, sandbox: 'workspace-write' }),
  ...Array(2).fill({ skill: 'codex-followup', input: 25_000, output: 1000, sandbox: 'read-only' }),
  { skill: 'changelog', input: 12_000, output: 600, sandbox: 'read-only' },
];
/** A verdict does not count a fallback as a failure. */
export const BREAKDOWNS: Outcome[] = ['timeout', 'session-not-found', 'tool-error'];
const FAILURES: Outcome[] = ['fallback', ...BREAKDOWNS];

/** With the weekly drift, these give a turn the spread of 1.1 that headless turns have in published histories. */
const THREAD_SPREAD = 0.99;
const TURN_SPREAD = 0.3;
/** How much threads differ in the bugs that there are to find. */
const BUG_SPREAD = 0.5;
/**
 * Standard deviations of a week's level, in logarithms. For tokens it is the median of five published histories, which
 * range from 0.03 to 0.67 by an analysis of variance of their threads. For failures it is assumed.
 */
const WEEKLY_SPREAD = { tokens: 0.4, failures: 0.3 };
/** How much of one week's drift the next week keeps. */
const DRIFT_CARRIED = 0.5;
/** The chance of another turn after each one. In those histories 70% of threads have one turn, and none more than five. */
const ANOTHER_TURN = [0.3, 0.5, 0.5, 0.5, 0];
export const TURNS_PER_THREAD = 1.5625;
/** What each turn adds to the input, as a share of the first. */
const INPUT_GROWTH = 0.15;
/** The chance that a turn ends as the one before it did, beyond what the rate explains. */
const OUTCOME_REPEATED = 0.25;

/** What a setting or a fault does to a thread. */
export interface Conditions {
  skill?: string;
  model?: string;
  effort?: string;
  tokenFactor?: number;
  /** How much the threads' sizes differ, in place of the usual. */
  threadSpread?: number;
  failureRate?: number;
  failureKinds?: Outcome[];
  badRatingRate?: number;
  turns?: number;
  inputGrowth?: number;
  /** Of every turn's input. Without it, a thread's first turn has less in the cache, and so costs more. */
  cachedShare?: number;
  /** The mean number of blocking findings. With it, each turn is a review. */
  findings?: number;
  actedRate?: number;
  /** Each turn is a review of the next diff, and so has the same prompt. */
  isReviewLoop?: boolean;
  /** The shares of turns that the user cancels, and that first hit a limit and then go to the fallback. */
  cancelRate?: number;
  fallbackRate?: number;
  /** The share of write turns that are undone. */
  undoneRate?: number;
}

export interface SimulatedThread {
  rows: Row[];
  rating?: 'bad';
}

export type Work = ReturnType<typeof createWork>;

export function createWork(random: Random) {
  const codex = CODEX_MODELS[random.chance(HISTORIES_WITH_CUT) ? 'cut' : 'steady'];
  const weeks = [{ tokens: random.normal(), failures: random.normal() }];
  /** Weeks are counted from an offset, so that their edges fall anywhere in a window. */
  const origin = NOW - (26 + random.uniform()) * WEEK_MS;
  function driftAt(time: number): { tokens: number; failures: number } {
    const index = Math.floor((time - origin) / WEEK_MS);
    const next = (level: number): number => DRIFT_CARRIED * level + Math.sqrt(1 - DRIFT_CARRIED ** 2) * random.normal();
    while (weeks.length <= index)
      weeks.push({ tokens: next(weeks.at(-1).tokens), failures: next(weeks.at(-1).failures) });
    return {
      tokens: Math.exp(WEEKLY_SPREAD.tokens * weeks[index].tokens),
      failures: Math.exp(WEEKLY_SPREAD.failures * weeks[index].failures - WEEKLY_SPREAD.failures ** 2 / 2),
    };
  }

  function qualityOf({ findings, actedRate = 0.6, undoneRate }: Conditions, bugginess: number): Partial<Row> {
    if (undoneRate !== undefined) return { edits: random.chance(undoneRate) ? 'undone' : 'kept' };
    if (findings === undefined) return {};
    const found = random.poisson(findings * bugginess);
    const actedFindings = Array.from({ length: found }).filter(() => random.chance(actedRate)).length;
    return { verdict: found > 0 ? 'fail' : 'pass', blockingFindings: found, followedFindings: found, actedFindings };
  }

  function thread(startMs: number, conditions: Conditions = {}): SimulatedThread {
    const { effort = 'medium', tokenFactor = 1, failureRate = 0.02, badRatingRate = 0.03 } = conditions;
    const kind = SKILLS.find(({ skill }) => skill === conditions.skill) ?? random.pick(SKILLS);
    const drift = driftAt(startMs);
    const size = tokenFactor * drift.tokens * random.logNormal(conditions.threadSpread ?? THREAD_SPREAD);
    const bugginess = random.logNormal(BUG_SPREAD) * Math.exp(-(BUG_SPREAD ** 2) / 2);
    const threadId = random.id();
    const rows: Row[] = [];
    let time = startMs;
    do {
      const previous = rows.at(-1);
      const drawn = random.chance(failureRate * drift.failures)
        ? random.pick(conditions.failureKinds ?? FAILURES)
        : 'ok';
      const ending =
        previous && previous.outcome !== 'user-cancelled' && random.chance(OUTCOME_REPEATED) ? previous.outcome : drawn;
      const outcome = conditions.cancelRate && random.chance(conditions.cancelRate) ? 'user-cancelled' : ending;
      const turnSize = size * random.logNormal(TURN_SPREAD);
      const inputTokens = Math.round(
        kind.input * turnSize * (1 + (conditions.inputGrowth ?? INPUT_GROWTH) * rows.length),
      );
      const outputTokens = Math.round(kind.output * turnSize * random.logNormal(TURN_SPREAD));
      const elapsedMs = Math.round(MINUTE_MS * random.logNormal(0.7));
      const isRetry = previous && random.chance(previous.outcome === 'ok' ? 0.02 : 0.5);
      rows.push({
        ts: isoTime(time + elapsedMs),
        startedAt: isoTime(time),
        observer: 'runner',
        origin: 'tandem',
        agent: 'codex',
        threadId,
        newThread: !previous,
        skill: kind.skill,
        model: conditions.model ?? codex.model,
        modelPinned: false,
        effort,
        sandbox: kind.sandbox,
        usageMode: 'synergy',
        viaAgent: false,
        fingerprint: conditions.isReviewLoop ? 'review' : isRetry ? previous.fingerprint : random.id(),
        elapsedMs,
        outcome,
        ...(outcome === 'ok' && {
          responseChars: Math.round(
            random.chance(0.02) ? 5000 + 7000 * random.uniform() : 200 + 2800 * random.uniform(),
          ),
          filesChanged: kind.sandbox !== 'read-only' && random.chance(0.8) ? 2 : 0,
          inputTokens,
          cachedInputTokens: Math.round(inputTokens * (conditions.cachedShare ?? (previous ? 0.8 : 0.5))),
          outputTokens,
          reasoningTokens: Math.round(outputTokens * (0.2 + 0.4 * random.uniform())),
          ...qualityOf(conditions, bugginess),
        }),
      });
      time += elapsedMs + Math.round(5 * MINUTE_MS * random.logNormal(1.2));
    } while (conditions.turns ? rows.length < conditions.turns : random.chance(ANOTHER_TURN[rows.length - 1]));
    const withFallbacks = rows.flatMap((row) => {
      if (!conditions.fallbackRate || !random.chance(conditions.fallbackRate)) return row;
      const { observer, origin, agent, newThread, skill, startedAt, fingerprint } = row;
      const cutOff = { observer, origin, agent, threadId, newThread, skill, effort, startedAt, fingerprint };
      return [
        { ...cutOff, ts: startedAt, outcome: 'fallback' },
        { ...row, newThread: false, fingerprint: undefined },
      ];
    });
    return { rows: withFallbacks, rating: random.chance(badRatingRate) ? 'bad' : undefined };
  }

  /** In order. */
  const startTimes = (count: number, from: number, to: number): number[] =>
    Array.from({ length: count }, () => Math.round(from + (to - from) * random.uniform())).sort((a, b) => a - b);

  return {
    random,
    codex,
    thread,
    /** With the same `seed`, other habits give the same session as it would have gone under them. */
    session(agent: AgentName, startMs: number, habits?: Partial<Habits>, seed = random.id()): RecordedRequest[] {
      const model = agent === 'codex' ? codex.model : CLAUDE_MODEL;
      return session(seededRandom(seed), agent, startMs, { model, drift: driftAt(startMs).tokens, ...habits });
    },
    startTimes,
    threads: (count: number, from: number, to: number, conditions?: Conditions): SimulatedThread[] =>
      startTimes(count, from, to).map((time) => thread(time, conditions)),
  };
}
