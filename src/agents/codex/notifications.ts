// The parts of the app server's notifications that Tandem uses.

import * as z from 'zod/mini';
import { addTokens, type QuotaReading, type Tokens } from '../../log/row.ts';
import { count } from '../../system/text.ts';
import type { Activity, AgentEvent, Failure, TurnFacts } from '../agent.ts';
import { OpenResponse } from '../answers.ts';
import type { Fields } from '../fields.ts';
import { classifyFailure, limitOf, resetTime } from './failure.ts';
import { toQuota } from './rollout/usage.ts';

const itemSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('userMessage') }),
  z.object({ type: z.literal('agentMessage'), text: z.string(), phase: z.nullish(z.string()) }),
  z.object({
    type: z.literal('commandExecution'),
    command: z.string(),
    status: z.optional(z.string()),
    exitCode: z.nullish(z.number()),
  }),
  z.object({ type: z.literal('fileChange'), changes: z.array(z.object({ path: z.string() })), status: z.string() }),
  z.object({
    type: z.literal('mcpToolCall'),
    server: z.string(),
    tool: z.string(),
    error: z.nullish(z.object({ message: z.string() })),
  }),
]);
type Item = z.infer<typeof itemSchema>;

const errorSchema = z.object({ message: z.string(), codexErrorInfo: z.optional(z.unknown()) });
const usageSchema = z.object({
  inputTokens: z.number(),
  cachedInputTokens: z.number(),
  outputTokens: z.number(),
  reasoningOutputTokens: z.number(),
});
const windowSchema = z.nullish(
  z.object({ usedPercent: z.number(), windowDurationMins: z.nullish(z.number()), resetsAt: z.nullish(z.number()) }),
);

export const rateLimitsSchema = z.object({
  limitId: z.nullish(z.string()),
  primary: windowSchema,
  secondary: windowSchema,
  credits: z.nullish(z.object({ hasCredits: z.boolean(), unlimited: z.boolean(), balance: z.nullish(z.string()) })),
  planType: z.nullish(z.string()),
  rateLimitReachedType: z.nullish(z.string()),
});
type RateLimits = z.infer<typeof rateLimitsSchema>;

const ofTurn = { threadId: z.string(), turnId: z.string() };

export const NOTIFICATIONS = {
  'item/started': z.object({ ...ofTurn, item: itemSchema }),
  'item/completed': z.object({ ...ofTurn, item: itemSchema }),
  'thread/tokenUsage/updated': z.object({ ...ofTurn, tokenUsage: z.object({ total: usageSchema, last: usageSchema }) }),
  'account/rateLimits/updated': z.object({ rateLimits: rateLimitsSchema }),
  error: z.object({ ...ofTurn, error: errorSchema, willRetry: z.boolean() }),
  'turn/started': z.object({ threadId: z.string(), turn: z.object({ id: z.string() }) }),
  'turn/completed': z.object({
    threadId: z.string(),
    turn: z.object({ id: z.string(), status: z.string(), error: z.nullish(errorSchema) }),
  }),
};

export function toReadings({ limitId, primary, secondary }: RateLimits): QuotaReading[] {
  const asInRollout = (window: RateLimits['primary']): Fields => ({
    window_minutes: window?.windowDurationMins,
    used_percent: window?.usedPercent,
    resets_at: window?.resetsAt,
  });
  const windows = { primary: asInRollout(primary), secondary: asInRollout(secondary) };
  return toQuota({ limit_id: limitId || undefined, ...windows }, Date.now());
}

function toActivity(item: Item): Activity | undefined {
  if (item.type === 'agentMessage')
    return { type: 'message', text: item.text, isFinal: item.phase ? item.phase === 'final_answer' : undefined };
  if (item.type === 'commandExecution')
    return { type: 'command', command: item.command, exitCode: item.exitCode ?? undefined };
  const isEdit = item.type === 'fileChange' && item.status === 'completed';
  return isEdit ? { type: 'files', paths: item.changes.map(({ path }) => path) } : undefined;
}

function refusedIn(item: Item): string | undefined {
  if (item.type === 'agentMessage' || item.type === 'userMessage') return undefined;
  if (item.type !== 'mcpToolCall')
    return item.status === 'declined' ? (item.type === 'fileChange' ? 'an edit' : 'a command') : undefined;
  return /requires approval|user (rejected|cancelled)/.test(item.error?.message ?? '')
    ? `${item.server}.${item.tool}`
    : undefined;
}

/** Turns the notifications of one turn into events. Those of its subagents only show that it has not stalled. */
export class TurnFollower {
  private readonly refused = new Set<string>();
  private readonly response = new OpenResponse();
  private readonly limits = new Map<unknown, QuotaReading[]>();
  private reachedType?: string | null;
  private tokens?: Tokens;
  private total?: string;
  private patched?: string[] = [];
  /** For each subagent's turn that is under way, how many of its commands run. */
  private readonly subagents = new Map<string, number>();
  /** The prompt and the corrections: how many Codex accepted, put in the thread, and had the model answer. */
  private readonly inputs = { accepted: 1, recorded: 0, answered: 0 };

  constructor(
    private readonly turnId: string,
    private readonly facts: TurnFacts,
  ) {}

  read(method: string, params: unknown): AgentEvent | undefined {
    const as = <Method extends keyof typeof NOTIFICATIONS>(name: Method) =>
      (method === name ? NOTIFICATIONS[name].safeParse(params).data : undefined) as
        | z.infer<(typeof NOTIFICATIONS)[Method]>
        | undefined;

    this.patched = withPatched(this.patched, method, params);
    const retry = as('error');
    if (retry) return retry.willRetry ? { type: 'notice', text: retry.error.message } : undefined;
    const { rateLimits } = as('account/rateLimits/updated') ?? {};
    if (rateLimits) {
      this.limits.set(rateLimits.limitId, toReadings(rateLimits));
      this.reachedType = rateLimits.rateLimitReachedType ?? this.reachedType;
    }
    const usage = as('thread/tokenUsage/updated');
    if (usage?.turnId === this.turnId) this.count(usage.tokenUsage);
    const begun = as('item/started');
    const done = as('item/completed');
    const step = begun ?? done;
    if (step?.turnId === this.turnId) this.response.closeAs(step.item.type === 'userMessage' ? 'answer' : 'commentary');
    if (begun?.turnId === this.turnId && begun.item.type === 'commandExecution')
      return { type: 'command-started', command: begun.item.command };
    const refused = done && refusedIn(done.item);
    if (refused) this.refused.add(refused);
    if (done?.turnId === this.turnId) {
      if (done.item.type === 'userMessage') this.inputs.recorded++;
      if (done.item.type === 'agentMessage') this.inputs.answered = this.inputs.recorded;
      const activity = toActivity(done.item);
      this.response.add(activity);
      return activity ?? { type: 'working' };
    }
    const { turn } = as('turn/completed') ?? {};
    if (turn?.id === this.turnId)
      return this.ended(turn.status === 'completed' ? undefined : this.failureOf(turn.error));
    if (!/^(item|turn)\//.test(method)) return undefined;
    const other = as('turn/started')?.turn;
    if (other && other.id !== this.turnId) this.subagents.set(other.id, 0);
    if (turn) this.subagents.delete(turn.id);
    if (step?.item.type === 'commandExecution') this.countCommand(step.turnId, begun ? 1 : -1);
    return { type: 'working', subagentCommands: [...this.subagents.values()].reduce((sum, each) => sum + each, 0) };
  }

  private countCommand(turnId: string, change: number): void {
    const running = this.subagents.get(turnId);
    if (running !== undefined) this.subagents.set(turnId, Math.max(0, running + change));
  }

  /** Counts a correction that Codex accepted. The function tells whether the model has answered it since. */
  noteCorrection(): () => boolean {
    const place = ++this.inputs.accepted;
    return () => this.inputs.answered >= place;
  }

  /** Adds a request's tokens. Codex repeats the last usage when a request fails, which an unchanged total shows. */
  private count({ total, last }: { total: object; last: z.infer<typeof usageSchema> }): void {
    if (JSON.stringify(total) === this.total) return;
    this.total = JSON.stringify(total);
    this.inputs.answered = this.inputs.recorded;
    const { reasoningOutputTokens: reasoningTokens, ...counts } = last;
    this.tokens = addTokens(this.tokens, { ...counts, reasoningTokens });
  }

  private get quota(): QuotaReading[] {
    return [...this.limits.values()].flat();
  }

  private failureOf(error?: z.infer<typeof errorSchema> | null): Failure {
    if (!error) return { outcome: 'user-cancelled', errorKind: 'cancelled' };
    const { message, codexErrorInfo } = error;
    const failure = classifyFailure(message, codexErrorInfo);
    const limit = limitOf(failure, `${JSON.stringify(codexErrorInfo)} ${this.reachedType} ${message}`);
    return { ...failure, message, limit, resetsAt: limit && resetTime(message, { quota: this.quota }) };
  }

  ended(failure?: Failure): AgentEvent {
    const { turnId, tokens, quota, refused, subagents, inputs } = this;
    const warnings = [
      refused.size > 0 && `Codex refused for lack of approval: ${[...refused].join(', ')}.`,
      !failure &&
        subagents.size > 0 &&
        `Codex answered without waiting for ${count(subagents.size, 'subagent')}, whose work was stopped unfinished. Reply to the thread to have it finished.`,
      inputs.accepted > Math.max(1, inputs.answered) &&
        'The turn ended before Codex answered its last correction. Send that as a reply to the thread.',
    ];
    return {
      type: 'ended',
      patched: this.patched,
      failure,
      // A failed turn's first usage report can be the previous turn's, so only the history can say what it used.
      facts: {
        ...this.facts,
        turnId,
        tokens: failure ? undefined : tokens,
        quota: quota.length > 0 ? quota : undefined,
      },
      warnings: warnings.filter((warning) => warning !== false),
    };
  }
}

/** Commands may write too, but they are reported as events of their own. */
const WRITES_NOTHING = ['userMessage', 'agentMessage', 'reasoning', 'plan', 'webSearch', 'commandExecution'];

const stepSchema = z.object({
  item: z.object({
    type: z.string(),
    changes: z.optional(z.array(z.object({ path: z.string(), kind: z.object({ move_path: z.nullish(z.string()) }) }))),
  }),
});

/** Adds the paths that a notification's patch names. Undefined once a hook or any other tool may have written. */
function withPatched(paths: string[] | undefined, method: string, params: unknown): string[] | undefined {
  if (!paths || method.startsWith('hook/')) return undefined;
  if (method !== 'item/started' && method !== 'item/completed') return paths;
  const { type = '', changes } = stepSchema.safeParse(params).data?.item ?? {};
  if (type !== 'fileChange' || !changes) return WRITES_NOTHING.includes(type) ? paths : undefined;
  return [...paths, ...changes.flatMap(({ path, kind }) => [path, kind.move_path ?? path])];
}
