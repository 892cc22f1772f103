// The format of an agent's history is no contract, so a field of another shape is as good as absent. These checks stand in for
// schemas, which took a quarter of an import's time.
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

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const asThreadId = (value: unknown): string | undefined =>
  typeof value === 'string' && isThreadId(value) ? canonicalThreadId(value) : undefined;

const YEAR_3000 = Date.UTC(3000);

const UTC_TIME = /^\d{4}-\d\d-\d\dT\d\d:[0-5]\d:[0-5]\d\.\d{3}Z$/;
let latestHour = { prefix: '1970-01-01T00', time: 0 };

/** `Date.parse` is slow, so it is left only the hour, which a file's records mostly share. */
function parseTime(text: string): number {
  if (!UTC_TIME.test(text) || text.startsWith('T24', 10)) return Date.parse(text);
  const prefix = text.slice(0, 13);
  if (prefix !== latestHour.prefix) latestHour = { prefix, time: Date.parse(`${prefix}:00:00Z`) };
  const digit = (at: number): number => text.charCodeAt(at) - 48;
  const seconds = 600 * digit(14) + 60 * digit(15) + 10 * digit(17) + digit(18);
  return latestHour.time + 1000 * seconds + 100 * digit(20) + 10 * digit(21) + digit(22);
}

/** In milliseconds. */
export function asTime(value: unknown): number | undefined {
  const time = typeof value === 'string' ? parseTime(value) : Number.NaN;
  return time >= 0 && time < YEAR_3000 ? time : undefined;
}
