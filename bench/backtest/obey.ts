// Rewrites one real conversation as if its agent had compacted at a lower limit. It shares no code or figure with the
// product's replay, and draws each compaction's sizes at random, so the product cannot know them.
import type { RecordedRequest } from '../../src/log/request.ts';
import type { Random } from '../simulator/random.ts';

type Range = [least: number, most: number];
const SUMMARY_TOKENS: Range = [1500, 9000];
/** Recent messages and files, which come along with the summary. */
const CARRIED_TOKENS: Range = [0, 18_000];
const REREAD_TOKENS: Range = [2000, 32_000];
const REREAD_REQUESTS: Range = [2, 9];
const REREAD_ERROR_CHANCE = 0.1;
const LARGEST_HEAD = 60_000;

export interface Obeyed {
  requests: RecordedRequest[];
  /** The compactions that the limit caused. */
  compactions: number;
}

/** A real request, with what it added to the context and how much of that context it found cached. */
interface Step {
  real: RecordedRequest;
  growth: number;
  isWarm: boolean;
}

const draw = ([least, most]: Range, random: Random): number => Math.round(least + (most - least) * random.uniform());
const sizeOf = ({ contextTokens, usage }: RecordedRequest): number => contextTokens ?? usage.inputTokens;
export const isSummary = ({ source }: RecordedRequest): boolean => source.role === 'compaction';

function resized(real: RecordedRequest, size: number, cached: number, more = {}): RecordedRequest {
  const { usage } = real;
  const written = real.agent === 'claude' && usage.cacheWriteTokens > 0 ? size - cached : 0;
  return {
    ...real,
    contextTokens: undefined,
    afterCompaction: false,
    usage: {
      ...usage,
      inputTokens: size,
      cachedInputTokens: cached,
      cacheWriteTokens: written,
      cacheWrite1hTokens: usage.cacheWrite1hTokens > 0 ? written : 0,
    },
    ...more,
  };
}

/** Adds the summary's request of each real compaction whose history lacks it, since it was paid for all the same. */
export function withSummaries(conversation: RecordedRequest[], random: Random): RecordedRequest[] {
  return conversation.flatMap((real, place) => {
    const last = conversation[place - 1];
    if (!real.afterCompaction || !last || isSummary(last)) return real;
    const usage = { ...last.usage, outputTokens: draw(SUMMARY_TOKENS, random), reasoningTokens: 0 };
    const summary = { ...last, usage, id: random.id(), source: { ...last.source, role: 'compaction' } };
    return [resized(summary, sizeOf(last), sizeOf(last)), real];
  });
}

/** After each compaction, `redoneShare` of the requests since the one before are made a second time. */
export function obey(conversation: RecordedRequest[], limit: number, redoneShare: number, random: Random): Obeyed {
  const head = Math.min(sizeOf(conversation[0]), LARGEST_HEAD);
  const within = (range: Range): number => draw(range, random);
  const requests: RecordedRequest[] = [];
  let [size, realSize, compactions] = [0, 0, 0];
  let stretch: Step[] = [];

  const insert = (beside: RecordedRequest, newSize: number, cached: number, outputTokens: number, more = {}): void => {
    const usage = { ...beside.usage, outputTokens, reasoningTokens: 0 };
    const blank = { ...beside, usage, id: random.id(), polled: undefined, largeOutputs: [], toolErrors: 0 };
    requests.push(resized(blank, newSize, cached, more));
    size = newSize;
  };

  const compactBefore = ({ real, growth, isWarm }: Step): void => {
    const summary = within(SUMMARY_TOKENS);
    insert(real, size + growth, isWarm ? size : 0, summary, { source: { ...real.source, role: 'compaction' } });
    insert(real, head + summary + within(CARRIED_TOKENS), 0, 150, { afterCompaction: true });
    const [reads, tokens] = [within(REREAD_REQUESTS), within(REREAD_TOKENS)];
    for (let read = 0; read < reads; read++) {
      const toolErrors = Number(random.chance(REREAD_ERROR_CHANCE));
      insert(real, size + Math.round(tokens / reads), size, 150, { toolErrors });
    }
    for (const done of stretch.slice(stretch.length - Math.round(stretch.length * redoneShare)))
      insert(real, size + done.growth, size, done.real.usage.outputTokens, { toolErrors: done.real.toolErrors });
    stretch = [];
    compactions++;
  };

  for (const real of conversation) {
    const { cachedInputTokens } = real.usage;
    // A real compaction from above the limit would have been forestalled. One from below it was the user's own.
    const isForestalled = realSize > limit && size < realSize;
    if (isSummary(real)) {
      if (!isForestalled) requests.push(size === realSize ? real : resized(real, size, size));
      continue;
    }
    const hasShrunk = real.afterCompaction || sizeOf(real) < realSize / 2;
    const growth = hasShrunk ? real.usage.outputTokens : sizeOf(real) - realSize;
    const step = { real, growth, isWarm: hasShrunk || cachedInputTokens >= realSize / 2 };
    const isAsReal = hasShrunk ? !isForestalled : size === realSize && (size === 0 || sizeOf(real) <= limit);
    realSize = sizeOf(real);
    if (isAsReal) {
      requests.push(real);
      size = realSize;
      stretch = hasShrunk || real.startsContext ? [] : [...stretch, step];
      continue;
    }
    const compacts = size + growth > limit;
    if (compacts) compactBefore(step);
    const next = Math.max(head, size + (compacts ? real.usage.outputTokens : growth));
    const uncached = compacts || hasShrunk ? next - size : realSize - cachedInputTokens;
    const cached = step.isWarm || compacts ? next - uncached : cachedInputTokens;
    requests.push(resized(real, next, Math.max(0, Math.min(cached, next))));
    size = next;
    stretch.push(step);
  }
  return { requests: requests.map((request, place) => ({ ...request, seq: place + 1 })), compactions };
}
