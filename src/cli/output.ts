import type { Command } from 'commander';
import type { Collection } from '../system/files.ts';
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

/** The action of a command that prints what `work` returns, in its `--format`. `work` gets the action's arguments. */
export function printing<Args extends unknown[], T>(
  work: (...args: Args) => T | Promise<T>,
  asText: (value: T) => string,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    printAs(this.opts().format, await work(...args), asText);
  };
}

/** Names the records that could not be read, and returns the others. */
export function readable<T>({ items, problems }: Collection<T>): T[] {
  for (const problem of problems) printNotice(problem);
  return items;
}

/** Everything that is not data goes to stderr. */
export function printNotice(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
