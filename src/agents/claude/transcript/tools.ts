// What a transcript says of tool calls, skills, and the outputs that Claude Code cut. A cut is told from the output's
// text, as a subagent's file has nothing else.

import type { ToolOutput } from '../../../log/request.ts';
import { SECOND_MS } from '../../../system/time.ts';
import { type ModelContext, subjectOf, type ToolUse } from '../../context.ts';
import { asCount, asName, asText, type Fields, fieldsOf, listOf, textsIn } from '../../fields.ts';
import { isShellTool, textOf } from '../tool-call.ts';

const POLLING_TOOLS = new Map<unknown, ToolUse['polled']>([
  ['BashOutput', 'command'],
  ['TaskOutput', 'command'],
  ['AgentOutputTool', 'subagent'],
]);

const COMMAND = /^(?:<command-(name|message)>[^<]*<\/command-\1>\s*){2}/;
const SLEEP = /^(?:start-)?sleep (?:-s(?:econds)? )?(\d{1,6})\s*$/i;

/**
 * The skill as the session lists it: a plugin's can be called without its prefix. Older versions list none, and there a
 * call or a command is all the evidence that there is.
 */
export function ifListed(skill: string | undefined, listed: string[] | undefined): string | undefined {
  if (!skill || !listed || listed.includes(skill)) return skill;
  return listed.find((name) => name.endsWith(`:${skill}`));
}

export function skillCalledBy({ name, input }: Fields, listed: string[] | undefined): string | undefined {
  if (name !== 'Skill') return undefined;
  const { skill, command } = fieldsOf(input);
  const typed = asText(skill ?? command)?.trim();
  return ifListed(asName(typed?.replace(/^\//, '')), listed);
}

/** The slash command that a prompt was typed as. Anyone can type these tags, so it counts only once it is listed. */
export const skillTypedIn = (prompt: string): string | undefined =>
  COMMAND.test(prompt) ? asName(prompt.match(/<command-name>\/?([^<]+)</)?.[1]) : undefined;

/** Without `names`, a description can hold lines that look like entries. The count then shows it. */
export function namesInListing({ names, content, skillCount }: Fields): string[] | undefined {
  const found = names ?? [...(asText(content) ?? '').matchAll(/^- ([\w.:-]+)(?:: |$)/gm)].map(([, name]) => name);
  const isExact = names !== undefined || listOf(found).length === skillCount;
  return isExact ? listOf(found).flatMap((name) => asName(name) ?? []) : undefined;
}

/** All the skills that a session has listed, after this attachment. Undefined while any part of the list is unknown. */
export function withListing(listed: string[] | undefined, attachment: Fields): string[] | undefined {
  if (attachment.type !== 'skill_listing' || (!listed && attachment.isInitial === false)) return listed;
  const names = namesInListing(attachment);
  return names && [...new Set([...(listed ?? []), ...names])];
}

export function toToolUse(block: Fields, context: ModelContext): ToolUse {
  const name = asName(block.name) ?? 'unknown';
  const { command, timeout } = fieldsOf(block.input);
  const seconds = isShellTool(name) ? asText(command)?.match(SLEEP)?.[1] : undefined;
  const polled = seconds ? 'command' : POLLING_TOOLS.get(name);
  const waitMs = seconds ? Number(seconds) * SECOND_MS : polled && asCount(timeout);
  return { name, polled, waitMs, isRefetch: isRefetch(block, context) };
}

/** The size of a result's text, as its line holds it. Images are left out, since they cost far less than their size. */
export function resultBytes({ content }: Fields): number {
  return textsIn(content).reduce((sum, text) => sum + Buffer.byteLength(JSON.stringify(text)) - '""'.length, 0);
}

export type OutputSize = Omit<ToolOutput, 'tool'>;

const PREVIEW = /^<persisted-output>\s*Output too large \(([\d.]+) ?(tokens|bytes|KB|MB|GB)\)/;
/** A range of lines or a notebook that is over the cap is refused whole. */
const REFUSED_READ = /^(?:<tool_use_error>)?File content \((\d+) (tokens)\) exceeds maximum/;
const CUT_FAILURE = /\n\.\.\. \[(\d+) characters truncated\] \.\.\.\n/;
const PARTIAL_READ = /: showing (?:lines 1-|the first )(\d+) of (\d+) /;
const SAVED_OUTPUT = /[\\/]tool-results[\\/][\w-]+\.\w+/;
/** The size of a token is assumed. */
const UNIT_BYTES: Record<string, number> = { tokens: 4, bytes: 1, KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };
const KEPT_FILES = 16;

export function outputSizeOf(block: Fields): OutputSize {
  const bytes = resultBytes(block);
  const text = textOf(block.content) ?? '';
  const isError = block.is_error === true || undefined;
  const [, amount, unit = ''] = (isError ? REFUSED_READ : PREVIEW).exec(text) ?? [];
  const dropped = isError ? Number(CUT_FAILURE.exec(text)?.[1] ?? 0) : 0;
  const fullBytes = amount ? Math.round(Number(amount) * (UNIT_BYTES[unit] ?? 1)) : bytes + dropped;
  return { bytes, fullBytes: fullBytes > bytes ? fullBytes : undefined, isError };
}

export function fileReadBy({ name, input }: Fields): string | undefined {
  const path = name === 'Read' ? asText(fieldsOf(input).file_path) : undefined;
  return path && subjectOf(path);
}

export function noteCutFile(context: ModelContext, file: string | undefined): void {
  if (file) context.cutFiles = [...(context.cutFiles ?? []).slice(1 - KEPT_FILES), file];
}

/** A notice follows the first page of a file. The rest is taken to have lines of the same length. */
export function notePartialRead(context: ModelContext, { type, banner, toolUseID }: Fields): void {
  const output = type === 'read_truncation_notice' && context.outputs.find(({ read }) => read?.id === toolUseID);
  const [, shown, total] = PARTIAL_READ.exec(asText(banner) ?? '') ?? [];
  if (!output || !(Number(total) > Number(shown) && Number(shown) > 0)) return;
  output.fullBytes = Math.round((output.bytes * Number(total)) / Number(shown));
  noteCutFile(context, output.read?.file);
}

/** Whether the call reads an output that was saved to a file, or more of a file that was cut. */
function isRefetch(block: Fields, { cutFiles }: ModelContext): boolean {
  const { name } = block;
  if (name !== 'Read' && name !== 'Grep' && !isShellTool(name)) return false;
  const { file_path: file, path, command, offset, limit, allow_large: isWhole } = fieldsOf(block.input);
  if (SAVED_OUTPUT.test(asText(file ?? path ?? command) ?? '')) return true;
  return (offset ?? limit ?? isWhole) !== undefined && cutFiles?.includes(fileReadBy(block) ?? '') === true;
}
