import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Command, type CommandOptions, InvalidArgumentError, Option } from 'commander';
import { isValid, parseISO } from 'date-fns';
import type * as z from 'zod/mini';
import { repositoryOf } from '../log/project.ts';
import { parseDuration } from '../system/time.ts';
import { AGENTS, modelNameSchema, skillNameSchema } from '../system/vocabulary.ts';

export function formatOption(formats: readonly string[] = ['text', 'json']): Option {
  return new Option('--format <format>', 'how to print the result').choices(formats).default(formats[0]);
}

/** A subcommand that has `--format`. */
export function subcommand(parent: Command, usage: string, description: string, options?: CommandOptions): Command {
  return parent.command(usage, options).description(description).addOption(formatOption());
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

export function approvalPolicyOption(): Option {
  const policies = ['untrusted', 'on-failure', 'on-request', 'never'];
  return choiceOption('--approval-policy <policy>', "Codex's approval policy, for the record", policies);
}

function matching(schema: z.ZodMiniType<string>): (text: string) => string {
  return (text) => {
    const fault = schema.safeParse(text).error?.issues[0]?.message;
    if (fault) throw new InvalidArgumentError(`${fault.replace('expected', 'Give')}.`);
    return text;
  };
}

export const skillName = matching(skillNameSchema);
export const modelName = matching(modelNameSchema);

/** A time with no offset is local, as people mean it. */
export function time(text: string): Date {
  const parsed = parseISO(text.trim());
  if (isValid(parsed) && /^\d{4}-\d\d-\d\d/.test(text.trim())) return parsed;
  throw new InvalidArgumentError('Give a date or time such as 2026-05-20 or 2026-05-20T14:30:00Z.');
}

export function variableOption(): Option {
  const add = (text: string, values: Map<string, string> = new Map()): Map<string, string> => {
    const [, name, value = ''] = text.match(/^([^=]+)=(.*)$/s) ?? [];
    if (name === undefined) throw new InvalidArgumentError('Give it as name=value.');
    return values.set(name, value);
  };
  return new Option('--var <name=value>', "a value for one of the routine's variables; repeat for more").argParser(add);
}

export function filled(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError('Give a value, or leave the option out.');
  return text;
}

/** A shell leaves the `~` of `--project=~/app` alone. */
export function projectFolder(text: string): string {
  const path = filled(text).replace(/^~(?=$|[\\/])/, homedir);
  if (!/^\.\.?$|[\\/]/.test(path)) return path;
  // A worktree stands for its whole repository.
  const folder = resolve(path);
  return (existsSync(join(folder, '.git')) && repositoryOf(folder)) || folder;
}

export const fromOption = (): Option =>
  new Option('--from <paths...>', 'read these exports, or folders of them, in place of your own log');

/** Gives a command the options of a `Filter`, and `--from`. */
export function addFilterOptions(command: Command): Command {
  return command
    .option('--project <folder>', 'only this repository or folder, by path or by name', projectFolder)
    .option('--skill <name>', 'only turns of this skill', filled)
    .addOption(choiceOption('--agent <agent>', "only this agent's use", AGENTS))
    .addOption(fromOption());
}
