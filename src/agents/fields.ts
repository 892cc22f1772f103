// The format of an agent's history is undocumented, so a field of the wrong type is treated as absent. These checks
// replace zod schemas, which took a quarter of an import's time.

import { isRecordedModel } from '../system/vocabulary.ts';
import { canonicalThreadId, isThreadId } from '../threads/id.ts';

export type Fields = Record<string, unknown>;

const NO_FIELDS: Fields = {};
const MAX_LABEL_CHARS = 4096;
const MAX_AMOUNT = 2 ** 40;

export const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

export const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : NO_FIELDS);

export const asText = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** A name or a path, short enough for the log. */
export const asLabel = (value: unknown): string | undefined =>
  typeof value === 'string' && value.length <= MAX_LABEL_CHARS ? value : undefined;

export const asAmount = (value: unknown): number | undefined =>
  typeof value === 'number' && value >= 0 && value <= MAX_AMOUNT ? value : undefined;

export const asCount = (value: unknown): number => Math.round(asAmount(value) ?? 0);

/** The name of a tool, a skill, a model or the like. Its shape keeps text from being stored as one. */
export const asName = (value: unknown): string | undefined =>
  typeof value === 'string' && /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:/@[\]-]{0,127}$/u.test(value) ? value : undefined;

export const asModel = (value: unknown): string | undefined =>
  typeof value === 'string' && isRecordedModel(value) ? value : undefined;

/** The size of a text, and 0 for anything else. */
export const bytesOf = (value: unknown): number => (typeof value === 'string' ? Buffer.byteLength(value) : 0);

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** The texts of a content that is a string or a list of blocks. A block without text, such as an image, gives ''. */
export const textsIn = (content: unknown): string[] =>
  typeof content === 'string' ? [content] : listOf(content).map((block) => asText(fieldsOf(block).text) ?? '');

export const asThreadId = (value: unknown): string | undefined =>
  typeof value === 'string' && isThreadId(value) ? canonicalThreadId(value) : undefined;

const YEAR_3000 = Date.UTC(3000);

/** In milliseconds. */
export function asTime(value: unknown): number | undefined {
  const time = typeof value === 'string' ? Date.parse(value) : Number.NaN;
  return time >= 0 && time < YEAR_3000 ? time : undefined;
}
