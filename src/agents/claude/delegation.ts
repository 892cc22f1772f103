// Makes log rows of the turns that Claude Code handed to Codex, by an MCP call or a shell command.

import { resolve } from 'node:path';
import { promptFingerprint } from '../../log/fingerprint.ts';
import { OUTCOMES, type Row } from '../../log/row.ts';
import { parseLine } from '../../system/lines.ts';
import { isoTime } from '../../system/time.ts';
import { asSandbox, EFFORTS, modelNameSchema, skillNameSchema } from '../../system/vocabulary.ts';
import { isUuid } from '../../threads/id.ts';
import { type Failure, NOT_RUN } from '../agent.ts';
import { type CodexCall, codexCallsIn } from '../codex/command-line.ts';
import { classifyFailure } from '../codex/failure.ts';
import { type PrintedRun, printedFailure, readPrintedRuns } from '../codex/printed.ts';
import { asAmount, asText, asThreadId, fieldsOf } from '../fields.ts';
import type { ShellRun } from '../history.ts';
import type { CallEnding, CallReading, FinishedCall } from './tool-call.ts';
import { CODEX_TURN_TOOLS, isShellTool, scriptOf, textOf } from './tool-call.ts';

const APPROVAL_POLICIES = ['untrusted', 'on-failure', 'on-request', 'never'];
const SPILLED = /^Error: result \(([\d,]+) characters[^)]*\) exceeds maximum allowed tokens/;
const BACKGROUNDED = /^MCP tool ".*" is still running after .* moved to the background as task (\w+)/;

const asSkill = (value: unknown): string | undefined => skillNameSchema.safeParse(value).data;

type McpResult = Omit<CallReading, 'prompt'>;

function readMcpSuccess(response: unknown): McpResult | undefined {
  const text = textOf(response);
  const taskId = text?.match(BACKGROUNDED)?.[1];
  if (taskId) return { fields: { outcome: 'unknown' }, taskId, isUntimed: true };
  // A success despite its wording: the answer was too long and went to a file.
  const spilledSize = text?.match(SPILLED)?.[1];
  if (spilledSize) return { fields: { outcome: 'ok', responseChars: Number(spilledSize.replaceAll(',', '')) } };

  const reply = fieldsOf(text === undefined ? response : parseLine(Buffer.from(text)));
  if (reply.replayed === true) return undefined;
  const threadId = asThreadId(reply.threadId);
  const answer = (threadId || text === undefined ? textOf(reply.content) : undefined) ?? text;
  if (reply.isError === true && text === undefined) return readMcpFailure(answer ?? '');
  // Only Tandem's own bridge sends an outcome and a turn's id.
  const outcome = (threadId && OUTCOMES.find((known) => known === reply.outcome)) || 'ok';
  if (outcome === 'unknown') return { fields: { threadId, outcome }, isUntimed: true };
  const turnId = threadId && isUuid(String(reply.turnId)) ? String(reply.turnId) : undefined;
  return { fields: { threadId, turnId, outcome, responseChars: answer?.length } };
}

function readMcpFailure(error: string): McpResult | undefined {
  return error.startsWith(NOT_RUN) ? undefined : { fields: classifyFailure(error) };
}

/** The outcome part of an MCP call. Undefined when the call turns out to have been no turn. */
function readMcpResult({ response, error }: CallEnding): McpResult | undefined {
  return error === undefined ? readMcpSuccess(response) : readMcpFailure(error);
}

function readMcpCall(call: FinishedCall): CallReading[] {
  const result = new RegExp(CODEX_TURN_TOOLS).test(call.name) && readMcpResult(call);
  if (!result) return [];
  const input = fieldsOf(call.input);
  const isReply = call.name.endsWith('-reply');
  const asked = isReply ? (asThreadId(input.threadId) ?? asThreadId(input.conversationId)) : undefined;
  const answered = result.fields.threadId;
  const wasReplaced = asked && answered && asked.toLowerCase() !== answered.toLowerCase();
  const fields: CallReading['fields'] = {
    origin: 'mcp',
    newThread: !isReply,
    skill: asSkill(input.skill),
    cwd: call.cwd && resolve(call.cwd, asText(input.cwd) ?? ''),
    sandbox: asText(input.sandbox),
    approvalPolicy: APPROVAL_POLICIES.find((policy) => policy === input['approval-policy']),
    model: asText(input.model),
    effort: asText(input.effort) ?? asText(fieldsOf(input.config).model_reasoning_effort),
    ...result.fields,
    threadId: asked ?? answered,
    ...(wasReplaced && { outcome: 'silent-new-session' }),
  };
  return [{ ...result, fields, prompt: asText(input.prompt) }];
}

interface ScriptResult {
  output: string;
  status: 'succeeded' | 'failed' | 'timed-out' | 'interrupted' | 'running';
  /** The size of the whole output, where `output` is only its start. */
  fullSize?: number;
  taskId?: string;
}

function readScriptResult({ response, error }: CallEnding): ScriptResult {
  if (error !== undefined) {
    return { output: error, status: /^(Exit code \d+\n)?Command timed out/.test(error) ? 'timed-out' : 'failed' };
  }
  const { stdout, interrupted, backgroundTaskId, persistedOutputSize } = fieldsOf(response);
  const [output, taskId] = [asText(stdout) ?? textOf(response) ?? '', asText(backgroundTaskId)];
  if (taskId) return { output, status: 'running', taskId };
  return {
    output,
    status: interrupted === true ? 'interrupted' : 'succeeded',
    fullSize: asAmount(persistedOutputSize),
  };
}

/** Codex's own events count for more than the exit status, which a pipe or a later command can hide. */
function outcomeOfRun(
  call: CodexCall,
  run: PrintedRun,
  { status, output, fullSize }: ScriptResult,
): CallReading['fields'] {
  if (run.ending) return run.ending;
  if (status === 'timed-out') return { outcome: 'timeout', errorKind: 'timeout' };
  if (status === 'interrupted') return { outcome: 'user-cancelled' };
  if (status === 'running' || !call.ownsExitStatus) return { outcome: 'unknown' };
  if (status === 'failed') return printedFailure(output);
  const stoppedShort = run.isJson && fullSize === undefined;
  return { outcome: stoppedShort ? 'unknown' : 'ok' };
}

function readShellTurn(call: CodexCall, run: PrintedRun, result: ScriptResult, cwd?: string): CallReading['fields'] {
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
    ...outcomeOfRun(call, run, result),
    ...(wasReplaced && meantAnId && { outcome: 'silent-new-session' }),
  };
}

function readShellCall(call: FinishedCall): CallReading[] {
  const script = scriptOf(call.name, call.input);
  const calls = script.includes('codex') ? codexCallsIn(script).filter(({ action }) => action !== 'server') : [];
  if (calls.length === 0) return [];
  const result = readScriptResult(call);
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
      fields: { ...readShellTurn(turn, run, result, call.cwd), responseChars },
      prompt: turn.prompt,
      isUntimed: isRunning || !isAlone,
      taskId: turn.ownsExitStatus ? result.taskId : undefined,
    };
  });
}

/** What the result of a command that does not name Codex tells of any turn that ran behind it. */
export function readShellResult(call: CallEnding): Pick<ShellRun, 'printed' | 'cutShort'> {
  const { output, status } = readScriptResult(call);
  const printed = readPrintedRuns(output).flatMap((run) => {
    const threadId = asThreadId(run.threadId);
    const { outcome, errorKind }: Partial<Failure> = run.ending ?? {};
    return threadId ? { threadId, ...(outcome && { outcome, errorKind }), ...run.threadTokens } : [];
  });
  if (call.wasInterrupted || status === 'interrupted') return { printed, cutShort: 'user-cancelled' };
  if (status === 'timed-out') return { printed, cutShort: 'timeout' };
  return { printed, cutShort: status === 'running' ? 'unknown' : undefined };
}

/** What the observer knows beside the call itself. */
export interface CallContext {
  observer: 'hook' | 'transcript';
  endedAt: number;
  durationMs?: number;
  /** Asked only once the call is known to be a delegation. */
  findSkill: () => string | undefined;
  viaAgent: boolean;
  subagent?: string;
}

export interface Delegation {
  row: Row;
  /** Set while the turn runs on as a background task of Claude Code's. */
  taskId?: string;
}

/** The turns that a tool call handed to Codex: usually none or one, but a script can run several. */
export function delegationsIn(call: FinishedCall, context: CallContext): Delegation[] {
  const { observer, endedAt, durationMs, viaAgent, subagent } = context;
  const readings = isShellTool(call.name) ? readShellCall(call) : readMcpCall(call);
  return readings.map(({ fields, prompt, isUntimed, taskId }, index) => ({
    taskId,
    row: {
      ts: isoTime(endedAt),
      observer,
      agent: 'codex',
      tool: call.name,
      toolUseId: call.id && (index === 0 ? call.id : `${call.id}#${index + 1}`),
      ...fields,
      // The caller's words are stored only where they have the shape of a name, so that no text slips in.
      threadId: asThreadId(fields.threadId),
      sandbox: asSandbox(fields.sandbox),
      model: modelNameSchema.safeParse(fields.model).data,
      modelPinned: fields.model ? true : undefined,
      effort: EFFORTS.find((effort) => effort === fields.effort),
      skill: fields.skill ?? asSkill(context.findSkill()),
      viaAgent,
      subagent,
      startedAt: durationMs === undefined ? undefined : isoTime(endedAt - durationMs),
      elapsedMs: isUntimed ? undefined : durationMs,
      promptChars: prompt?.length,
      // The row of a turn that Tandem ran has this already, and loading `node:crypto` takes a tenth of the hook's time.
      fingerprint: prompt && !(fields.turnId && observer === 'hook') ? promptFingerprint(prompt) : undefined,
      ...(call.wasInterrupted && { outcome: 'user-cancelled', errorKind: undefined }),
    },
  }));
}

export interface TaskNotification {
  taskId: string;
  status: string;
  /** An MCP task's reply or error. A shell task has none. */
  result?: string;
}

/** Claude Code reports the end of background tasks as text, in a prompt. */
export function taskNotificationsIn(text: string): TaskNotification[] {
  return text
    .split('<task-notification>')
    .slice(1)
    .flatMap((body) => {
      const taskId = body.match(/<task-id>(\w+)<\/task-id>/)?.[1];
      const status = body.match(/<status>(\w+)<\/status>/)?.[1];
      const result = body.match(/<result>\n?(.*)<\/result>/s)?.[1]?.trimEnd();
      return taskId && status ? { taskId, status, result } : [];
    });
}

function outcomeOfTask({ status, result }: TaskNotification): Partial<Row> | undefined {
  if (status === 'completed')
    return result === undefined ? { outcome: 'ok' } : readMcpResult({ response: result })?.fields;
  if (status === 'failed') return readMcpResult({ error: result ?? '' })?.fields;
  return { outcome: 'user-cancelled' };
}

/** A second row for a backgrounded turn, now that it has ended. Both have the same tool-use id, so they merge. */
export function completedRow(launched: Row, notification: TaskNotification, endedAt: number): Row {
  const ending = outcomeOfTask(notification);
  return {
    ...launched,
    ...ending,
    ts: isoTime(endedAt),
    threadId: launched.threadId ?? ending?.threadId,
    elapsedMs: launched.startedAt ? endedAt - Date.parse(launched.startedAt) : undefined,
  };
}
