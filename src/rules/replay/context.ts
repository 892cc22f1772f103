// Replays one conversation. Each request keeps its real growth, output, cache misses and prices, unless a fix changes them.
import { isCacheCold } from '../../log/request.ts';
import {
  BARE_START,
  BYTES_PER_TOKEN,
  CALL_TOKENS,
  CUTS_PER_FOLLOW_UP,
  type Fixes,
  LONG_CACHE_MS,
  LONGEST_WAIT_MS,
  REREAD_TOKENS,
  restartTokens,
  SHORT_CACHE_MS,
  SUMMARY_TOKENS,
} from './fixes.ts';
import { droppedPolls, POLL } from './polls.ts';
import type { RecordedContext, Recording, TokenPrices } from './recording.ts';

/** What one conversation comes to. */
export interface ContextBill {
  usd: number;
  tokens: number;
  /** The requests at which a fix stepped in. */
  changed: number;
}

/** A context that falls below this share of its size has been compacted or cleared, whether or not the history says so. */
const CLEARED_SHARE = 0.6;

/** What the cap takes from the outputs that entered the context with this request, and how many it cuts. */
function cutOutputs({ columns, largeOutputs }: Recording, at: number, cap: number): { tokens: number; cuts: number } {
  const cut = { tokens: 0, cuts: 0 };
  const end = columns.firstLargeOutput[at + 1] ?? 0;
  for (let output = columns.firstLargeOutput[at] ?? end; output < end; output++) {
    const excess = (largeOutputs[output] ?? 0) / BYTES_PER_TOKEN - cap;
    if (excess <= 0) continue;
    cut.tokens += excess - Math.min(excess, cap) / CUTS_PER_FOLLOW_UP;
    cut.cuts++;
  }
  return cut;
}

/** The tokens that the fixes take out of a context before its first request. */
function trimmedStart(
  recording: Recording,
  { role, isFresh }: RecordedContext,
  fixes: Required<Fixes>,
  size: number,
): number {
  if (role === 'forked-subagent' && fixes.briefsSubagents) return Math.max(0, size - restartTokens(recording));
  if (role !== 'main' || !isFresh) return 0;
  return Math.max(0, Math.min(fixes.startsSmallerBy, size - BARE_START[recording.agent]));
}

/** Also adds each request's cost to `usdByPeriod`, which cuts the recording's time into equal parts. */
export function replayContext(
  recording: Recording,
  context: RecordedContext,
  fixes: Required<Fixes>,
  usdByPeriod: Float64Array,
): ContextBill {
  const { agent, columns, prices, from, to } = recording;
  const { asksUser, waitsLong, keepsModel, compactsBeforeBreaks, usesStandardTier } = fixes;
  const periodMs = (to - from + 1) / usdByPeriod.length;
  const bill = { usd: 0, tokens: 0, changed: 0 };
  const { role, requests } = context;
  const isMain = role === 'main';
  const isReviewer = role === 'approval-review';
  const firstSize = columns.input[requests[0] ?? 0] ?? 0;
  const trimmed = trimmedStart(recording, context, fixes, firstSize);
  const restart = restartTokens(recording) - (isMain ? trimmed : 0);
  /** The instructions at the head of every request. No compaction removes them, so their cache hits stay. */
  const head = Math.min(firstSize - trimmed, restart - REREAD_TOKENS);
  // The user's settings are not known to reach the reviewer of approvals.
  const compactAt = isReviewer ? Infinity : fixes.compactAt;
  const outputCap = isReviewer ? Infinity : fixes.outputCap;
  const cachesForAnHour = isMain && fixes.cachesForAnHour;

  /** How much smaller the replayed context is than the real one. */
  let absent = trimmed;
  /** What entered the context during polls that were dropped. The next request pays for it. */
  let unpaid = 0;
  let waitBegan = -Infinity;
  const dropped = droppedPolls(columns, requests, fixes);
  /** How long the cache really lasted. Claude Code's history says so with each write. */
  let realCacheMs = agent === 'claude' ? SHORT_CACHE_MS : LONG_CACHE_MS;
  let lastSize = 0;
  let lastTime = 0;
  let lastModel: string | null = null;

  for (let place = 0; place < requests.length; place++) {
    const at = requests[place] ?? 0;
    const time = columns.time[at] ?? 0;
    if (isReviewer && asksUser) {
      bill.changed++;
      continue;
    }
    const price = prices[columns.price[at] ?? 0] as TokenPrices;
    const realSize = columns.input[at] ?? 0;
    const realCached = columns.cached[at] ?? 0;
    const realFresh = realSize - realCached;
    const written = columns.written[at] ?? 0;
    const written1h = cachesForAnHour ? written : (columns.written1h[at] ?? 0);
    const output = columns.output[at] ?? 0;
    const freshCost =
      (realFresh - written) * price.input + (written - written1h) * price.cacheWrite + written1h * price.cacheWrite1h;
    const freshPrice = realFresh > 0 ? freshCost / realFresh : price.input;

    const isFirst = place === 0;
    const growth = Math.max(0, realSize - lastSize);
    const idleMs = time - lastTime;
    const isCleared = !isFirst && (columns.isAfterCompaction[at] === 1 || realSize < lastSize * CLEARED_SHARE);
    const isCold = !isFirst && !isCleared && isCacheCold(realCached, lastSize);
    const isNewModel = price.model !== lastModel;
    // What the agent really removed includes what the replay had removed already.
    if (isCleared) absent = Math.max(isMain ? trimmed : 0, absent - Math.max(0, lastSize - realSize));
    lastSize = realSize;
    lastTime = time;
    lastModel = price.model;

    let isChanged = isFirst && trimmed > 0;
    let cutTokens = 0;
    let followUps = 0;
    if (outputCap < Infinity && !isFirst && !isCleared) {
      const { tokens, cuts } = cutOutputs(recording, at, outputCap);
      cutTokens = Math.min(tokens, growth, realFresh);
      followUps = cuts / CUTS_PER_FOLLOW_UP;
      isChanged ||= cuts > 0;
    }
    absent = Math.min(absent + cutTokens, realSize - Math.min(realSize, head));
    let size = realSize - absent;

    if (columns.poll[at] === POLL.none) waitBegan = -Infinity;
    else {
      const answeredAt = columns.time[requests[place + 1] ?? at] ?? time;
      if (dropped.has(place) || (waitsLong && answeredAt - waitBegan <= LONGEST_WAIT_MS)) {
        unpaid += Math.min(growth, realFresh) - cutTokens;
        bill.changed++;
        continue;
      }
      waitBegan = time;
    }

    let fresh = Math.min(realFresh - cutTokens + unpaid, size - Math.min(realCached, head, size));
    // A brief shares no cache with the conversation that it replaces.
    if (isFirst && trimmed > 0) fresh = isMain ? (realFresh * size) / realSize : size;
    const cacheMs = cachesForAnHour ? LONG_CACHE_MS : realCacheMs;
    const isSpared = idleMs <= cacheMs && (isNewModel ? keepsModel : idleMs > realCacheMs);
    if (isMain && isCold && isSpared) {
      fresh = Math.min(fresh, growth - cutTokens + unpaid);
      isChanged = true;
    }
    unpaid = 0;

    let usd = followUps * (size * price.cachedInput + CALL_TOKENS * price.output);
    let tokens = followUps * (size + CALL_TOKENS);
    const isOverLimit = !isFirst && size > compactAt && size > restart;
    const isAfterBreak = isMain && isCold && idleMs > cacheMs;
    const compactsEarly = compactsBeforeBreaks && isAfterBreak && fresh > 2 * restart;
    if (isOverLimit || compactsEarly) {
      // A summary that is written before the break still finds the cache warm.
      const missed = compactsEarly ? 0 : fresh;
      usd += missed * freshPrice + (size - missed) * price.cachedInput + SUMMARY_TOKENS[agent] * price.output;
      tokens += size + SUMMARY_TOKENS[agent];
      size = fresh = restart;
      // Only a limit is credited with the smaller context afterwards, so that a break is not blamed for a late compaction.
      if (isOverLimit) absent = realSize - restart;
      isChanged = true;
    }
    usd += fresh * freshPrice + (size - fresh) * price.cachedInput + output * price.output;
    if (written > 0 && agent === 'claude') realCacheMs = columns.written1h[at] ? LONG_CACHE_MS : SHORT_CACHE_MS;

    const premium = usesStandardTier ? price.premium : 1;
    const period = Math.floor((time - from) / periodMs);
    usdByPeriod[period] = (usdByPeriod[period] ?? 0) + usd / premium;
    bill.usd += usd / premium;
    bill.tokens += tokens + size + output;
    if (isChanged || premium > 1) bill.changed++;
  }
  return bill;
}
