// Tells whether a call goes back for an output that was cut: it runs the same command, or reads the same file.
import { commandsIn, type ShellCommand } from '../../../system/shell.ts';
import { subjectOf } from '../../context.ts';

const COMMAND = /\b(?:cmd|command)["']?\s*:\s*(?:\[(?:"[^"]*",\s*)*)?(["'`])((?:(?!\1)[^\\]|\\.)*)\1/gs;
const SHELLS = new Set(['exec_command', 'shell_command', 'shell']);
/** Programs that read files, each with the number of operands that it has when it only filters a pipe. */
const READERS = new Map(Object.entries({ cat: 0, nl: 0, head: 1, tail: 1, sed: 1, awk: 1, rg: 1, grep: 1 }));
const FILE = /^(?:\.\/)?([\w./@~-]*\w\.[A-Za-z]\w*)$/;
/** A longer call writes something. */
const MAX_INPUT_CHARS = 4000;

function subjectsOfCommand({ program, args }: ShellCommand): string[] {
  const words = args.map(({ value }) => value);
  const whole = [[program, ...words].join(' ')];
  const whenFiltering = READERS.get(program);
  if (whenFiltering === undefined || (program === 'sed' && words.some((word) => word.startsWith('-i')))) return whole;
  const files = words.flatMap((word) => FILE.exec(word)?.[1] ?? []);
  return files.length > 0 || words.filter((word) => !word.startsWith('-')).length <= whenFiltering ? files : whole;
}

/** The files that a call's commands read, and its other commands, as hashes. */
export function subjectsOf(input: string): string[] {
  if (input.length > MAX_INPUT_CHARS) return [];
  return [...input.matchAll(COMMAND)]
    .flatMap(([, , quoted = '']) => commandsIn(quoted.replace(/\\(.)/gs, (_, char) => (char === 'n' ? '\n' : char))))
    .flatMap(subjectsOfCommand)
    .map(subjectOf);
}

export function isRefetch(tools: string[], input: string, cut: string[]): boolean {
  const subjects = cut.length > 0 && tools.every((tool) => SHELLS.has(tool)) ? subjectsOf(input) : [];
  return subjects.length > 0 && subjects.every((subject) => cut.includes(subject));
}
