// How every command, tool and workflow runs a turn: the runner, with trials, a review's verdict and a trace of the work.

import { TRIALS } from '../improve/trials/arms.ts';
import { beWorker, cancelJob, openTailPane, startInBackground } from '../runner/follow.ts';
import { hasEnded } from '../runner/job.ts';
import { checkRequest, type TurnRequest } from '../runner/request.ts';
import { type TurnResult, toResult } from '../runner/result.ts';
import { type RunOptions, runTurn } from '../runner/run.ts';
import { followWork } from './follow-work.ts';
import { readReview, reviewFields } from './review/findings.ts';
import { awaitJob, noteResultFetched } from './supervise/awaited-jobs.ts';

/** `trials` takes the place of the live trials, for a turn that is an experiment of its own. */
export type DelegateOptions = Partial<RunOptions>;

/** Throws a `UserError` when no turn ran. A turn that ran and failed is a result, with `error` set. */
export async function delegate(request: TurnRequest, options: DelegateOptions = {}): Promise<TurnResult> {
  const annotate: RunOptions['annotate'] = (answer) => reviewFields(readReview(answer));
  const result = await runTurn(request, { trials: TRIALS, ...(request.isReview && { annotate }), ...options });
  if (!options.trials) await followWork(request, result);
  return result;
}

/** How a caller wants its turn run. */
export interface Manner {
  background?: boolean;
  /** Opens a live view in a tmux pane. */
  terminal?: boolean;
}

/** For a command or a tool. A session that is left with a running job is woken at its end. */
export async function delegateFor(
  request: TurnRequest,
  { background, terminal }: Manner,
  options: DelegateOptions,
): Promise<TurnResult> {
  const warnings: string[] = [];
  let pane: Promise<void> | undefined;
  const onJob = ({ jobId }: { jobId: string }): void => {
    if (!terminal) return;
    pane ??= openTailPane(jobId).then((text) => {
      if (!text) return;
      warnings.push(text);
      options.onEvent?.({ type: 'notice', text });
    });
  };
  const result = await (background ? startInBackground(request) : delegate(request, { ...options, onJob }));
  const isRunning = result.outcome === 'unknown';
  // The caller gave up before it had the job's id, so it could never stop the turn.
  if (isRunning && options.signal?.aborted && !result.replayed) return toResult(await cancelJob(result.jobId));
  if (isRunning) onJob(result);
  await (isRunning ? awaitJob : noteResultFetched)(result.jobId);
  await pane;
  return { ...result, warnings: [...result.warnings, ...warnings] };
}

/** The worker's side of `startInBackground`. */
export function workInBackground(signal: AbortSignal): Promise<void> {
  return beWorker<TurnResult>(async (input, answer) => {
    const onJob: RunOptions['onJob'] = (job, isReplay) => !isReplay && !hasEnded(job) && answer(toResult(job));
    answer(await delegate(checkRequest(input), { signal, isBackground: true, onJob }));
  });
}
