import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { readTail } from '../../system/files.ts';
import { parseJsonAs } from '../../system/validate.ts';
import type { HookPayload } from './hook-payload.ts';

const TAIL_BYTES = 2 ** 20;

const assistantSchema = z.object({ type: z.literal('assistant'), attributionSkill: z.optional(z.string()) });

function tailLines(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return [];
  // Latin-1 is a plain copy; only the line that gets parsed is worth decoding.
  return readTail(path, TAIL_BYTES).toString('latin1').split('\n');
}

function lastRecordWith(lines: string[], marker: string): z.infer<typeof assistantSchema> | undefined {
  for (const line of lines.filter((line) => line.includes(marker)).reverse()) {
    const record = parseJsonAs(assistantSchema, Buffer.from(line, 'latin1').toString());
    if (record) return record;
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
    const record = (tool_use_id && lastRecordWith(lines, tool_use_id)) || lastRecordWith(lines, '"assistant"');
    if (record) return record.attributionSkill;
  }
  return undefined;
}
