import { type Command, parse, type Statement, type Word } from 'unbash';
import { UserError } from './errors.ts';

/** More than a model writes in one call. Parsing takes seconds for each megabyte. */
const MAX_SCRIPT_CHARS = 500_000;

export interface ShellWord {
  value: string;
  /** False when the shell will put something else in its place, as for `$VAR` or `$(…)`. */
  isLiteral: boolean;
}

export interface ShellCommand {
  /** Without its folder, or its extension on Windows. For `node script.js` and `npx pkg`, the script or package. */
  program: string;
  args: ShellWord[];
  /** A here-document or here-string. */
  input?: ShellWord;
  /** Sent to the background with `&`. */
  isDetached: boolean;
}

/** Programs that run the rest of their arguments: their options that take a value, and operands before the command. */
const WRAPPERS = new Map<string, { valued?: string[]; operands?: number }>([
  ['env', { valued: ['-u', '--unset', '-C', '--chdir'] }],
  ['timeout', { valued: ['-s', '--signal', '-k', '--kill-after'], operands: 1 }],
  ['gtimeout', { valued: ['-s', '--signal', '-k', '--kill-after'], operands: 1 }],
  ['nice', { valued: ['-n'] }],
  ['watch', { valued: ['-n', '--interval'] }],
  ['stdbuf', { valued: ['-i', '-o', '-e'] }],
  ['sudo', { valued: ['-u', '-g', '-C', '-D', '-h', '-p'] }],
  ['xargs', { valued: ['-I', '-n', '-P', '-L', '-d', '-a', '-E', '-s'] }],
  ['exec', { valued: ['-a'] }],
  ['time', { valued: ['-f', '-o'] }],
  // The package managers' options are read as npx's.
  ['npx', { valued: ['-p', '--package', '--prefix', '--workspace', '-F', '--filter', '-C', '--dir', '--cwd'] }],
  ['node', { valued: ['-r', '--require', '--import'] }],
  ...['command', 'builtin', 'nohup', 'setsid', 'caffeinate', 'bunx', 'pnpx'].map((name) => [name, {}] as const),
]);
const PACKAGE_MANAGERS = ['npm', 'pnpm', 'yarn', 'bun'];
/** A wrapper's options whose value is a whole command line. */
const SCRIPT_OPTIONS = new Map([
  ['npx', ['-c', '--call']],
  ['env', ['-S', '--split-string']],
]);
const SHELLS = ['sh', 'bash', 'zsh', 'dash', 'ksh', 'fish'];

function programName(word: string): string {
  const path = word.match(/^(?:\$\(|`)(?:which|command -v) (\S+)[)`]$/)?.[1] ?? word;
  return (path.startsWith('@') ? path : path.replace(/^.*[\\/]/, '')).replace(/\.(exe|cmd|ps1)$|(?<=.)@[^@/]*$/i, '');
}

function toWord({ value, text }: Pick<Word, 'value' | 'text'>): ShellWord {
  return { value, isLiteral: /^'[^']*'$/.test(text) || !/\$[\w{(]|`/.test(text) };
}

/** What follows `pnpm dlx` and its kin. All but npm also run a project's program by its bare name. */
function runByPackageManager(program: string, args: ShellWord[]): ShellWord[] | undefined {
  const rest = wrapped('npx', args) ?? [];
  if (['dlx', 'exec', 'x'].includes(rest[0]?.value ?? '')) return wrapped('npx', rest.slice(1));
  return program === 'npm' ? undefined : rest;
}

function runByFind(args: ShellWord[]): ShellWord[] | undefined {
  const start = args.findIndex(({ value }) => value === '-exec' || value === '-execdir');
  const end = args.findIndex(({ value }, index) => index > start && (value === ';' || value === '+'));
  return start >= 0 && end >= 0 ? args.slice(start + 1, end) : undefined;
}

/** The words after a wrapper's own options and operands, or undefined if `words` is not a wrapped command. */
function wrapped(program: string, args: ShellWord[]): ShellWord[] | undefined {
  const first = args[0]?.value ?? '';
  if (PACKAGE_MANAGERS.includes(program)) return runByPackageManager(program, args);
  if (program === 'find') return runByFind(args);
  const wrapper = WRAPPERS.get(program);
  const onlyLooksUp = program === 'command' && /^-p?[vV]$/.test(first);
  if (!wrapper || onlyLooksUp) return undefined;
  let index = 0;
  for (let word = first; /^-|^\w+=/.test(word); word = args[index]?.value ?? '') {
    index += wrapper.valued?.includes(word) ? 2 : 1;
  }
  return args.slice(index + (wrapper.operands ?? 0));
}

/** The script that a shell or `eval` is given as text. */
function innerScript(program: string, args: ShellWord[], input?: ShellWord): string | undefined {
  const values = args.map(({ value }) => value);
  if (program === 'eval') return values.join(' ');
  const option = values.findIndex((value) => SCRIPT_OPTIONS.get(program)?.includes(value));
  // A later one belongs to the wrapped command, as in `npx codex -c key=value`.
  if (option >= 0 && wrapped(program, args.slice(0, option))?.length === 0) return values.slice(option + 1).join(' ');
  if (!SHELLS.includes(program)) return undefined;
  const flag = values.findIndex((value) => /^-[a-z]*c[a-z]*$/.test(value));
  if (flag >= 0) return values.slice(flag + 1).find((value) => !value.startsWith('-'));
  return values.every((value) => value.startsWith('-')) ? input?.value : undefined;
}

function resolve([name, ...args]: ShellWord[], context: Pick<ShellCommand, 'input' | 'isDetached'>): ShellCommand[] {
  if (!name) return [];
  const program = programName(name.value);
  const script = innerScript(program, args, context.input);
  if (script !== undefined) return commandsIn(script, context.isDetached);
  const rest = wrapped(program, args);
  return rest ? resolve(rest, context) : [{ program, args, ...context }];
}

function inputOf({ redirects }: Command): ShellWord | undefined {
  for (const redirect of redirects) {
    if (redirect.type === 'HereString' && redirect.target) return toWord(redirect.target);
    if (redirect.type !== 'HereDoc') continue;
    const { text } = redirect.body;
    return redirect.delimiter?.quoted ? { value: text, isLiteral: true } : toWord({ value: text, text });
  }
  return undefined;
}

/** Every command that a script can run, seen through wrappers and nested shells, in the order in which they end. */
export function commandsIn(script: string, isDetached = false): ShellCommand[] {
  if (script.length > MAX_SCRIPT_CHARS) {
    throw new UserError('A shell command is over the limit of 500,000 characters.', 'Pipe long text in from a file.');
  }
  const commands: ShellCommand[] = [];
  const visit = (node: unknown, isDetached: boolean): void => {
    if (typeof node !== 'object' || node === null) return;
    const known = node as Command | Statement;
    const detached = isDetached || (known.type === 'Statement' && known.background === true);
    // Words parse their parts lazily, and `toJSON` is the parser's way to get all of a node's fields.
    const fields: object = 'toJSON' in node && typeof node.toJSON === 'function' ? node.toJSON() : node;
    for (const field of Object.values(fields)) visit(field, detached);
    if (known.type !== 'Command' || !known.name) return;
    const args = known.args.map((arg) => toWord(arg.type === 'Word' ? arg : { value: arg.text, text: arg.text }));
    commands.push(...resolve([toWord(known.name), ...args], { input: inputOf(known), isDetached: detached }));
  };
  visit(parse(script), isDetached);
  return commands;
}

/** Programs that read files, each with the number of operands that it has when it only filters a pipe. */
const READERS = new Map(Object.entries({ cat: 0, nl: 0, head: 1, tail: 1, sed: 1, awk: 1, rg: 1, grep: 1 }));
const FILE = /^(?:\.\/)?([\w./@~-]*\w\.[A-Za-z]\w*)$/;

/** Empty for a command that only filters a pipe, and undefined for one that does something else than read files. */
export function filesReadBy({ program, args }: ShellCommand): string[] | undefined {
  const words = args.map(({ value }) => value);
  const whenFiltering = READERS.get(program);
  if (whenFiltering === undefined || (program === 'sed' && words.some((word) => word.startsWith('-i')))) return;
  const files = words.flatMap((word) => FILE.exec(word)?.[1] ?? []);
  return files.length > 0 || words.filter((word) => !word.startsWith('-')).length <= whenFiltering ? files : undefined;
}
