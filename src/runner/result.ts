import type { Activity, TurnRecord } from '../agents/agent.ts';
import { answerIn } from '../agents/answers.ts';
import { agentNamed } from '../agents/registry.ts';
import type { Outcome } from '../log/row.ts';
import { UserError } from '../system/errors.ts';
import { count } from '../system/text.ts';
import { explainFailure } from './explain.ts';
import { hasEnded, type Job } from './job.ts';
import { MAX_DIFF_BYTES } from './workspace/changes.ts';

type Bookkeeping =
  | 'pid'
  | 'birth'
  | 'steady'
  | 'inbox'
  | 'agentPid'
  | 'deadline'
  | 'inputHash'
  | 'toolUseId'
  | 'turnIds'
  | 'isBackground'
  | 'newThread'
  | 'hasSchema'
  | 'serviceTier'
  | 'isStarting';

/** A job, with the text that only the live turn or the agent's history can give. */
export interface TurnResult extends Omit<Job, Bookkeeping | 'outcome'> {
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
  const {
    pid,
    birth,
    steady,
    inbox,
    agentPid,
    deadline,
    inputHash,
    toolUseId,
    turnIds,
    isBackground,
    newThread,
    hasSchema,
    serviceTier,
    isStarting,
    ...shown
  } = job;
  return {
    ...shown,
    turnId: turnIds.at(-1),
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
