// One run of an agent's program, held to its time limits.

import type { Activity, Agent, AgentEvent, Failure, Launch, TurnFacts } from '../agents/agent.ts';
import type { Choices } from '../config/choices.ts';
import { describeError, UserError } from '../system/errors.ts';
import { type ProcessGroup, startGroup } from '../system/process-group.ts';
import { formatDuration, SECOND_MS, steadyNow } from '../system/time.ts';
import { isThreadId } from '../threads/id.ts';
import { markAgent, nestingMark } from './nesting.ts';

/** How long a program may take to exit once its turn has ended. */
const LINGER_MS = 10 * SECOND_MS;

export interface AttemptOptions {
  limits: Pick<Choices, 'startupTimeoutMs' | 'stallTimeoutMs'>;
  /** On the steady clock. */
  deadline: number;
  /** The watch whose supervisor this run wakes. */
  wakesFor?: string;
  signal: AbortSignal;
  onStart: (pid: number) => void;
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
  failure?: Failure & { message?: string };
  facts: TurnFacts;
  warnings?: string[];
  contextWindow?: number;
}

type Ending = Pick<Attempt, 'failure'>;

const timedOut = (errorKind: string, message: string): Ending => ({
  failure: { outcome: 'timeout', errorKind, message },
});

/** Start-up errors come on standard error alone, often after warnings. */
function crashOf(agent: Agent, stderr: string): Attempt['failure'] {
  const lines = stderr.trim().split('\n');
  const firstError = lines.findIndex((line) => /^error\b/i.test(line));
  const message = lines.slice(firstError < 0 ? -3 : firstError).join('\n') || undefined;
  const failure = agent.classify(message ?? '');
  return { ...failure, errorKind: failure.errorKind === 'other' ? 'crash' : failure.errorKind, message };
}

export async function runAttempt(agent: Agent, launch: Launch, options: AttemptOptions): Promise<Attempt> {
  const { limits, deadline, signal, onStart, onEvent } = options;
  const attempt: Attempt = {
    launch,
    startedAt: Date.now(),
    endedAt: 0,
    elapsedMs: 0,
    threadId: launch.threadId,
    activity: [],
    facts: {},
  };
  const steadyStart = steadyNow();
  let group: ProcessGroup;
  /** What the agent said last of its turn, and why we stopped it if we did so before that. */
  let reported: Ending | undefined;
  let imposed: Ending | undefined;
  let runningCommands = 0;
  let silence: NodeJS.Timeout | undefined;

  const stop = (reason?: Ending): void => {
    if (!reported) imposed ??= reason;
    group.stop();
  };
  const allowSilence = (ms: number, reason?: Ending): void => {
    clearTimeout(silence);
    // A command may be quiet for as long as the whole turn may last.
    if (runningCommands === 0 || reported) silence = setTimeout(() => stop(reason), ms);
  };
  const stalled = timedOut('stall', `It was silent for ${formatDuration(limits.stallTimeoutMs)}.`);

  const follow = (event: AgentEvent): void => {
    if (attempt.replacedBy) return;
    if (event.type === 'thread') {
      const threadId = event.threadId.toLowerCase();
      if (!isThreadId(threadId)) return;
      if (launch.threadId && threadId !== launch.threadId) {
        attempt.replacedBy = threadId;
        stop({ failure: { outcome: 'silent-new-session', errorKind: 'silent-new-session' } });
        return;
      }
      attempt.threadId = threadId;
    }
    if (event.type === 'command-started') runningCommands++;
    if (event.type === 'command') runningCommands = Math.max(0, runningCommands - 1);
    if (event.type === 'message' || event.type === 'command' || event.type === 'files') attempt.activity.push(event);
    if (event.type === 'completed') {
      attempt.warnings = event.warnings;
      attempt.contextWindow = event.contextWindow;
    }
    if (event.type === 'completed' || event.type === 'failed') {
      attempt.facts = event.facts ?? {};
      reported =
        event.type === 'failed' ? { failure: { ...agent.classify(event.message), message: event.message } } : {};
    }
    if (reported) allowSilence(LINGER_MS);
    else if (event.type !== 'notice') allowSilence(limits.stallTimeoutMs, stalled);
    onEvent(event);
  };

  const mark = nestingMark(options.wakesFor);
  const read = agent.reader(launch);
  const invocation = agent.invocation(launch);
  try {
    group = await startGroup({ ...invocation, env: { ...invocation.env, ...mark } }, (line) => {
      for (const event of read(line)) follow(event);
    });
  } catch (error) {
    throw new UserError(`${agent.label} could not be started (${describeError(error)}).`, agent.installHint);
  }

  const cancel = (): void => stop({ failure: { outcome: 'user-cancelled', errorKind: 'cancelled' } });
  const total = setTimeout(() => stop(timedOut('timeout', 'It reached its time limit.')), deadline - steadyNow());
  const { startupTimeoutMs } = limits;
  allowSilence(startupTimeoutMs, timedOut('startup', `It did not start within ${formatDuration(startupTimeoutMs)}.`));
  signal.addEventListener('abort', cancel);
  let unmark: (() => void) | undefined;
  try {
    if (signal.aborted) cancel();
    unmark = markAgent(group.pid, mark.TANDEM_TURN);
    onStart(group.pid);
    const stderr = await group.ended;
    const { failure } = imposed ?? reported ?? { failure: crashOf(agent, stderr) };
    return { ...attempt, failure, endedAt: Date.now(), elapsedMs: steadyNow() - steadyStart };
  } finally {
    group.stop();
    unmark?.();
    signal.removeEventListener('abort', cancel);
    clearTimeout(total);
    clearTimeout(silence);
  }
}
