import * as z from 'zod/mini';
import { completedRow, type Delegation, delegationsIn, taskNotificationsIn } from '../agents/claude/delegation.ts';
import type { HookPayload } from '../agents/claude/hook-payload.ts';
import { activeSkill, finishedCall, MAX_PAYLOAD_BYTES, parseHookPayload } from '../agents/claude/hook-payload.ts';
import { LOGGING, readSomeSettings } from '../config/for-hooks.ts';
import { recordHookFault } from '../log/faults.ts';
import type { Row } from '../log/row.ts';
import { appendRows } from '../log/store.ts';
import { sweep } from '../system/home.ts';
import { readStdin } from '../system/stdin.ts';
import { Store } from '../system/store.ts';

// Rows of turns that run on as background tasks. While this folder is empty, a prompt does not start the hook.
const pending = new Store('run/pending', /^\w{1,64}$/, z.custom<Row>());

function endedTasks(prompt: string): Delegation[] {
  sweep(['run/pending']);
  return taskNotificationsIn(prompt).flatMap((notification) => {
    const launched = pending.read(notification.taskId);
    if (launched) pending.remove(notification.taskId);
    return launched ? { row: completedRow(launched, notification, Date.now()) } : [];
  });
}

function observe(payload: HookPayload): Delegation[] {
  if (payload.hook_event_name === 'UserPromptSubmit') return endedTasks(payload.prompt ?? '');
  const call = finishedCall(payload);
  if (!call) return [];
  return delegationsIn(call, {
    observer: 'hook',
    endedAt: Date.now(),
    durationMs: payload.duration_ms,
    findSkill: () => activeSkill(payload),
    viaAgent: payload.agent_id !== undefined,
    subagent: payload.agent_id && payload.agent_type,
  });
}

async function touchThread(row: Row): Promise<void> {
  // Only Tandem's bridge names the turn, and it has counted that itself.
  if (!row.threadId || row.turnId) return;
  const { upsertThread, withTurn } = await import('../threads/catalog.ts');
  // Only the turn that began a thread says where it lives and what it may do.
  const { ts, toolUseId, agent, skill } = row;
  const sighting = row.newThread ? row : { ts, toolUseId, agent, skill };
  await upsertThread(row.threadId, (thread) => withTurn(thread, sighting));
}

async function record(text: string): Promise<void> {
  const delegations = text.trim() === '' ? [] : observe(parseHookPayload(text));
  if (delegations.length === 0) return;
  const { improvementLoop, threads, usageMode } = readSomeSettings(LOGGING);
  const logs = improvementLoop === 'auto-on-skill' || improvementLoop === 'periodic';
  if (!logs && threads === 'off') return;

  if (logs) appendRows(delegations.map(({ row }) => ({ ...row, usageMode })));
  for (const { row, taskId } of delegations) {
    if (taskId) pending.write(taskId, row);
    if (threads !== 'off') await touchThread(row);
  }
}

/** Never fails and never prints: Claude Code would show either to the user or the model. */
export async function runLogHook(): Promise<void> {
  try {
    await record(await readStdin("The hook's payload", MAX_PAYLOAD_BYTES));
  } catch (error) {
    recordHookFault(error);
  }
}
