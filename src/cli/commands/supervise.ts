import { type Command, InvalidArgumentError } from 'commander';
import { USER } from '../../runner/request.ts';
import { formatDuration } from '../../system/time.ts';
import { AGENTS, EFFORTS, SANDBOXES } from '../../system/vocabulary.ts';
import { supervise as begin, callingSupervisor, type SuperviseRequest } from '../../workflows/supervise/supervise.ts';
import { DEFAULT_STALL_MS, DEFAULT_WAKES, type Supervisor } from '../../workflows/supervise/watch.ts';
import { choiceOption, duration, formatOption, modelName, wholeNumber } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';
import { readPrompt } from '../turn.ts';

interface Options extends Omit<SuperviseRequest, 'supervisor' | 'caller'> {
  supervisor?: Supervisor | 'none';
  stall?: number;
  format: Format;
}

function toSupervisor(text: string): Supervisor | 'none' {
  if (text === 'none') return text;
  const agent = AGENTS.find((name) => text.startsWith(`${name}:`));
  if (agent) return { agent, threadId: text.slice(agent.length + 1) };
  throw new InvalidArgumentError('Give claude:SESSION_ID, codex:THREAD_ID or none.');
}

async function run(words: string[], { supervisor, stall, format, ...options }: Options): Promise<void> {
  const watch = await begin({
    ...options,
    task: words.length === 0 && options.thread !== undefined ? undefined : await readPrompt(words),
    supervisor: supervisor === 'none' ? undefined : (supervisor ?? (await callingSupervisor())),
    stallMs: stall,
    caller: USER,
  });
  printAs(format, watch, ({ watchId }) => watchId);
  if (format === 'json') return;
  if (watch.warning) printNotice(watch.warning);
  const next = watch.needsWait ? `Next: tandem watch wait ${watch.watchId}` : 'Each event wakes the supervisor.';
  printNotice(`Following thread ${watch.threadId} (${watch.sandbox}). ${next}`);
}

export default function supervise(command: Command): void {
  command
    .description('follow a Codex task until its finish condition is met')
    .argument('[task...]', 'the task, or - to read it from standard input; optional with --thread')
    .requiredOption('--goal <text>', 'the finish condition')
    .option('--thread <id or title>', 'follow this thread instead of starting one')
    .option('--check <command>', "a shell command to run in the thread's sandbox after each turn")
    .option('--supervisor <who>', 'claude:ID, codex:ID or none; else the session that runs this', toSupervisor)
    .option('--cwd <folder>', 'the project')
    .addOption(choiceOption('--sandbox <mode>', "what Codex may do; else the catalog's, else read-only", SANDBOXES))
    .option('--model <id>', "the task's model", modelName)
    .addOption(choiceOption('--effort <level>', "the task's reasoning effort", EFFORTS))
    .option('--max-wakes <n>', `pause after this many (default: ${DEFAULT_WAKES})`, wholeNumber(1))
    .option('--stall <duration>', `silence that is a stall (default: ${formatDuration(DEFAULT_STALL_MS)})`, duration)
    .option('--request-id <id>', 'makes the call safe to repeat')
    .addOption(formatOption())
    .action(run);
}
