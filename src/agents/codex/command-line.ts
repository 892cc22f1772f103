import { isAbsolute } from 'node:path';
import { commandsIn, type ShellCommand, type ShellWord } from '../../system/shell.ts';

/** A command that can reach Codex's model. Its values are as typed: check them before storing any. */
export interface CodexCall {
  origin: 'shell' | 'plugin';
  /** A `server` is no turn itself, but lets other programs run turns. */
  action: 'start' | 'resume' | 'fork' | 'review' | 'server';
  /** What `resume` was given, if it was given anything. */
  resumeId?: string;
  prompt?: string;
  sandbox?: string;
  model?: string;
  effort?: string;
  /** Relative to the script's directory. Null when the script moves somewhere that its text does not tell. */
  directory?: string | null;
  /** The script ends before the turn does. */
  isDetached: boolean;
  /** The script's exit status is this command's own, and not that of a pipe or a later command. */
  ownsExitStatus: boolean;
}

type ParsedCall = Omit<CodexCall, 'isDetached' | 'ownsExitStatus'> & { isDetached?: boolean };

const words = (list: string): Set<string> => new Set(list.trim().split(/\s+/));

const CODEX_PROGRAMS = words('codex codex.js @openai/codex');
const PLUGIN_PROGRAM = 'codex-companion.mjs';
const SERVERS = words('app-server mcp-server exec-server remote-control agents cloud queue');
const HOUSEKEEPING = words(`
  help login logout mcp plugin completion update doctor sandbox debug features apply a
  archive unarchive delete migrate-rollouts migrate-nfs-db execpolicy app`);
const OPTIONS_WITH_VALUE = words(`
  -c --config -m --model -s --sandbox -C --cd --cwd -p --profile -i --image -a --ask-for-approval
  -o --output-last-message --output-schema --enable --disable --add-dir --color --thread-source --local-provider
  --env --remote --remote-auth-token-env --base --commit --title --effort --scope --prompt-file`);

interface Arguments {
  operands: ShellWord[];
  has: (...names: string[]) => boolean;
  /** The last value given. Null when only the shell knows it. */
  option: (...names: string[]) => string | null | undefined;
  config: (key: string) => string | undefined;
}

function parseArguments(args: ShellWord[]): Arguments {
  const operands: ShellWord[] = [];
  const options: [string, string | null][] = [];
  const queue = [...args];
  for (let word = queue.shift(); word; word = queue.shift()) {
    const [, name, attached] = word.value.match(/^(--[\w-]+|-[A-Za-z])=?(.+)?$/s) ?? [];
    if (word.value === '--') operands.push(...queue.splice(0));
    else if (!name) operands.push(word);
    else {
      const given =
        attached === undefined && OPTIONS_WITH_VALUE.has(name) ? queue.shift() : { ...word, value: attached };
      options.push([name, given?.isLiteral ? (given.value ?? '') : null]);
    }
  }
  const values = (names: string[]): (string | null)[] =>
    options.filter(([name]) => names.includes(name)).map(([, value]) => value);
  return {
    operands,
    has: (...names) => values(names).length > 0,
    option: (...names) => values(names).at(-1),
    config: (key) =>
      values(['-c', '--config'])
        .findLast((pair) => pair?.startsWith(`${key}=`))
        ?.slice(key.length + 1)
        .replace(/^["']|["']$/g, ''),
  };
}

const literal = (word?: ShellWord): string | undefined => (word?.isLiteral ? word.value : undefined);

function sandboxOf({ has, option, config }: Arguments): string | undefined {
  if (has('--dangerously-bypass-approvals-and-sandbox', '--yolo')) return 'danger-full-access';
  return option('-s', '--sandbox') ?? config('sandbox_mode') ?? (has('--full-auto') ? 'workspace-write' : undefined);
}

function readCodex({ args, input }: ShellCommand): ParsedCall | undefined {
  const parsed = parseArguments(args);
  const { operands, has, option, config } = parsed;
  const take = <Name extends string>(...names: Name[]): Name | undefined =>
    names.find((name) => name === operands[0]?.value && operands.shift());
  const subcommand = operands[0]?.value ?? '';
  if (has('-h', '--help', '-V', '--version')) return undefined;
  if (SERVERS.has(subcommand === 'debug' ? (operands[1]?.value ?? '') : subcommand))
    return { origin: 'shell', action: 'server' };
  if (HOUSEKEEPING.has(subcommand)) return undefined;
  if (take('exec', 'e') && take('help')) return undefined;

  const action = take('resume', 'fork', 'review') ?? 'start';
  const target = (action === 'resume' || action === 'fork') && !has('--last') ? operands.shift() : undefined;
  return {
    origin: 'shell',
    action,
    resumeId: action === 'resume' ? literal(target) : undefined,
    prompt: literal(operands[0] && operands[0].value !== '-' ? operands[0] : input),
    sandbox: sandboxOf(parsed),
    model: option('-m', '--model') ?? config('model'),
    effort: config('model_reasoning_effort'),
    directory: option('-C', '--cd'),
  };
}

/** OpenAI's Codex plugin for Claude Code runs everything through one script. */
function readPlugin({ args }: ShellCommand): ParsedCall | undefined {
  const { operands, has, option } = parseArguments(args);
  const [subcommand, ...prompt] = operands;
  const isTask = subcommand?.value === 'task';
  if (has('--help') || !(isTask || ['review', 'adversarial-review'].includes(subcommand?.value ?? '')))
    return undefined;
  const taskAction = has('--resume', '--resume-last') ? 'resume' : 'start';
  return {
    origin: 'plugin',
    action: isTask ? taskAction : 'review',
    prompt: prompt.every(({ isLiteral }) => isLiteral) ? prompt.map(({ value }) => value).join(' ') : undefined,
    sandbox: isTask && has('--write') ? 'workspace-write' : 'read-only',
    model: option('-m', '--model') ?? undefined,
    effort: option('--effort') ?? undefined,
    directory: option('-C', '--cwd'),
    isDetached: isTask && has('--background'),
  };
}

/** Claude Code reports its directory after the script ran, so only an absolute path still tells where a `cd` led. */
function directoryAfter(commands: ShellCommand[], given: string | null | undefined): string | null | undefined {
  const move = commands.findLast(({ program }) => program === 'cd' || program === 'pushd');
  if (given === null || given?.startsWith('~')) return null;
  if (!move || (given && isAbsolute(given))) return given;
  const target = literal(move.args[0]) ?? '';
  return isAbsolute(target) ? `${target}/${given ?? ''}` : null;
}

/** The commands of a shell script that really reach Codex. A mention of it is none, and nor is `codex --version`. */
export function codexCallsIn(script: string): CodexCall[] {
  const commands = commandsIn(script);
  return commands.flatMap((command, index) => {
    const isPlugin = command.program === PLUGIN_PROGRAM;
    if (!isPlugin && !CODEX_PROGRAMS.has(command.program)) return [];
    const reading = isPlugin ? readPlugin(command) : readCodex(command);
    if (!reading) return [];
    const isDetached = command.isDetached || reading.isDetached === true;
    const directory = directoryAfter(commands.slice(0, index), reading.directory);
    return { ...reading, directory, isDetached, ownsExitStatus: !isDetached && index === commands.length - 1 };
  });
}
