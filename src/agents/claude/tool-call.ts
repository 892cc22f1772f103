// A tool call of Claude Code's. It has two shell tools, and Tandem parses only Bash, so PowerShell is translated first.

import type { Row } from '../../log/row.ts';
import { asText, fieldsOf } from '../fields.ts';

export interface CallEnding {
  /** Absent when the call failed. */
  response?: unknown;
  error?: string;
  wasInterrupted?: boolean;
}

/** One finished tool call of Claude Code's, as a hook's payload or a transcript shows it. */
export interface FinishedCall extends CallEnding {
  id?: string;
  name: string;
  input: unknown;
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

/** The text of a response that is a string or a list of content blocks. */
export function textOf(response: unknown): string | undefined {
  if (!Array.isArray(response)) return asText(response);
  return response.map((block) => asText(block) ?? asText(fieldsOf(block).text) ?? '').join('');
}

/** Every tool of a server named `codex`, in user scope or from a plugin. Also a hook matcher. */
export const CODEX_TOOLS = '^mcp__(plugin_.+_)?codex__';

/** The tools of a server named `codex` that run a turn, in user scope or from a plugin. Also a hook matcher. */
export const CODEX_TURN_TOOLS = '^mcp__(plugin_.+_)?codex__codex(-reply|-review)?$';

export const SHELL_TOOLS = ['Bash', 'PowerShell'];

export const isShellTool = (name: unknown): boolean => SHELL_TOOLS.includes(name as string);

const quoted = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/** A here-string, a string in single or double quotes, or a comment. */
const LITERAL = /(@'\r?\n.*?\n'@|@"\r?\n.*?\n"@|'(?:[^']|'')*'|"(?:[^"`]|`.|"")*"|<#.*?#>|(?<!\S)#[^\n]*)/s;

function translateLiteral(text: string): string {
  if (/^<?#/.test(text)) return '';
  if (text.startsWith('@')) return quoted(text.slice(2, -2).trim());
  if (text.startsWith("'")) return quoted(text.slice(1, -1).replaceAll("''", "'"));
  const escapes = /\\|`(.)|""/gs;
  return `"${text.slice(1, -1).replace(escapes, (all, char = all[0]) => (/["$`\\]/.test(char) ? `\\${char}` : char))}"`;
}

function translateCode(code: string): string {
  return (
    code
      .replace(/`\r?\n/g, ' ')
      .replace(/[`\r]/g, '')
      .replaceAll('\\', '/')
      // A block, a subexpression and the right side of an assignment can each hold a command.
      .replace(/[$@]?[({]|[)}]|\$[\w:]+\s*\+?=/g, '\n')
      .replace(/(^|[;|\n]|&&)\s*(?:[&.]|Start-Process(?:\s+-FilePath)?)\s/gi, '$1 ')
      .replace(/\s-ArgumentList\b/gi, '')
      .replace(
        /\b(?:Invoke-Expression|iex|cmd(?:\.exe)?\s+\/c|(?:pwsh|powershell)(?:\.exe)?(?:\s+-\w+)*?\s+-c(?:ommand)?)\s/gi,
        'eval ',
      )
  );
}

/** Close enough to tell which programs a command runs, and with which words. The result is never run. */
export function asBash(tool: string, command: string): string {
  if (tool !== 'PowerShell') return command;
  return command
    .split(LITERAL)
    .map((part, index) => (index % 2 === 1 ? translateLiteral(part) : translateCode(part)))
    .join('');
}

export const scriptOf = (tool: string, input: unknown): string => asBash(tool, asText(fieldsOf(input).command) ?? '');
