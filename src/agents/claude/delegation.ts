import { promptFingerprint } from '../../log/fingerprint.ts';
import type { Row } from '../../log/row.ts';
import { isoTime } from '../../system/time.ts';
import { asSandbox, EFFORTS, modelNameSchema, skillNameSchema } from '../../system/vocabulary.ts';
import { canonicalThreadId, isThreadId } from '../../threads/id.ts';
import { readBashCall } from './bash-call.ts';
import { readMcpCall, readMcpResult } from './mcp-call.ts';
import { asBashCall, SHELL_TOOLS } from './shell-tools.ts';
import type { ToolCall } from './tool-call.ts';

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
export function delegationsIn(call: ToolCall, context: CallContext): Delegation[] {
  const { observer, endedAt, durationMs, viaAgent, subagent } = context;
  const readings = SHELL_TOOLS.includes(call.name) ? readBashCall(asBashCall(call)) : readMcpCall(call);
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
      threadId: fields.threadId && isThreadId(fields.threadId) ? canonicalThreadId(fields.threadId) : undefined,
      sandbox: asSandbox(fields.sandbox),
      model: modelNameSchema.safeParse(fields.model).data,
      modelPinned: fields.model ? true : undefined,
      effort: EFFORTS.find((effort) => effort === fields.effort),
      skill: fields.skill ?? skillNameSchema.safeParse(context.findSkill()).data,
      viaAgent,
      subagent,
      startedAt: durationMs === undefined ? undefined : isoTime(endedAt - durationMs),
      elapsedMs: isUntimed ? undefined : durationMs,
      promptChars: prompt?.length,
      fingerprint: prompt ? promptFingerprint(prompt) : undefined,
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

function endingOf({ status, result }: TaskNotification): Partial<Row> | undefined {
  if (status === 'completed')
    return result === undefined ? { outcome: 'ok' } : readMcpResult({ response: result })?.fields;
  if (status === 'failed') return readMcpResult({ error: result ?? '' })?.fields;
  return { outcome: 'user-cancelled' };
}

/** A second row for a backgrounded turn, now that it has ended. Both have the same tool-use id, so they merge. */
export function completedRow(launched: Row, notification: TaskNotification, endedAt: number): Row {
  const ending = endingOf(notification);
  return {
    ...launched,
    ...ending,
    ts: isoTime(endedAt),
    threadId: launched.threadId ?? ending?.threadId,
    elapsedMs: launched.startedAt ? endedAt - Date.parse(launched.startedAt) : undefined,
  };
}
