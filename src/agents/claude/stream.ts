// Reads `claude -p --output-format=stream-json`.

import * as z from 'zod/mini';
import type { Tokens } from '../../log/row.ts';
import { addTokens } from '../../log/row.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import type { AgentEvent, TurnFacts } from '../agent.ts';
import { hasLogin } from './account.ts';
import type { ErrorCodes } from './failure.ts';
import { classifyError, errorParamsSchema } from './failure.ts';
import { messageReader, messageSchema, usageSchema } from './messages.ts';
import type { RateLimit } from './quota.ts';
import { keepQuota, rateLimitSchema, readingsIn } from './quota.ts';

const text = lenient(z.string());
const amount = z.catch(z.number(), 0);

const modelUsageSchema = z.object({
  inputTokens: amount,
  cacheCreationInputTokens: amount,
  cacheReadInputTokens: amount,
  outputTokens: amount,
  thinkingTokens: amount,
  costUSD: amount,
  contextWindow: amount,
});

const lineSchema = z.object({
  type: z.string(),
  subtype: text,
  session_id: text,
  parent_tool_use_id: text,
  message: lenient(messageSchema),
  content: text,
  compact_error: text,
  apiKeySource: text,
  error: text,
  api_error_status: lenient(z.number()),
  api_error_params: lenient(errorParamsSchema),
  rate_limit_info: lenient(rateLimitSchema),
  is_error: lenient(z.boolean()),
  result: text,
  errors: lenient(z.array(z.string())),
  usage: lenient(usageSchema),
  model_usage_since_last_result: lenient(z.record(z.string(), modelUsageSchema)),
  permission_denials: lenient(z.array(z.object({ tool_name: z.string() }))),
});
type Line = z.infer<typeof lineSchema>;

/** `total_cost_usd` and `modelUsage` are the session's running totals, and `usage` leaves out subagents. */
function withSpending(facts: TurnFacts, { model_usage_since_last_result: byModel, usage }: Line): TurnFacts {
  if (!byModel) return { ...facts, tokens: usage ? addTokens(facts.tokens, usage) : facts.tokens };
  let { tokens, costUsd = 0 } = facts;
  for (const used of Object.values(byModel)) {
    const more: Tokens = {
      inputTokens: used.inputTokens + used.cacheCreationInputTokens + used.cacheReadInputTokens,
      cachedInputTokens: used.cacheReadInputTokens,
      outputTokens: used.outputTokens,
      reasoningTokens: used.thinkingTokens,
    };
    tokens = addTokens(tokens, more);
    costUsd += used.costUSD;
  }
  return { ...facts, tokens, costUsd: Number(costUsd.toFixed(8)) };
}

function denialWarnings({ permission_denials: denials = [] }: Line): string[] {
  const tools = [...new Set(denials.map(({ tool_name }) => tool_name))];
  return tools.length > 0 ? [`Claude Code was denied calls to: ${tools.join(', ')}.`] : [];
}

function billingWarnings({ apiKeySource: source }: Line): string[] {
  if ((source !== 'ANTHROPIC_API_KEY' && source !== 'apiKeyHelper') || !hasLogin()) return [];
  return [
    `This turn is billed to the API key from ${source}, not to your Claude login. Remove the key to use the login.`,
  ];
}

/** `warnings` go with the turn's end. */
export function streamReader(warnings: string[] = []): (line: string) => AgentEvent[] {
  const readMessage = messageReader();
  let facts: TurnFacts = {};
  let threadId: string | undefined;
  /** A compaction that fails still ends in a result without `is_error`. */
  let compactError: string | undefined;
  let codes: ErrorCodes = {};
  let rateLimit: RateLimit | undefined;

  const readSystem = (line: Line): AgentEvent[] => {
    compactError ??= line.compact_error;
    warnings = [...new Set([...warnings, ...billingWarnings(line)])];
    if (line.subtype === 'api_retry') return [{ type: 'notice', text: 'Claude Code is retrying a request.' }];
    if (line.subtype === 'model_fallback' && line.content) return [{ type: 'notice', text: line.content }];
    // A compaction reports its status first, and `init` only when it is over.
    const namesThread = line.subtype === 'init' || line.subtype === 'status';
    if (!namesThread || !line.session_id || line.session_id === threadId) return [{ type: 'working' }];
    threadId = line.session_id;
    return [{ type: 'thread', threadId }];
  };

  const readResult = (line: Line): AgentEvent => {
    facts = withSpending(facts, line);
    // An API error comes with the subtype "success".
    if (!line.is_error && !compactError) {
      // Smaller models do side work.
      const windows = Object.values(line.model_usage_since_last_result ?? {}).map((used) => used.contextWindow);
      const contextWindow = Math.max(0, ...windows) || undefined;
      return { type: 'ended', facts, warnings: [...warnings, ...denialWarnings(line)], contextWindow };
    }
    const message = compactError || line.errors?.join('\n') || line.result || line.subtype || '';
    const failure = classifyError(message, { rate_limit_info: rateLimit, ...codes });
    return { type: 'ended', failure: { ...failure, message }, facts, warnings };
  };

  const readRateLimit = (info: RateLimit): void => {
    const quota = readingsIn(info);
    rateLimit = info;
    if (quota.length > 0) facts = { ...facts, quota };
    keepQuota(quota, Date.now());
  };

  return (text) => {
    const line = parseJsonAs(lineSchema, text);
    if (!line) return [];
    if (line.type === 'system') return readSystem(line);
    if (line.type === 'result') return [readResult(line)];
    if (line.rate_limit_info) readRateLimit(line.rate_limit_info);
    if (line.type === 'assistant' && !line.parent_tool_use_id)
      codes = { code: line.error, status: line.api_error_status, ...line.api_error_params };
    // This heartbeat comes whether or not the tool gets anywhere.
    if (line.type === 'tool_progress') return [];
    const events = line.message && !line.parent_tool_use_id ? readMessage(line.type, line.message) : [];
    return events.length > 0 ? events : [{ type: 'working' }];
  };
}
