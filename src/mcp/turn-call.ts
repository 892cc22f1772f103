import * as z from 'zod/mini';
import type { AgentEvent } from '../agents/agent.ts';
import { describeActivity } from '../report/turn.ts';
import { startInBackground } from '../runner/detach.ts';
import { cancelJob, openTailPane } from '../runner/follow.ts';
import { forced, type TurnRequest, turnArguments } from '../runner/request.ts';
import { type TurnResult, toResult } from '../runner/result.ts';
import { oneLine, truncate } from '../system/text.ts';
import { MINUTE_MS } from '../system/time.ts';
import type { DelegateOptions } from '../workflows/delegate.ts';
import { delegate } from '../workflows/delegate.ts';
import { awaitJob, noteResultFetched } from '../workflows/supervise/awaited-jobs.ts';
import { type CallContext, described } from './tool.ts';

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

export interface TurnCall extends Omit<TurnRequest, 'caller'> {
  force?: boolean;
  background?: boolean;
  terminal?: boolean;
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
export async function runTurnCall(call: TurnCall, context: CallContext): Promise<TurnResult> {
  const { background, terminal, force, ...fields } = call;
  const request = { ...fields, ...forced(force), caller: context.caller };
  let pane: Promise<string | undefined> | undefined;
  const onJob = ({ jobId }: { jobId: string }): void => {
    if (terminal) pane ??= openTailPane(jobId);
  };
  const result = await withProgress(context, (reporting) =>
    background ? startInBackground(request) : delegate(request, { ...reporting, onJob }),
  );
  // The caller gave up before it had the job's id, so it could never stop the turn.
  if (result.outcome === 'unknown' && context.signal.aborted && !result.replayed) {
    return toResult(await cancelJob(result.jobId));
  }
  if (result.outcome === 'unknown') onJob(result);
  await (result.outcome === 'unknown' ? awaitJob : noteResultFetched)(result.jobId);
  const warning = await pane;
  return warning ? { ...result, warnings: [...result.warnings, warning] } : result;
}
