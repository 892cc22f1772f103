import type { AgentEvent } from '../agents/agent.ts';
import { describeActivity } from '../report/turn.ts';
import { oneLine, truncate } from '../system/text.ts';
import { MINUTE_MS } from '../system/time.ts';
import { startInBackground } from '../turns/detach.ts';
import { openTailPane } from '../turns/pane.ts';
import type { TurnRequest } from '../turns/request.ts';
import type { TurnResult } from '../turns/result.ts';
import { runTurn, type TurnHooks } from '../turns/run.ts';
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

/** Runs the turn of a tool call, in the background if it asks, with progress for the host if not. */
export async function runTurnCall(call: TurnCall, context: CallContext, hooks: TurnHooks = {}): Promise<TurnResult> {
  const { background, terminal, ...fields } = call;
  const { signal, progress, caller } = context;
  const request = { ...fields, ...caller };
  let pane: Promise<string | undefined> | undefined;
  const onJob = ({ jobId }: { jobId: string }): void => {
    if (terminal) pane ??= openTailPane(jobId);
  };
  const onEvent = (event: AgentEvent): void => {
    const line = progressLine(event);
    if (line) progress(truncate(oneLine(line), 160));
  };

  // A host gives up on a call that stays silent, and does not tell the server.
  const heartbeat = setInterval(() => progress('still working'), MINUTE_MS);
  const running = background ? startInBackground(request) : runTurn(request, { ...hooks, signal, onEvent, onJob });
  const result = await running.finally(() => clearInterval(heartbeat));
  if (result.outcome === 'unknown') onJob(result);
  const warning = await pane;
  return warning ? { ...result, warnings: [...result.warnings, warning] } : result;
}
