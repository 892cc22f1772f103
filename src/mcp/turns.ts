// What the tools share: running a turn, waiting for or cancelling its job, and its result as a bounded reply.

import * as z from 'zod/mini';
import { type Activity, type AgentEvent, NOT_RUN } from '../agents/agent.ts';
import { describeActivity, describeTurn } from '../report/turn.ts';
import { cancelJob, waitForJob } from '../runner/follow.ts';
import { hasEnded } from '../runner/job.ts';
import { forced, type TurnRequest, turnArguments } from '../runner/request.ts';
import { readResult, type TurnResult } from '../runner/result.ts';
import { count, oneLine, pageOf, truncate } from '../system/text.ts';
import { MINUTE_MS, SECOND_MS } from '../system/time.ts';
import type { DelegateOptions, Manner } from '../workflows/delegate.ts';
import { withReview } from '../workflows/review/request.ts';
import { noteResultFetched } from '../workflows/supervise/awaited-jobs.ts';
import { type CallContext, described, type Reply } from './tool.ts';

const PAGE_CHARS = 30_000;
const MAX_COMMANDS = 20;
const MAX_PATHS = 100;

export interface ReplyOptions {
  /** Where in the answer to begin. */
  offset?: number;
  /** How to call for more of this job, given the arguments. */
  waitTool?: string;
}

type TurnReply = Reply & { data: { content: string } };

export function toReply(turn: TurnResult, { offset = 0, waitTool = 'codex-wait' }: ReplyOptions = {}): TurnReply {
  const result = withReview(turn);
  const { agent, isReview, startedAt, endedAt, commands, fileChanges, violations, warnings, ...rest } = result;
  const { jobId, outcome, error, replayed, diff, isDiffCut } = result;
  const content = pageOf(result.content, offset, PAGE_CHARS);
  const nextOffset = offset + content.length < result.content.length ? offset + content.length : undefined;
  const isListCut = commands.length > MAX_COMMANDS || (fileChanges?.length ?? 0) > MAX_PATHS;
  const more = [
    outcome === 'unknown' && `Still running. Get the result from ${waitTool} with jobId "${jobId}".`,
    nextOffset !== undefined &&
      `The answer has ${count(result.content.length, 'character')}. Get more from ${waitTool} with jobId "${jobId}" and offset ${nextOffset}.`,
    isListCut && `Lists are cut; "tandem jobs result ${jobId} --format=json" has more.`,
    isDiffCut && 'The diff is cut at 64 KB; read the changed files for the rest.',
  ].filter((line) => line !== false && line !== undefined);

  const paths = { fileChanges: fileChanges?.slice(0, MAX_PATHS), violations: violations?.slice(0, MAX_PATHS) };
  // A model gets each finding once: as data, or in the pages of the content where there are too many for one reply.
  const findings = result.content.length > PAGE_CHARS ? undefined : result.findings;
  const data = {
    ...rest,
    content: findings ? `Verdict: ${result.verdict}, with ${count(findings.length, 'finding')}.` : content,
    nextOffset,
    findings,
    commands: commands
      .slice(-MAX_COMMANDS)
      .map(({ command, exitCode }) => ({ command: truncate(oneLine(command), 200), exitCode })),
    ...paths,
    diff: offset === 0 ? diff : undefined,
    warnings: warnings.length > 0 ? warnings : undefined,
    more: more.join(' ') || undefined,
  };
  if (error === undefined) {
    const alerts = [...warnings, ...(paths.violations ?? []).map((path) => `Violation: ${path} changed.`)];
    return { data, text: [content, ...alerts, ...more, `Folder: ${result.cwd}`].filter(Boolean).join('\n\n') };
  }
  const repeated = replayed ? `${NOT_RUN} this requestId has already run, and failed.\n` : '';
  return {
    data,
    isError: true,
    text: [repeated + error, ...describeTurn({ ...result, ...paths }), ...more].join('\n'),
  };
}

const { skill, model, effort, cwd, timeoutMs, requestId, force, budget } = turnArguments;

/** What every tool that runs a turn takes. */
export const callArguments = {
  skill: described(skill, 'The kind of work, such as codex-fix'),
  cwd,
  model,
  effort,
  timeoutMs,
  background: described(z.optional(z.boolean()), 'Return a jobId at once'),
  terminal: described(z.optional(z.boolean()), 'Live view in a tmux pane'),
  requestId: described(requestId, 'Makes a repeated call return the first turn'),
  force: described(force, 'Override the follow-up cap or quota hold'),
  budget,
  images: described(turnArguments.images, 'Paths of image files'),
};

export const writeArguments = {
  sandbox: turnArguments.sandbox,
  files: described(turnArguments.files, 'Changes outside these paths are reported'),
};

export interface TurnCall extends Omit<TurnRequest, 'caller'>, Manner {
  force?: boolean;
}

function progressLine(event: AgentEvent): string | undefined {
  if (event.type === 'thread') return `thread ${event.threadId}`;
  if (event.type === 'notice') return event.text;
  if (event.type === 'command-started') return `$ ${event.command}`;
  if (event.type === 'message' || event.type === 'command' || event.type === 'files') return describeActivity(event);
  return undefined;
}

/** Tells the host what the work's turns do, and ends them if the host cancels. */
export function withProgress<T>(
  { signal, progress }: CallContext,
  work: (options: DelegateOptions) => Promise<T>,
): Promise<T> {
  const onEvent = (event: AgentEvent): void => {
    const line = progressLine(event);
    if (line) progress(truncate(oneLine(line), 160));
  };
  // A host gives up on a call that stays silent, and does not tell the server.
  const heartbeat = setInterval(() => progress('still working'), MINUTE_MS);
  return work({ signal, onEvent }).finally(() => clearInterval(heartbeat));
}

/** Runs the turn of a tool call, in the background if it asks, with progress for the host if not. */
export async function runTurnCall({ force, ...call }: TurnCall, context: CallContext): Promise<TurnResult> {
  // Hosts start this server with each session, and most sessions run no turn.
  const { delegateFor } = await import('../workflows/delegate.ts');
  const request = { ...call, ...forced(force), caller: context.caller };
  return withProgress(context, (reporting) => delegateFor(request, call, reporting));
}

const MAX_EVENTS = 30;
const MAX_EVENT_CHARS = 300;

const DEFAULT_WAIT_MS = 50 * SECOND_MS;

/** At 120 seconds Claude Code moves a call to the background. */
const LONGEST_WAIT_MS = 110 * SECOND_MS;

export const position = z.optional(z.int().check(z.nonnegative()));

export const waitArguments = {
  cursor: described(position, 'From the last reply'),
  waitMs: position,
  offset: described(position, 'Where to go on in a long answer'),
};

export const boundedWait = (waitMs: number = DEFAULT_WAIT_MS): number => Math.min(waitMs, LONGEST_WAIT_MS);

export interface WaitCall extends ReplyOptions {
  jobId: string;
  cursor?: number;
  waitMs: number;
}

const eventLine = (activity: Activity): string => truncate(describeActivity(activity), MAX_EVENT_CHARS);

/** The events since the cursor, and the result once there is one. */
export async function waitCall(
  { jobId, cursor = 0, waitMs, ...options }: WaitCall,
  context: CallContext,
): Promise<Reply> {
  const seen: Activity[] = [];
  const onActivity = (activity: Activity): void => {
    seen.push(activity);
    context.progress(eventLine(activity));
  };
  const job = await waitForJob(jobId, { waitMs, cursor, signal: context.signal, onActivity });
  if (hasEnded(job) && !context.signal.aborted) await noteResultFetched(job.jobId);
  const reply = toReply(readResult(job), options);
  // A review's messages are its findings as raw JSON, and the result has those.
  const news = options.offset ? [] : seen.filter(({ type }) => !(job.isReview && type === 'message'));
  const events = news.slice(-MAX_EVENTS).map(eventLine);
  const progress = {
    done: hasEnded(job),
    events,
    eventsLeftOut: news.length - events.length || undefined,
    cursor: cursor + seen.length,
  };
  const text = progress.done ? reply.text : [...events, `cursor ${progress.cursor}`, reply.text].join('\n');
  return { ...reply, text, data: { ...reply.data, ...progress } };
}

export async function cancelCall(name: string): Promise<Reply> {
  const { jobId, threadId, cwd, outcome, fileChanges } = await cancelJob(name);
  await noteResultFetched(jobId);
  return { data: { jobId, threadId, cwd, outcome, fileChanges: fileChanges?.slice(0, MAX_PATHS) } };
}
