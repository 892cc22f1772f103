import { InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../system/time.ts';

export function formatOption(formats: readonly string[] = ['text', 'json']): Option {
  return new Option('--format <format>', 'how to print the result').choices(formats).default(formats[0]);
}

export function choiceOption(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices);
}

export function wholeNumber(minimum: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text.trim()) && Number(text) >= minimum) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${minimum} or more.`);
  };
}

/** In milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text);
  if (!ms) throw new InvalidArgumentError('Give a number and a unit, such as 90s, 30m, 12h or 30d.');
  return ms;
}

export function commaList(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}
