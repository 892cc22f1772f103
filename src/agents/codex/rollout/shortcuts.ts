// Every request writes these two records, and parsing them was most of an import's time. Where a line is laid out
// exactly as Codex writes it, a pattern picks out the fields that we use. Any other line is parsed in full.
import type { RolloutRecord } from './lines.ts';

const COUNT = '(\\d{1,15})';
const START = '^\\{"timestamp":"([^"]*)",(?:"ordinal":(\\d+),)?"type":';
const USAGE = `\\{"input_tokens":${COUNT},"cached_input_tokens":${COUNT},(?:"cache_write_input_tokens":\\d+,)?"output_tokens":${COUNT},"reasoning_output_tokens":${COUNT},"total_tokens":\\d+\\}`;
const FLAT = '\\{[^{}]*\\}';

const SNAPSHOT = new RegExp(
  `${START}"event_msg","payload":\\{"type":"token_count","info":\\{"total_token_usage":${USAGE},"last_token_usage":${USAGE}[^{}]*\\},"rate_limits":(null|\\{[^{}]*(?:${FLAT}[^{}]*)*\\})\\}\\}$`,
);
const RESPONSE = new RegExp(
  `${START}"token_usage_record","payload":\\{"thread_id":"([\\w-]+)",[^{}]*"response_id":"([\\w-]+)",[^{}]*"usage":${USAGE}(?:,"\\w+":${FLAT})*\\}\\}$`,
);
const MAX_BYTES = 4096;

const usageAt = (match: string[], index: number) => ({
  input_tokens: Number(match[index]),
  cached_input_tokens: Number(match[index + 1]),
  output_tokens: Number(match[index + 2]),
  reasoning_output_tokens: Number(match[index + 3]),
});

/** `rate_limits` stays JSON text: only a turn's last is ever needed. */
export function matchRecord(kind: string, line: Buffer): RolloutRecord | undefined {
  const pattern = kind === 'event_msg/token_count' ? SNAPSHOT : kind === 'token_usage_record' ? RESPONSE : undefined;
  const match = line.length < MAX_BYTES && pattern?.exec(line.toString());
  if (!match) return undefined;
  const payload =
    pattern === SNAPSHOT
      ? { info: { total_token_usage: usageAt(match, 3), last_token_usage: usageAt(match, 7) }, rate_limits: match[11] }
      : { thread_id: match[3], response_id: match[4], usage: usageAt(match, 5) };
  return { kind, time: Date.parse(match[1] ?? ''), ordinal: match[2] ? Number(match[2]) : undefined, payload };
}
