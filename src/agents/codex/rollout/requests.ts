// The two records that Codex writes for every request to the model.
import type { Tokens } from '../../../log/row.ts';
import { asText, fieldsOf, isObject } from './fields.ts';
import type { Limits } from './limits.ts';
import { isRecordTime, RESPONSE, type RolloutRecord, SNAPSHOT, type Stamp } from './lines.ts';

/** A `token_count` event: the thread's running total, the latest request, and the quota. */
export interface Snapshot extends Stamp {
  total?: Tokens;
  last?: Tokens;
  limits?: Limits;
}

/** A `token_usage_record`, which newer files have as well. It is exact, and covers compactions too. */
export interface Response extends Stamp {
  threadId?: string;
  responseId?: string;
  tokens?: Tokens;
}

const asCount = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(value as number, 0) : 0);

function toTokens(usage: unknown): Tokens | undefined {
  if (!isObject(usage)) return undefined;
  return {
    inputTokens: asCount(usage.input_tokens),
    cachedInputTokens: asCount(usage.cached_input_tokens),
    outputTokens: asCount(usage.output_tokens),
    reasoningTokens: asCount(usage.reasoning_output_tokens),
  };
}

export function toSnapshot({ time, ordinal, payload }: RolloutRecord): Snapshot {
  const info = fieldsOf(payload.info);
  const { limit_id, primary, secondary } = fieldsOf(payload.rate_limits);
  const json = JSON.stringify({ primary, secondary });
  const limits = primary || secondary ? { limitId: asText(limit_id), json, time } : undefined;
  return { time, ordinal, total: toTokens(info.total_token_usage), last: toTokens(info.last_token_usage), limits };
}

export function toResponse({ time, ordinal, payload }: RolloutRecord): Response {
  const { thread_id, response_id, usage } = payload;
  return { time, ordinal, threadId: asText(thread_id), responseId: asText(response_id), tokens: toTokens(usage) };
}

// Parsing these two was half of an import's time. Where a line is laid out exactly as Codex writes it, a pattern gives
// the same result. Any other line is left to the parser.

const COUNT = '(\\d{1,15})';
const START = '^\\{"timestamp":"([^"]*)",(?:"ordinal":(\\d+),)?';
const USAGE = `\\{"input_tokens":${COUNT},"cached_input_tokens":${COUNT},(?:"cache_write_input_tokens":\\d+,)?"output_tokens":${COUNT},"reasoning_output_tokens":${COUNT},"total_tokens":\\d+\\}`;
const FLAT = '\\{[^{}]*\\}';
const LIMITS = `\\{(?:"limit_id":"([\\w.-]+)",(?:"limit_name":(?:null|"[^"]*"),)?)?"primary":\\{[^{}]*\\}[^{}]*(?:${FLAT}[^{}]*)*\\}`;

const SNAPSHOT_LINE = new RegExp(
  `${START}[^{]*\\{[^{]*"info":\\{"total_token_usage":${USAGE},"last_token_usage":${USAGE}[^{}]*\\},"rate_limits":(?:null|(${LIMITS}))\\}\\}$`,
);
const RESPONSE_LINE = new RegExp(
  `${START}[^{]*\\{"thread_id":"([\\w-]+)",[^{}]*?"response_id":"([\\w-]+)",[^{}]*?"usage":${USAGE}(?:,"\\w+":${FLAT})*\\}\\}$`,
);
const MAX_BYTES = 4096;

const tokensAt = (match: string[], index: number): Tokens => ({
  inputTokens: Number(match[index]),
  cachedInputTokens: Number(match[index + 1]),
  outputTokens: Number(match[index + 2]),
  reasoningTokens: Number(match[index + 3]),
});

export interface RequestReader {
  snapshot: (snapshot: Snapshot) => void;
  response: (response: Response) => void;
}

/** Returns false for a line that is neither record, or that needs the parser. */
export function matchRequest(kind: string, data: Buffer, start: number, end: number, reader: RequestReader): boolean {
  const isSnapshot = kind === SNAPSHOT;
  if (end - start > MAX_BYTES || !(isSnapshot || kind === RESPONSE)) return false;
  const match = (isSnapshot ? SNAPSHOT_LINE : RESPONSE_LINE).exec(data.toString('latin1', start, end));
  const time = Date.parse(match?.[1] ?? '');
  if (!match || !isRecordTime(time)) return false;
  const ordinal = match[2] ? Number(match[2]) : undefined;
  if (isSnapshot) {
    const limits = match[11] ? { limitId: match[12], json: match[11], time } : undefined;
    reader.snapshot({ time, ordinal, total: tokensAt(match, 3), last: tokensAt(match, 7), limits });
  } else reader.response({ time, ordinal, threadId: match[3], responseId: match[4], tokens: tokensAt(match, 5) });
  return true;
}

const NO_TOKENS: Tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, reasoningTokens: 0 };

const isSame = (a: Tokens, b: Tokens): boolean => a.inputTokens === b.inputTokens && a.outputTokens === b.outputTokens;

export const isEmpty = (tokens: Tokens): boolean => isSame(tokens, NO_TOKENS);

/** The tokens spent since the total was `before`. Codex repeats snapshots, and restarts the total on an overflow. */
export function spentSince(before: Tokens | undefined, { total, last }: Snapshot): Tokens | undefined {
  if (!total || !before) return last ?? total;
  if (isSame(total, before)) return undefined;
  const fell = total.inputTokens < before.inputTokens || total.outputTokens < before.outputTokens;
  if (fell || (last && isSame(total, last))) return last ?? total;
  return {
    inputTokens: total.inputTokens - before.inputTokens,
    cachedInputTokens: Math.max(total.cachedInputTokens - before.cachedInputTokens, 0),
    outputTokens: total.outputTokens - before.outputTokens,
    reasoningTokens: Math.max(total.reasoningTokens - before.reasoningTokens, 0),
  };
}
