// A rollout's format is no contract, so a field of another shape is as good as absent. These checks stand in for
// schemas, which took a quarter of an import's time.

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
