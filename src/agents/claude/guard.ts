// Decides each tool call of a Claude Code that Tandem started. It runs as a PreToolUse hook.

import { lstatSync, readlinkSync } from 'node:fs';
import { dirname, isAbsolute, join, parse, relative, sep } from 'node:path';
import * as z from 'zod/mini';
import { isInside } from '../../system/files.ts';
import { lenient } from '../../system/validate.ts';
import { POLICIES } from '../../system/vocabulary.ts';
import type { HookPayload } from './hook-payload.ts';

export const READING_TOOLS = ['Read', 'Grep', 'Glob'];
export const WRITING_TOOLS = ['Edit', 'Write', 'NotebookEdit'];
/** These act on the conversation alone. */
const HARMLESS_TOOLS = ['StructuredOutput', 'ToolSearch'];
/** A file in one of these can make git or an agent run a command. */
const PROTECTED_NAMES = ['.git', '.claude', '.codex', '.agents', '.mcp.json'];
const MAX_LINKS = 40;

export const guardRulesSchema = z.object({
  /** What file tools may read. A real path. */
  root: z.string(),
  /** The part of it that they may change, if any. */
  writable: z.optional(z.string()),
  policy: z.enum(POLICIES),
  allowedTools: z.array(z.string()),
});
export type GuardRules = z.infer<typeof guardRulesSchema>;

export interface Ruling {
  decision: 'allow' | 'deny';
  reason: string;
}

const text = lenient(z.string());
const inputSchema = z.object({ file_path: text, notebook_path: text, path: text, pattern: text, command: text });

const allow: Ruling = { decision: 'allow', reason: "Allowed by Tandem's policy." };
const deny = (reason: string): Ruling => ({ decision: 'deny', reason });

export const toolOfRule = (rule: string): string => rule.replace(/\(.*/s, '');

/** Where a write would land. Unlike `realpath`, it follows a link whose target does not exist yet. */
function destination(path: string, from: string, links = { left: MAX_LINKS }): string {
  const { root } = parse(path);
  let place = root || from;
  for (const part of path.slice(root.length).split(sep)) {
    place = join(place, part);
    if (!lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink()) continue;
    if (links.left-- === 0) throw new Error(`${path} has too many links.`);
    place = destination(readlinkSync(place), dirname(place), links);
  }
  return place;
}

/** The system resolves `..` after a link, and Claude Code before it, so both readings must pass. */
function placesOf(path: string, cwd: string): string[] {
  const whole = isAbsolute(path) ? path : `${cwd}${sep}${path}`;
  return [whole, join(whole)].map((reading) => destination(reading, cwd));
}

function ruleOnFile({ root, writable }: GuardRules, payload: HookPayload): Ruling | undefined {
  const { tool_name: tool = '', cwd = root, transcript_path: transcript } = payload;
  const input = inputSchema.parse(payload.tool_input);
  const named = [input.file_path, input.notebook_path, input.path].flatMap((path) => path?.trim() ?? []);
  const pattern = tool === 'Glob' ? input.pattern : undefined;
  if (pattern && isAbsolute(pattern)) named.push(pattern);
  const outside = deny(`File tools stay inside the workspace, ${root}.`);
  if (named.some((path) => path.startsWith('~')) || /(^|[/{,])\.\.($|[/},])/.test(pattern ?? '')) return outside;

  const places = (named.length > 0 ? named : [cwd]).flatMap((path) => placesOf(path, cwd));
  if (READING_TOOLS.includes(tool)) {
    // Claude Code moves a long tool result to the session's own folder, and reads it from there.
    const readable = [root, ...(transcript ? [destination(transcript.replace(/\.jsonl$/, ''), root)] : [])];
    return places.every((place) => readable.some((folder) => isInside(place, folder))) ? undefined : outside;
  }
  if (!writable) return deny('This turn is read-only.');
  if (!places.every((place) => isInside(place, writable))) return deny(`This turn writes only inside ${writable}.`);
  const parts = places.flatMap((place) => relative(writable, place).toLowerCase().split(sep));
  const guarded = PROTECTED_NAMES.find((name) => parts.includes(name));
  return guarded ? deny(`${guarded} is not open to file tools, since it can make programs run.`) : allow;
}

/** One command with plain words: nothing chained, redirected or substituted. */
function isPlainCommand(command: string): boolean {
  return /^(?:[^'"\\;&|<>()$`\n\r]|'[^']*'|"[^"\\$`]*")*$/.test(command);
}

function matches(pattern: string, text: string): boolean {
  const pieces = pattern.split('*').map((piece) => piece.replace(/[^\w ]/g, '\\$&'));
  return new RegExp(`^${pieces.join('.*').replace(/ \.\*$/, '( .*)?')}$`, 's').test(text);
}

function isListed({ allowedTools }: GuardRules, { tool_name: tool = '', tool_input }: HookPayload): boolean {
  return allowedTools.some((rule) => {
    const pattern = rule.match(/^Bash\((.*)\)$/)?.[1]?.replace(/:\*$/, ' *');
    if (pattern === undefined) return matches(rule, tool) || (rule.startsWith('mcp__') && tool.startsWith(`${rule}__`));
    const command = (tool === 'Bash' && inputSchema.parse(tool_input).command?.trim()) || '';
    return command !== '' && isPlainCommand(command) && matches(pattern, command);
  });
}

/** Undefined leaves the call to the user's own permission rules. */
export function ruleOn(rules: GuardRules, payload: HookPayload): Ruling | undefined {
  const { tool_name: tool = '' } = payload;
  if (rules.policy === 'trusted') return allow;
  if (HARMLESS_TOOLS.includes(tool)) return undefined;
  const listed = isListed(rules, payload);
  if (rules.policy === 'strict' && !listed && !READING_TOOLS.includes(tool)) {
    return deny(`Only these are allowed in this turn: ${[...READING_TOOLS, ...rules.allowedTools].join(', ')}.`);
  }
  if (READING_TOOLS.includes(tool) || WRITING_TOOLS.includes(tool)) return ruleOnFile(rules, payload);
  return listed ? allow : undefined;
}
