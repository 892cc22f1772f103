// What Claude Code cut from a tool's output. It is told from the text, as a subagent's file has nothing else.

import type { ToolOutput } from '../../../log/request.ts';
import type { ModelContext } from '../../context.ts';
import { subjectOf } from '../../context.ts';
import type { Fields } from '../../fields.ts';
import { asText, fieldsOf } from '../../fields.ts';
import { isShellTool } from '../shell-tools.ts';
import { textOf } from '../tool-call.ts';
import type { SkimmedResult } from './lines.ts';
import { resultBytes } from './messages.ts';

export type Result = Omit<ToolOutput, 'tool'>;

const PERSISTED = '<persisted-output>';
const SIZE = String.raw`\(([\d.]+) ?(tokens|bytes|KB|MB|GB)\)`;
const PREVIEW = new RegExp(`^${PERSISTED}\\s*Output too large ${SIZE}`);
/** A range of lines or a notebook that is over the cap is refused whole. */
const REFUSED_READ = /^(?:<tool_use_error>)?File content \((\d+) (tokens)\) exceeds maximum/;
const CUT_FAILURE = /\n\.\.\. \[(\d+) characters truncated\] \.\.\.\n/;
const PARTIAL_READ = /: showing (?:lines 1-|the first )(\d+) of (\d+) /;
const SAVED_OUTPUT = /[\\/]tool-results[\\/][\w-]+\.\w+/;
/** The size of a token is assumed. */
const UNIT_BYTES: Record<string, number> = { tokens: 4, bytes: 1, KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };
const KEPT_FILES = 16;

export const isPreview = ({ start }: SkimmedResult, line: Buffer): boolean =>
  line.toString('latin1', start, start + PERSISTED.length) === PERSISTED;

export function toResult(block: Fields): Result {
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
export function isRefetch(block: Fields, { cutFiles }: ModelContext): boolean {
  const { name } = block;
  if (name !== 'Read' && name !== 'Grep' && !isShellTool(name)) return false;
  const { file_path: file, path, command, offset, limit, allow_large: isWhole } = fieldsOf(block.input);
  if (SAVED_OUTPUT.test(asText(file ?? path ?? command) ?? '')) return true;
  return (offset ?? limit ?? isWhole) !== undefined && cutFiles?.includes(fileReadBy(block) ?? '') === true;
}
