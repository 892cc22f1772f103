// A job as its caller sees it: the answer, or the cause of a failure and the next step.

import type { Activity, Agent, TurnRecord } from '../agents/agent.ts';
import { answerIn } from '../agents/answers.ts';
import { agentNamed } from '../agents/registry.ts';
import type { Outcome } from '../log/row.ts';
import { UserError } from '../system/errors.ts';
import { count, truncate } from '../system/text.ts';
import { hasEnded, type Job, type ShownJob, shownOf } from './job.ts';
import { describeReset, LIMIT_KINDS } from './limits.ts';
import { MAX_DIFF_BYTES } from './workspace/changes.ts';

const MAX_MESSAGE_CHARS = 1500;

function cause({ outcome, errorKind, threadId, replacedBy }: Job, agent: string): string {
  switch (outcome) {
    case 'session-not-found':
      return `Session not found: ${agent} no longer has thread ${threadId}.`;
    case 'silent-new-session':
      return `${agent} started a new thread, ${replacedBy}, instead of resuming ${threadId}, so Tandem stopped the turn.`;
    case 'timeout':
      return `${agent} timed out.`;
    case 'user-cancelled':
      return 'The turn was cancelled.';
    case 'lost':
      return 'The turn was lost: the process that ran it died or froze.';
    default:
      return errorKind === 'other' ? `${agent} failed.` : `${agent} failed (${errorKind}).`;
  }
}

const LIMIT_STEPS = {
  credits: 'The account is out of credits: its owner can add some. Go on without it for now, and do not retry.',
  'spend-cap':
    'The account has reached its spend cap: its owner can raise it. Go on without it for now, and do not retry.',
  account: 'The limit covers every model of the account. Go on without it for now, and do not retry.',
  model: 'Name another model, or go on without it for now; do not retry this one.',
};

function nextStep({ outcome, errorKind = '', limit = 'model', threadId, resetsAt }: Job, agent: Agent): string {
  if (errorKind === 'not-submitted') return 'Something else has the keyboard in the pane; read its screen.';
  if (errorKind === 'context-overflow') return agent.threads.startOverHint(threadId ?? '', 'full');
  if (outcome === 'session-not-found' || outcome === 'silent-new-session')
    return agent.threads.startOverHint(threadId ?? '', 'gone');
  const reset = resetsAt ? `${describeReset(resetsAt)} ` : '';
  if (errorKind === 'quota') return reset + LIMIT_STEPS[limit];
  if (LIMIT_KINDS.includes(errorKind))
    return `${reset}This passes by itself. Do other work, and try again in a few minutes.`;
  if (errorKind === 'auth') return `The login is missing or has expired. ${agent.loginHint}`;
  if (errorKind === 'model-not-found') return 'Name another model, or change the setting that names this one.';
  if (errorKind === 'sandbox-mismatch') return 'Check the workspace for changes, and the agent for a managed config.';
  if (!threadId) return 'Check the set-up with "tandem doctor", then try again.';
  return `Thread ${threadId} keeps the work so far; reply to it to go on.`;
}

/** The cause and the next step. `message` is the agent's own, which no job keeps. */
export function explainFailure(job: Job, message?: string): string | undefined {
  if (job.outcome === undefined || job.outcome === 'ok') return undefined;
  const detail = message && job.outcome !== 'session-not-found' ? [truncate(message.trim(), MAX_MESSAGE_CHARS)] : [];
  const fallback = job.fallbackFrom && LIMIT_KINDS.includes(job.errorKind ?? '') ? ['The fallback failed too.'] : [];
  const agent = agentNamed(job.agent);
  return [cause(job, agent.label), ...detail, ...fallback, nextStep(job, agent)].join('\n');
}

/** A job, with the text that only the live turn or the agent's history can give. */
export interface TurnResult extends Omit<ShownJob, 'outcome'> {
  turnId?: string;
  /** `unknown` while the turn runs. */
  outcome: Outcome;
  elapsedMs: number;
  /** Every final answer, or the last one alone where answers must fit a schema. Empty while the turn runs. */
  content: string;
  /** What the agent said before that last one. Each is parsed by itself. */
  earlierMessages?: { text: string; isFinal?: boolean }[];
  /** The cause and the next step, unless the turn succeeded. */
  error?: string;
  commands: { command: string; exitCode?: number }[];
  diff?: string;
  isDiffCut?: boolean;
  /** An earlier call with the same request id ran this turn. */
  replayed?: boolean;
  resumeCommand?: string;
}

export interface TurnText {
  activity: Activity[];
  /** The agent's own words for what went wrong. */
  message?: string;
  diff?: string;
  isDiffCut?: boolean;
}

export type Answer = Pick<TurnResult, 'content' | 'earlierMessages' | 'degraded'>;

export function answerOf({ hasSchema }: Job, activity: Activity[]): Answer {
  if (!hasSchema) return { content: answerIn(activity) };
  const messages = activity
    .filter((item) => item.type === 'message')
    .map(({ text, isFinal = true }) => ({ text, isFinal }));
  return {
    content: messages.at(-1)?.text ?? '',
    earlierMessages: messages.length > 1 ? messages.slice(0, -1) : undefined,
  };
}

export function toResult(job: Job, { activity, message, diff, isDiffCut }: TurnText = { activity: [] }): TurnResult {
  return {
    ...shownOf(job),
    turnId: job.turnIds.at(-1),
    resumeCommand: job.threadId && agentNamed(job.agent).threads.resumeCommand?.(job.threadId),
    outcome: job.outcome ?? 'unknown',
    elapsedMs:
      job.elapsedMs ?? Math.max(0, (job.endedAt ? Date.parse(job.endedAt) : Date.now()) - Date.parse(job.startedAt)),
    ...(hasEnded(job) ? answerOf(job, activity) : { content: '' }),
    error: explainFailure(job, message),
    commands: activity.flatMap((item) =>
      item.type === 'command' ? { command: item.command, exitCode: item.exitCode } : [],
    ),
    diff: diff || undefined,
    isDiffCut: isDiffCut || undefined,
  };
}

/** The job's own turns and no others. A running one has no id yet, but holds its thread. */
export function readJobTurns(job: Job): TurnRecord[] {
  const { agent, threadId, turnIds, startedAt, isStarting } = job;
  if (!threadId) return [];
  const isOwn = (turnId: string, time: number): boolean =>
    hasEnded(job) ? turnIds.includes(turnId) : !isStarting && time >= Date.parse(startedAt);
  return agentNamed(agent).threads.readTurns(threadId, isOwn);
}

/** Tandem stores no diff, so afterwards there is one only for the patches in the agent's history. */
function patchesIn(activity: Activity[]): Pick<TurnText, 'diff' | 'isDiffCut'> {
  const bytes = Buffer.from(activity.map((item) => (item.type === 'files' && item.diff) || '').join(''));
  if (bytes.length <= MAX_DIFF_BYTES) return { diff: bytes.toString() };
  return { diff: bytes.toString('utf8', 0, bytes.lastIndexOf('\n', MAX_DIFF_BYTES - 1) + 1), isDiffCut: true };
}

/** Without it, a diff that lacks what commands wrote would pass for the whole change. */
function diffWarnings({ fileChanges = [] }: Job, activity: Activity[]): string[] {
  const patched = activity.flatMap((item) => (item.type === 'files' && item.diff ? item.paths : []));
  const missing = fileChanges.filter(({ path }) => !patched.some((name) => `/${name}`.endsWith(`/${path}`)));
  if (missing.length === 0) return [];
  return [`No diff is kept for ${count(missing.length, 'changed file')}; read the workspace for the whole change.`];
}

/** A job's result after the fact, with its text from the agent's history. */
export function readResult(job: Job): TurnResult {
  if (!hasEnded(job)) return toResult(job);
  const turns = readJobTurns(job);
  if (job.outcome === 'ok' && (turns.length === 0 || turns.at(-1)?.turnId !== job.turnIds.at(-1))) {
    throw new UserError(
      `${agentNamed(job.agent).label}'s history no longer has the turn of job ${job.jobId}, and Tandem keeps no answer.`,
      'Run the task again.',
    );
  }
  const activity = turns.flatMap((turn) => turn.activity);
  const warnings = [...job.warnings, ...diffWarnings(job, activity)];
  return toResult({ ...job, warnings }, { activity, message: turns[0]?.error, ...patchesIn(activity) });
}
