// Tells whether a call goes back for an output that was cut: it runs the same command, or reads the same file.
import { commandsIn, filesReadBy } from '../../../system/shell.ts';
import { subjectOf } from '../../context.ts';

const COMMAND = /\b(?:cmd|command)["']?\s*:\s*(?:\[(?:"[^"]*",\s*)*)?(["'`])((?:(?!\1)[^\\]|\\.)*)\1/gs;
const SHELLS = new Set(['exec_command', 'shell_command', 'shell']);
/** A longer call writes something. */
const MAX_INPUT_CHARS = 4000;

/** The shell scripts in a call's arguments, or in its JavaScript. */
export const scriptsIn = (input: string): string[] =>
  [...input.slice(0, MAX_INPUT_CHARS).matchAll(COMMAND)].map(([, , quoted = '']) =>
    quoted.replace(/\\(.)/gs, (_, char) => (char === 'n' ? '\n' : char)),
  );

/** The files that a call's commands read, and its other commands, as hashes. */
export function subjectsOf(input: string): string[] {
  if (input.length > MAX_INPUT_CHARS) return [];
  return scriptsIn(input)
    .flatMap((script) => commandsIn(script))
    .flatMap(
      (command) => filesReadBy(command) ?? [command.program, ...command.args.map(({ value }) => value)].join(' '),
    )
    .map(subjectOf);
}

export function isRefetch(tools: string[], input: string, cut: string[]): boolean {
  const subjects = cut.length > 0 && tools.every((tool) => SHELLS.has(tool)) ? subjectsOf(input) : [];
  return subjects.length > 0 && subjects.every((subject) => cut.includes(subject));
}
