// Runs a turn with `claude -p --output-format=stream-json`, and reads that stream.

import * as z from 'zod/mini';
import { addTokens, type QuotaReading, sumTokens } from '../../log/row.ts';
import type { Invocation } from '../../system/process-group.ts';
import { oneLine, truncate } from '../../system/text.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import type { AgentEvent, Launch, ModelChoice, Transport, TurnFacts } from '../agent.ts';
import { asCount, fieldsOf } from '../fields.ts';
import { CLAUDE, crashOf, eventsOf, onAbort, startProgram } from '../program.ts';
import { sumOf, usageOf } from '../statement.ts';
import { hasLogin, withoutUnapprovedKey } from './account.ts';
import { classifyError, type ErrorCodes, errorParamsSchema, type RateLimit, rateLimitSchema } from './failure.ts';
import { messageReader, tokensIn } from './messages.ts';
import { confinement, isolatedSettings, layered, type Rights } from './permissions.ts';
import { asExcludes } from './project-files.ts';
import { keepQuota, toReadings } from './quota.ts';
import { toCharge } from './transcript/statements.ts';

const text = lenient(z.string());

const lineSchema = z.object({
  type: z.string(),
  subtype: text,
  session_id: text,
  parent_tool_use_id: text,
  message: z.optional(z.unknown()),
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
  usage: z.optional(z.unknown()),
  model_usage_since_last_result: lenient(z.record(z.string(), z.unknown())),
  permission_denials: lenient(z.array(z.object({ tool_name: z.string() }))),
});
type Line = z.infer<typeof lineSchema>;

/** `total_cost_usd` and `modelUsage` are the session's running totals, and `usage` leaves out subagents. */
function withSpending(facts: TurnFacts, line: Line): TurnFacts {
  const [byModel, usage] = [line.model_usage_since_last_result, tokensIn(line)];
  if (!byModel) return { ...facts, tokens: usage ? addTokens(facts.tokens, usage) : facts.tokens };
  const charges = Object.values(byModel).map(fieldsOf).map(toCharge);
  const tokens = sumTokens([facts.tokens ?? [], charges.map(usageOf)].flat());
  return { ...facts, tokens, costUsd: Number(((facts.costUsd ?? 0) + sumOf(charges).costUsd).toFixed(8)) };
}

function readingsIn(info: RateLimit): QuotaReading[] {
  return toReadings((name) => {
    const { utilization, resetsAt } = info.unifiedWindows?.[name] ?? (info.rateLimitType === name ? info : {});
    return { usedPercent: utilization && utilization * 100, resetsAt };
  });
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
      const windows = Object.values(line.model_usage_since_last_result ?? {}).map((used) =>
        asCount(fieldsOf(used).contextWindow),
      );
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
    const events = line.message && !line.parent_tool_use_id ? readMessage(line.type, fieldsOf(line.message)) : [];
    return events.length > 0 ? events : [{ type: 'working' }];
  };
}

export type SessionLaunch = Rights & ModelChoice & { threadId?: string };

export interface SessionOptions {
  args: string[];
  env?: Record<string, string>;
  warnings: string[];
}

/** What a headless turn and an interactive session have in common. A resumed session needs all of it again. */
export function sessionOptions(
  session: SessionLaunch,
  settings: { hooks?: object; statusLine?: object } = {},
): SessionOptions {
  const { threadId, model, effort, isolation, cwd, sandbox } = session;
  const { args, hooks, env, leftOut = [], deny = [] } = confinement(session);
  const allSettings = {
    ...settings,
    disableAllHooks: false,
    hooks: { ...settings.hooks, ...hooks },
    claudeMdExcludes: asExcludes(leftOut),
    permissions: { deny },
  };
  const under = isolation && isolatedSettings(isolation, cwd, sandbox === 'read-only');
  const names = truncate(oneLine(leftOut.join(', ')), 500);
  return {
    env,
    warnings: names ? [`Instructions from outside the workspace were not loaded: ${names}.`] : [],
    args: [
      ...args,
      `--settings=${JSON.stringify(layered(under, allSettings))}`,
      ...(isolation?.instruction ? [`--append-system-prompt=${isolation.instruction}`] : []),
      ...(model ? [`--model=${model}`] : []),
      ...(effort ? [`--effort=${effort}`] : []),
      ...(threadId ? [`--resume=${threadId}`] : []),
    ],
  };
}

export const isCompactCommand = (prompt: string): boolean => /^\/compact(\s|$)/.test(prompt);

/** Claude Code would run such a prompt as a command of its own, which no permission rule checks. */
const COMMAND = /^[\s\p{C}]*([/!#&]|(exit|quit|:w?q!?)\s*$)/iu;

export function asTask(prompt: string): string {
  return COMMAND.test(prompt) && !isCompactCommand(prompt) ? `Task: ${prompt}` : prompt;
}

function headlessInvocation(launch: Launch, { args, env }: SessionOptions): Omit<Invocation, 'file'> {
  const { prompt, cwd, maxBudgetUsd, outputSchema } = launch;
  return {
    args: [
      ...['-p', '--output-format=stream-json', '--verbose', ...args],
      ...(maxBudgetUsd === undefined ? [] : [`--max-budget-usd=${maxBudgetUsd}`]),
      ...(outputSchema ? [`--json-schema=${JSON.stringify(outputSchema)}`] : []),
    ],
    cwd,
    input: asTask(prompt),
    // A background task would run on after the turn, outside its time limits and its lease.
    env: { ...launch.env, ...env, ...withoutUnapprovedKey(), CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' },
  };
}

export const runHeadless: Transport = (launch, signal) => ({
  events: eventsOf(async (emit) => {
    const options = sessionOptions(launch);
    const read = streamReader(options.warnings);
    let hasEnded = false;
    const group = await startProgram(CLAUDE, headlessInvocation(launch, options), (line) => {
      for (const event of read(line)) {
        hasEnded ||= event.type === 'ended';
        emit(event);
      }
    });
    emit({ type: 'process', pid: group.pid });
    onAbort(signal, group.stop);
    const stderr = await group.ended;
    if (!hasEnded) emit({ type: 'ended', failure: crashOf(stderr, classifyError) });
  }),
});
