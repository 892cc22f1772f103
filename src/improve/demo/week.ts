// A made-up week of work. The same on every run, apart from its dates and ids.
import { randomUUID } from 'node:crypto';
import { probit } from 'simple-statistics';
import type { QuotaReading, Row } from '../../log/row.ts';
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS, SECOND_MS, WEEK_MS } from '../../system/time.ts';
import type { Effort, Sandbox } from '../../system/vocabulary.ts';

type TokenCount = 'inputTokens' | 'cachedInputTokens' | 'outputTokens' | 'reasoningTokens';
export type SampleTurn = Omit<Row, 'observer'> &
  Required<Pick<Row, 'startedAt' | 'threadId' | 'responseChars' | 'quota' | TokenCount>>;

export const SAMPLE_EFFORT = 'high';
export const SAMPLE_TIMEOUT_MS = 10 * MINUTE_MS;

/** Typical figures of a turn. `reasoning` is at high effort. */
interface Work {
  skill: string;
  threadsPerDay: number;
  sandbox: Sandbox;
  filesChanged?: number;
  minutes: number;
  replyChars: number;
  input: number;
  answer: number;
  reasoning: number;
}

const READS = { sandbox: 'read-only' } as const;
const WRITES = { sandbox: 'workspace-write' } as const;
// biome-ignore format: a table
const WORK: Work[] = [
  { skill: 'codex-review', threadsPerDay: 16, ...READS, minutes: 2, replyChars: 1800, input: 40_000, answer: 900, reasoning: 5200 },
  { skill: 'codex-fix', threadsPerDay: 5, ...WRITES, filesChanged: 2, minutes: 4.6, replyChars: 900, input: 90_000, answer: 3500, reasoning: 3000 },
  { skill: 'explain-code', threadsPerDay: 3, ...READS, minutes: 1, replyChars: 9000, input: 25_000, answer: 2400, reasoning: 800 },
  { skill: 'audit-deps', threadsPerDay: 1, ...WRITES, filesChanged: 0, minutes: 1, replyChars: 1200, input: 15_000, answer: 500, reasoning: 400 },
];

const GOLDEN_RATIO = 0.618_033_988_75;

/** A log-normal factor. Multiples of the golden ratio spread evenly, so no seed is needed. */
export const scatter = (index: number): number => Math.exp(0.4 * probit(0.01 + 0.98 * ((index * GOLDEN_RATIO) % 1)));

/** Each window fills evenly, to a peak of its own that stays under the limit. */
function sampleQuota(weekStartMs: number, time: number): QuotaReading[] {
  return [5 * HOUR_MS, WEEK_MS].map((lengthMs) => {
    // The sample ends in the middle of a weekly window, as any day of real use does.
    const origin = weekStartMs - 5 * DAY_MS;
    const index = Math.floor((time - origin) / lengthMs);
    const resetsAt = origin + (index + 1) * lengthMs + MINUTE_MS;
    const peak = lengthMs === WEEK_MS ? 78 : 32 * scatter(index + 1);
    const usedPercent = Math.round(peak * (((time - origin) / lengthMs) % 1));
    return { windowMinutes: lengthMs / MINUTE_MS, usedPercent, resetsAt: isoTime(resetsAt) };
  });
}

function sampleTurn(work: Work, weekStartMs: number, startMs: number, size: number, effort: Effort): SampleTurn {
  const scaled = (typical: number): number => Math.round(typical * size);
  const elapsedMs = Math.min(scaled(work.minutes * MINUTE_MS), SAMPLE_TIMEOUT_MS);
  const reasoningTokens = scaled(effort === SAMPLE_EFFORT ? work.reasoning : work.reasoning / 3);
  const id = randomUUID();
  return {
    startedAt: isoTime(startMs),
    ts: isoTime(startMs + elapsedMs),
    threadId: id,
    turnId: randomUUID(),
    toolUseId: `toolu_${id}`,
    newThread: true,
    skill: work.skill,
    effort,
    sandbox: work.sandbox,
    outcome: elapsedMs === SAMPLE_TIMEOUT_MS ? 'timeout' : 'ok',
    elapsedMs,
    filesChanged: work.filesChanged,
    responseChars: scaled(work.replyChars),
    inputTokens: scaled(work.input),
    cachedInputTokens: scaled(work.input * 0.7),
    outputTokens: scaled(work.answer) + reasoningTokens,
    reasoningTokens,
    quota: sampleQuota(weekStartMs, startMs + elapsedMs),
  };
}

export function sampleDay(weekStartMs: number, day: number, effortOf: (skill: string) => Effort): SampleTurn[] {
  return WORK.flatMap((work, kind) =>
    Array.from({ length: work.threadsPerDay }, (_, thread) => {
      const startMs = weekStartMs + (day + (thread + 0.5) / work.threadsPerDay) * DAY_MS + kind * SECOND_MS;
      const size = scatter(day * work.threadsPerDay + thread + 1);
      return sampleTurn(work, weekStartMs, Math.round(startMs), size, effortOf(work.skill));
    }),
  );
}
