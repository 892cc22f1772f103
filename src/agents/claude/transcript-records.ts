// The parts of a transcript's records that we use. The format is internal to Claude Code, so most fields may be absent.

import * as z from 'zod/mini';
import type { Tokens } from '../../log/row.ts';
import { lenient } from '../../system/validate.ts';
import { skillNameSchema } from '../../system/vocabulary.ts';
import type { Fields } from '../fields.ts';
import { asCount, fieldsOf } from '../fields.ts';
import { isShellTool } from './shell-tools.ts';
import { type ToolCall, textOf } from './tool-call.ts';

const text = lenient(z.string());
const anything = z.optional(z.unknown());
const id = lenient(z.string().check(z.regex(/^[\w-]{1,128}$/)));

const blockSchema = z.object({
  type: text,
  id,
  name: text,
  input: anything,
  tool_use_id: id,
  content: anything,
  is_error: lenient(z.boolean()),
});

export const recordSchema = z.object({
  type: z.string(),
  timestamp: z.pipe(z.iso.datetime({ offset: true }), z.transform(Date.parse)),
  cwd: lenient(z.string().check(z.maxLength(4096))),
  message: lenient(z.object({ content: anything })),
  isSidechain: lenient(z.boolean()),
  attributionSkill: text,
  attributionAgent: lenient(skillNameSchema),
  toolUseId: id,
  toolUseResult: anything,
  toolDenialKind: text,
  toolCallEnded: text,
  mcpMeta: lenient(z.object({ structuredContent: z.looseObject({ threadId: z.string() }) })),
  content: anything,
  attachment: lenient(z.object({ prompt: anything })),
});

export type TranscriptRecord = z.infer<typeof recordSchema>;
export type Block = z.infer<typeof blockSchema>;

const blocksSchema = z.array(blockSchema);

export function blocksOf(
  { message }: Pick<TranscriptRecord, 'message'>,
  type: 'tool_use' | 'server_tool_use' | 'tool_result',
): Block[] {
  return blocksSchema.safeParse(message?.content).data?.filter((block) => block.type === type) ?? [];
}

/** The text of a prompt, queued or delivered. */
export function promptOf({ type, message, content, attachment }: TranscriptRecord): string {
  return textOf(type === 'user' ? message?.content : (content ?? attachment?.prompt)) ?? '';
}

const NEVER_RAN = /^(<tool_use_error>|PreToolUse:|Permission (to use|for this) |Claude requested permissions)/;
const STOPPED = /^(The user doesn't want to|\[Request interrupted by user)/;
const SHELL_TASK = /(?:^Command running in background with ID: |was moved to the background \(ID: )(\w+)/;

export interface CallEnding extends Pick<ToolCall, 'response' | 'error' | 'wasInterrupted'> {
  /** The record does not tell whether the call was refused or stopped while it ran. */
  mayNotHaveRun?: boolean;
}

function readError(error: string, { toolDenialKind, toolCallEnded }: TranscriptRecord): CallEnding | undefined {
  if (toolCallEnded === 'stopped_during_run') return { error, wasInterrupted: true };
  if (toolDenialKind !== undefined || NEVER_RAN.test(error)) return undefined;
  return STOPPED.test(error) ? { error, wasInterrupted: true, mayNotHaveRun: true } : { error };
}

/** A call's result as a hook would have been given it. Undefined for a call that was denied. */
export function readEnding(tool: string, block: Block, record: TranscriptRecord): CallEnding | undefined {
  const shown = textOf(block.content) ?? '';
  if (block.is_error) return readError(shown, record);
  // A subagent's transcript has only what the model was shown.
  const fromShown = isShellTool(tool) ? { stdout: shown, backgroundTaskId: shown.match(SHELL_TASK)?.[1] } : shown;
  return { response: record.mcpMeta?.structuredContent ?? record.toolUseResult ?? fromShown };
}

/** Claude Code files more than prompts as the user's: a command's output, an interruption, the end of a background task. */
export const isTypedPrompt = (text: string): boolean =>
  !/^(<task-notification>|<local-command-|\[Request interrupted)/.test(text);

export function toClaudeTokens(usage: Fields): Tokens {
  const cachedInputTokens = asCount(usage.cache_read_input_tokens);
  return {
    inputTokens: asCount(usage.input_tokens) + asCount(usage.cache_creation_input_tokens) + cachedInputTokens,
    cachedInputTokens,
    outputTokens: asCount(usage.output_tokens),
    reasoningTokens: asCount(fieldsOf(usage.output_tokens_details).thinking_tokens),
  };
}
