import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { lenient } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';
import type { Failure } from '../agent.ts';
import { type CodexCall, codexCallsIn } from '../codex/command-line.ts';
import { type PrintedRun, printedFailure, readPrintedRuns } from '../codex/printed.ts';
import { asThreadId } from '../fields.ts';
import type { ShellRun } from '../history.ts';
import { type CallReading, type ToolCall, textOf } from './tool-call.ts';

const inputSchema = z.object({ command: z.string() });
const responseSchema = z.object({
  stdout: lenient(z.string()),
  interrupted: lenient(z.boolean()),
  backgroundTaskId: lenient(z.string()),
  persistedOutputSize: lenient(z.number()),
});

interface ScriptResult {
  output: string;
  status: 'succeeded' | 'failed' | 'timed-out' | 'interrupted' | 'running';
  /** The size of the whole output, where `output` is only its start. */
  fullSize?: number;
  taskId?: string;
}

function readResult({ response, error }: ToolCall): ScriptResult {
  if (error !== undefined) {
    return { output: error, status: /^(Exit code \d+\n)?Command timed out/.test(error) ? 'timed-out' : 'failed' };
  }
  const result = responseSchema.safeParse(response).data;
  const output = result?.stdout ?? textOf(response) ?? '';
  if (result?.backgroundTaskId) return { output, status: 'running', taskId: result.backgroundTaskId };
  return { output, status: result?.interrupted ? 'interrupted' : 'succeeded', fullSize: result?.persistedOutputSize };
}

/** Codex's own events count for more than the exit status, which a pipe or a later command can hide. */
function endingOf(call: CodexCall, run: PrintedRun, { status, output, fullSize }: ScriptResult): CallReading['fields'] {
  if (run.ending) return run.ending;
  if (status === 'timed-out') return { outcome: 'timeout', errorKind: 'timeout' };
  if (status === 'interrupted') return { outcome: 'user-cancelled' };
  if (status === 'running' || !call.ownsExitStatus) return { outcome: 'unknown' };
  if (status === 'failed') return printedFailure(output);
  const stoppedShort = run.isJson && fullSize === undefined;
  return { outcome: stoppedShort ? 'unknown' : 'ok' };
}

function readTurn(call: CodexCall, run: PrintedRun, result: ScriptResult, cwd?: string): CallReading['fields'] {
  const { resumeId, directory } = call;
  const wasReplaced = resumeId !== undefined && run.threadId !== undefined && run.threadId !== resumeId.toLowerCase();
  // A thread's name is a valid way to resume it, and cannot be compared with an id.
  const meantAnId = resumeId !== undefined && /^[0-9a-f-]*$/i.test(resumeId.trim());
  return {
    origin: call.origin,
    threadId: resumeId && isUuid(resumeId) ? resumeId : run.threadId,
    newThread: call.action !== 'resume',
    isReview: call.action === 'review' || undefined,
    cwd: cwd && directory !== null ? resolve(cwd, directory ?? '') : undefined,
    sandbox: call.sandbox,
    model: call.model,
    effort: call.effort,
    ...(call.action === 'start' && run.threadTokens),
    ...endingOf(call, run, result),
    ...(wasReplaced && meantAnId && { outcome: 'silent-new-session' }),
  };
}

export function readBashCall(call: ToolCall): CallReading[] {
  const script = inputSchema.safeParse(call.input).data?.command ?? '';
  const calls = script.includes('codex') ? codexCallsIn(script).filter(({ action }) => action !== 'server') : [];
  if (calls.length === 0) return [];
  const result = readResult(call);
  const runs = readPrintedRuns(result.output);
  // If one command printed several runs, it was inside a loop.
  const turns = calls.length === 1 && runs.length > 1 ? runs.flatMap(() => calls) : calls;
  const isAlone = turns.length === 1;
  return turns.map((turn, index) => {
    const run = (runs.length === turns.length && runs[index]) || {};
    const isRunning = turn.isDetached || result.status === 'running';
    const responseChars =
      isAlone && !isRunning && call.error === undefined ? (result.fullSize ?? result.output.length) : undefined;
    return {
      fields: { ...readTurn(turn, run, result, call.cwd), responseChars },
      prompt: turn.prompt,
      isUntimed: isRunning || !isAlone,
      taskId: turn.ownsExitStatus ? result.taskId : undefined,
    };
  });
}

/** What the result of a command that does not name Codex tells of any turn that ran behind it. */
export function readShellResult(call: ToolCall): Pick<ShellRun, 'printed' | 'cutShort'> {
  const { output, status } = readResult(call);
  const printed = readPrintedRuns(output).flatMap((run) => {
    const threadId = asThreadId(run.threadId);
    const { outcome, errorKind }: Partial<Failure> = run.ending ?? {};
    return threadId ? { threadId, ...(outcome && { outcome, errorKind }), ...run.threadTokens } : [];
  });
  if (call.wasInterrupted || status === 'interrupted') return { printed, cutShort: 'user-cancelled' };
  if (status === 'timed-out') return { printed, cutShort: 'timeout' };
  return { printed, cutShort: status === 'running' ? 'unknown' : undefined };
}
