// Claude Code has two shell tools. Tandem parses only Bash, so a PowerShell command is respelled first.

import { isObject } from '../fields.ts';
import type { ToolCall } from './tool-call.ts';

export const SHELL_TOOLS = ['Bash', 'PowerShell'];

export const isShellTool = (name: unknown): boolean => SHELL_TOOLS.includes(name as string);

const quoted = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/** A here-string, a string in single or double quotes, or a comment. */
const LITERAL = /(@'\r?\n.*?\n'@|@"\r?\n.*?\n"@|'(?:[^']|'')*'|"(?:[^"`]|`.|"")*"|<#.*?#>|(?<!\S)#[^\n]*)/s;

function respellLiteral(text: string): string {
  if (/^<?#/.test(text)) return '';
  if (text.startsWith('@')) return quoted(text.slice(2, -2).trim());
  if (text.startsWith("'")) return quoted(text.slice(1, -1).replaceAll("''", "'"));
  const escapes = /\\|`(.)|""/gs;
  return `"${text.slice(1, -1).replace(escapes, (all, char = all[0]) => (/["$`\\]/.test(char) ? `\\${char}` : char))}"`;
}

function respellCode(code: string): string {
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
    .map((part, index) => (index % 2 === 1 ? respellLiteral(part) : respellCode(part)))
    .join('');
}

export function asBashCall(call: ToolCall): ToolCall {
  const { name, input } = call;
  if (!isObject(input) || typeof input.command !== 'string') return call;
  return { ...call, input: { ...input, command: asBash(name, input.command) } };
}
