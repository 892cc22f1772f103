import * as z from 'zod/mini';
import type { Row } from '../../log/row.ts';
import { lenient } from '../../system/validate.ts';

/** One finished tool call of Claude Code's, as a hook's payload or a transcript shows it. */
export interface ToolCall {
  id?: string;
  name: string;
  input: unknown;
  /** Absent when the call failed. */
  response?: unknown;
  error?: string;
  wasInterrupted?: boolean;
  cwd?: string;
}

/** What the call alone tells about one turn. */
export interface CallReading {
  fields: Omit<Row, 'ts' | 'observer'>;
  /** Held in memory to be measured, never stored. */
  prompt?: string;
  /** The call's time is not the turn's: the turn runs on, or shared the call with others. */
  isUntimed?: boolean;
  /** The background task whose notification will bring the outcome. */
  taskId?: string;
}

const blocksSchema = z.array(z.union([z.string(), z.object({ text: lenient(z.string()) })]));

/** The text of a response that is a string or a list of content blocks. */
export function textOf(response: unknown): string | undefined {
  if (typeof response === 'string') return response;
  const blocks = blocksSchema.safeParse(response).data;
  return blocks?.map((block) => (typeof block === 'string' ? block : (block.text ?? ''))).join('');
}
