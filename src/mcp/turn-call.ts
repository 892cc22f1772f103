import type { AgentEvent } from '../agents/agent.ts';
import { describeActivity } from '../report/turn.ts';
import { startInBackground } from '../runner/detach.ts';
import { cancelJob, openTailPane } from '../runner/follow.ts';
import type { TurnRequest } from '../runner/request.ts';
import { type TurnResult, toResult } from '../runner/result.ts';
import { runTurn, type TurnHooks } from '../runner/run.ts';
import { oneLine, truncate } from '../system/text.ts';
import { MINUTE_MS } from '../system/time.ts';
import type { CallContext } from './tool.ts';

export interface TurnCall extends TurnRequest {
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
export function withProgress<T>({ signal, progress }: CallContext, work: (hooks: TurnHooks) => Promise<T>): Promise<T> {
  const onEvent = (event: AgentEvent): void => {
    const line = progressLine(event);
    if (line) progress(truncate(oneLine(line), 160));
  };
  // A host gives up on a call that stays silent, and does not tell the server.
  const heartbeat = setInterval(() => progress('still working'), MINUTE_MS);
  return work({ signal, onEvent }).finally(() => clearInterval(heartbeat));
}

/** Runs the turn of a tool call, in the background if it asks, with progress for the host if not. */
export async function runTurnCall(call: TurnCall, context: CallContext, hooks: TurnHooks = {}): Promise<TurnResult> {
  const { background, terminal, ...fields } = call;
  const request = { ...fields, ...context.caller };
  let pane: Promise<string | undefined> | undefined;
  const onJob = ({ jobId }: { jobId: string }): void => {
    if (terminal) pane ??= openTailPane(jobId);
  };
  const result = await withProgress(context, (reporting) =>
    background ? startInBackground(request) : runTurn(request, { ...hooks, ...reporting, onJob }),
  );
  // The caller gave up before it had the job's id, so it could never stop the turn.
  if (result.outcome === 'unknown' && context.signal.aborted && !result.replayed) {
    return toResult(await cancelJob(result.jobId));
  }
  if (result.outcome === 'unknown') onJob(result);
  const warning = await pane;
  return warning ? { ...result, warnings: [...result.warnings, warning] } : result;
}
