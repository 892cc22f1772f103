import { printable } from '../system/text.ts';

export type Format = 'text' | 'json';

/** Data goes to stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text).replace(/\n$/, '')}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value ?? null, null, 2)}\n`);
}

export function printAs<T>(format: Format, value: T, asText: (value: T) => string): void {
  if (format === 'json') printJson(value);
  else print(asText(value));
}

/** Everything that is not data goes to stderr. */
export function printNotice(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
