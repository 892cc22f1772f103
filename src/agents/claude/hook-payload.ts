// What Claude Code tells a hook.

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../system/errors.ts';
import { readTail } from '../../system/files.ts';
import { parseLine } from '../../system/lines.ts';
import { asAmount, asText, type Fields } from '../fields.ts';
import type { FinishedCall } from './tool-call.ts';

export const MAX_PAYLOAD_BYTES = 16 * 2 ** 20;

export function parseHookPayload(text: string) {
  const payload = parseLine(Buffer.from(text));
  if (!payload || Array.isArray(payload))
    throw new UserError("The hook's input was not a JSON object.", 'Pipe it the payload that Claude Code sends.');
  return {
    hook_event_name: asText(payload.hook_event_name),
    transcript_path: asText(payload.transcript_path),
    cwd: asText(payload.cwd),
    prompt: asText(payload.prompt),
    agent_id: asText(payload.agent_id),
    agent_type: asText(payload.agent_type),
    tool_name: asText(payload.tool_name),
    tool_use_id: asText(payload.tool_use_id),
    tool_input: payload.tool_input,
    tool_response: payload.tool_response,
    error: asText(payload.error),
    is_interrupt: payload.is_interrupt === true,
    duration_ms: asAmount(payload.duration_ms),
  };
}

export type HookPayload = ReturnType<typeof parseHookPayload>;

/** The call that a PostToolUse or PostToolUseFailure payload reports. */
export function finishedCall(payload: HookPayload): FinishedCall | undefined {
  const { hook_event_name: event = 'PostToolUse', tool_name: name } = payload;
  if (!name || !['PostToolUse', 'PostToolUseFailure'].includes(event)) return undefined;
  return {
    id: payload.tool_use_id,
    name,
    input: payload.tool_input,
    response: payload.tool_response,
    error: event === 'PostToolUseFailure' ? (payload.error ?? '') : undefined,
    wasInterrupted: payload.is_interrupt,
    cwd: payload.cwd,
  };
}

const TAIL_BYTES = 2 ** 20;

function tailLines(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return [];
  // Latin-1 is a plain copy; only the line that gets parsed is worth decoding.
  return readTail(path, TAIL_BYTES).toString('latin1').split('\n');
}

function lastResponseWith(lines: string[], marker: string): Fields | undefined {
  for (const line of lines.filter((line) => line.includes(marker)).reverse()) {
    const record = parseLine(Buffer.from(line, 'latin1'));
    if (record?.type === 'assistant') return record;
  }
  return undefined;
}

/** Payloads do not name the skill, but the transcript does: on the call's own record, else the latest before it. */
export function activeSkill({ transcript_path, agent_id, tool_use_id }: HookPayload): string | undefined {
  if (!transcript_path) return undefined;
  const ownTranscript =
    agent_id && join(transcript_path.replace(/\.jsonl$/, ''), 'subagents', `agent-${agent_id}.jsonl`);
  for (const path of ownTranscript ? [ownTranscript, transcript_path] : [transcript_path]) {
    const lines = tailLines(path);
    const record = (tool_use_id && lastResponseWith(lines, tool_use_id)) || lastResponseWith(lines, '"assistant"');
    if (record) return asText(record.attributionSkill);
  }
  return undefined;
}
