// One run of an agent, held to its time limits, and then checked against the agent's own history.

import type { Activity, Agent, AgentEvent, Failure, Launch, Run, Transport, TurnFacts } from '../agents/agent.ts';
import { onAbort } from '../agents/program.ts';
import type { Settings } from '../config/settings.ts';
import { formatDuration, SECOND_MS, steadyNow } from '../system/time.ts';
import { asSandbox, isWider } from '../system/vocabulary.ts';
import { isThreadId } from '../threads/id.ts';
import { markAgent } from './nesting.ts';

/** How long a program may take to exit once its turn has ended. */
const LINGER_MS = 10 * SECOND_MS;

export interface AttemptOptions {
  limits: Pick<Settings, 'startupTimeoutMs' | 'stallTimeoutMs'>;
  /** On the steady clock. */
  deadline: number;
  signal: AbortSignal;
  onRun: (run: Run) => void;
  onEvent: (event: AgentEvent) => void;
}

export interface Attempt {
  launch: Launch;
  startedAt: number;
  endedAt: number;
  elapsedMs: number;
  threadId?: string;
  /** The thread that the agent reported in place of the one to resume. */
  replacedBy?: string;
  activity: Activity[];
  /** Absent when the turn succeeded. */
  failure?: Failure;
  facts: TurnFacts;
  warnings?: string[];
  contextWindow?: number;
  /** The prompt is in the thread, so sending it again would repeat it. */
  tookPrompt?: boolean;
  /** The sandbox could not start, so no command ran. */
  isDegraded?: boolean;
  /** By the agent's history, which may list fewer in `activity`. */
  commandsAsked?: number;
}

const timedOut = (errorKind: string, message: string): Failure => ({ outcome: 'timeout', errorKind, message });

export async function runAttempt(transport: Transport, launch: Launch, options: AttemptOptions): Promise<Attempt> {
  const { limits, deadline, signal, onRun, onEvent } = options;
  const [startedAt, steadyStart] = [Date.now(), steadyNow()];
  const seen: Pick<Attempt, 'threadId' | 'replacedBy' | 'activity'> = { threadId: launch.threadId, activity: [] };
  const stopper = new AbortController();
  /** What the agent said last of its turn, and why Tandem stopped it if it did so before that. */
  let reported: Extract<AgentEvent, { type: 'ended' }> | undefined;
  let imposed: Failure | undefined;
  let runningCommands = 0;
  let subagentCommands = 0;
  let silence: NodeJS.Timeout | undefined;
  let unmark: (() => void) | undefined;

  const stop = (reason?: Failure): void => {
    if (!reported) imposed ??= reason;
    stopper.abort();
  };
  const allowSilence = (ms: number, reason?: Failure): void => {
    clearTimeout(silence);
    // A command may be quiet for as long as the whole turn may last.
    if (runningCommands + subagentCommands === 0 || reported) silence = setTimeout(() => stop(reason), ms);
  };
  const { startupTimeoutMs, stallTimeoutMs } = limits;
  const stalled = timedOut('stall', `It was silent for ${formatDuration(stallTimeoutMs)}.`);

  const follow = (event: AgentEvent): void => {
    if (event.type === 'thread') {
      const threadId = event.threadId.toLowerCase();
      if (!isThreadId(threadId)) return;
      if (launch.threadId && threadId !== launch.threadId) {
        seen.replacedBy = threadId;
        stop({ outcome: 'silent-new-session', errorKind: 'silent-new-session' });
        return;
      }
      seen.threadId = threadId;
    }
    if (event.type === 'process') unmark = markAgent(event.pid, launch.env?.TANDEM_TURN);
    if (event.type === 'command-started') runningCommands++;
    if (event.type === 'command') runningCommands = Math.max(0, runningCommands - 1);
    if (event.type === 'working') subagentCommands = event.subagentCommands ?? subagentCommands;
    if (event.type === 'message' || event.type === 'command' || event.type === 'files') seen.activity.push(event);
    if (event.type === 'ended') reported = event;
    if (reported) allowSilence(LINGER_MS);
    else if (event.type !== 'notice' && event.type !== 'process') allowSilence(stallTimeoutMs, stalled);
    onEvent(event);
  };

  const cancel = (): void => stop({ outcome: 'user-cancelled', errorKind: 'cancelled' });
  const total = setTimeout(() => stop(timedOut('timeout', 'It reached its time limit.')), deadline - steadyNow());
  allowSilence(startupTimeoutMs, timedOut('startup', `It did not start within ${formatDuration(startupTimeoutMs)}.`));
  onAbort(signal, cancel);
  try {
    const run = transport(launch, stopper.signal);
    onRun(run);
    for await (const event of run.events) if (!seen.replacedBy) follow(event);
  } finally {
    stopper.abort();
    unmark?.();
    signal.removeEventListener('abort', cancel);
    clearTimeout(total);
    clearTimeout(silence);
  }
  const { failure, facts = {}, warnings, contextWindow } = reported ?? {};
  const times = { startedAt, endedAt: Date.now(), elapsedMs: steadyNow() - steadyStart };
  return { launch, ...times, ...seen, failure: imposed ?? failure, facts, warnings, contextWindow };
}

const known = (facts: TurnFacts = {}): TurnFacts =>
  Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));

function sandboxFailure({ sandbox }: Launch, facts: TurnFacts): Failure | undefined {
  const used = asSandbox(facts.sandbox);
  if (!used || !isWider(used, sandbox)) return undefined;
  return {
    outcome: 'tool-error',
    errorKind: 'sandbox-mismatch',
    message: `It ran with ${used} although ${sandbox} was asked for.`,
  };
}

/**
 * The history is preferred unless it has less. Codex's stream leaves out some calls, such as a command that its sandbox
 * seems to have denied, and so cannot always tell commentary from an answer either.
 */
function fullestActivity(streamed: Activity[], recorded: Activity[] = []): Activity[] {
  return (['command', 'files', 'message'] as const).flatMap((kind) => {
    const ofKind = (items: Activity[]): Activity[] => items.filter(({ type }) => type === kind);
    const [live, kept] = [ofKind(streamed), ofKind(recorded)];
    return kept.length > live.length || (kind === 'message' && kept.length === live.length) ? kept : live;
  });
}

/** Adds what only the agent's history knows of the attempt. */
export async function withHistory({ threads, label }: Agent, attempt: Attempt): Promise<Attempt> {
  const { threadId, launch, startedAt, failure, activity, facts: streamed } = attempt;
  const { model, effort, cwd, sandbox } = launch;
  const hasHistory = threadId !== undefined && failure?.outcome !== 'session-not-found' && !attempt.replacedBy;
  const last = hasHistory ? await threads.lastTurn(threadId, streamed.turnId ? 0 : startedAt) : undefined;
  const recorded = streamed.turnId && last?.turnId !== streamed.turnId ? undefined : last;
  // Each can leave out subagents: Codex's stream does, and so does Claude Code's history.
  const tokens =
    (streamed.tokens?.inputTokens ?? -1) > (recorded?.tokens?.inputTokens ?? -1) ? streamed.tokens : recorded?.tokens;
  const facts = { model, effort, cwd, sandbox, ...known(streamed), ...known(recorded), ...known({ tokens }) };
  const ranCommand = activity.some((item) => item.type === 'command' && item.exitCode === 0);
  const [record] = threadId && recorded ? threads.readTurns(threadId, (id) => id === recorded.turnId) : [];
  const refusal = record?.refused ? [`${label} refused for lack of approval: ${record.refused.join(', ')}.`] : [];
  return {
    ...attempt,
    facts,
    activity: fullestActivity(activity, record?.activity),
    failure: sandboxFailure(launch, facts) ?? failure,
    tookPrompt: activity.length > 0 || record?.tookPrompt === true,
    commandsAsked: record?.commandsAsked,
    isDegraded: !ranCommand && record?.isSandboxBroken === true,
    warnings: [...(attempt.warnings ?? []), ...refusal],
  };
}
