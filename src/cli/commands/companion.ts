import { type Command, InvalidArgumentError } from 'commander';
import { EFFORTS, POLICIES, SANDBOXES } from '../../system/vocabulary.ts';
import { choiceOption, duration, formatOption, modelName, skillName, wholeNumber } from '../options.ts';

// Claude Code runs the hidden commands as hooks, so the others load only when they are called.
const headless = () => import('../companion/headless.ts');
const visible = () => import('../companion/pane.ts');

function dollars(text: string): number {
  if (/^\d*\.?\d+$/.test(text.trim()) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give an amount above 0, such as 0.50.');
}

const add = (parent: Command, usage: string, description: string): Command =>
  parent
    .command(usage)
    .description(description)
    .option('--cwd <folder>', 'a folder of the workspace', '.')
    .addOption(formatOption());

const withSettings = (command: Command): Command =>
  command
    .addOption(
      choiceOption('--sandbox <mode>', "what Claude Code may do; else the companion's, else read-only", SANDBOXES),
    )
    .addOption(choiceOption('--policy <policy>', 'how far it is trusted when it may write', POLICIES))
    .option('--model <id>', 'the model', modelName)
    .addOption(choiceOption('--effort <level>', 'the reasoning effort', EFFORTS));

const withTaskOptions = (command: Command): Command =>
  command
    .option('--skill <name>', 'the kind of work', skillName)
    .option('--timeout <duration>', 'the time limit, such as 90s or 45m (at most 2h)', duration);

const withTurnOptions = (command: Command): Command =>
  withTaskOptions(withSettings(command))
    .option('--max-budget-usd <amount>', 'stop this turn once it has cost more', dollars)
    .option('--force', 'run despite a hold after a usage limit');

function defineHeadless(command: Command): void {
  add(command, 'status', "show the companion's thread, rights, last job and pane").action(async (options) =>
    (await headless()).status(options),
  );
  withSettings(add(command, 'open', 'set the rights and model that its tasks get')).action(async (options) =>
    (await headless()).open(options),
  );
  withTurnOptions(add(command, 'send [task...]', 'give it a task, and print the answer')).action(
    async (words, options) => (await headless()).send(words, options),
  );
  withTurnOptions(add(command, 'start [task...]', 'give it a task, and print the job id')).action(
    async (words, options) => (await headless()).start(words, options),
  );
  add(command, 'wait [job]', 'wait for a task; print what it does, then its answer')
    .option('--cursor <n>', 'leave out this many events', wholeNumber(0), 0)
    .option('--timeout <duration>', 'return after this long; the task runs on', duration)
    .action(async (job, options) => (await headless()).wait(job, options));
  add(command, 'events [job]', "print a task's recent events")
    .option('--limit <n>', 'how many', wholeNumber(1), 30)
    .action(async (job, options) => (await headless()).events(job, options));
  add(command, 'result [job]', "print a task's answer, and the command that resumes its session").action(
    async (job, options) => (await headless()).result(job, options),
  );
  add(command, 'cancel [job]', 'stop a task').action(async (job, options) => (await headless()).cancel(job, options));
  add(command, 'reset', 'make the next task start a new, read-only thread').action(async (options) =>
    (await headless()).reset(options),
  );
  add(command, 'bind <session>', 'make a session of Claude Code its thread').action(async (session, options) =>
    (await headless()).bind(session, options),
  );
  add(command, 'init', 'create AGENTS.md, and a CLAUDE.md that points to it').action(async (options) =>
    (await headless()).init(options),
  );
  add(command, 'compact-check', 'say how full its context is, and whether to compact now').action(async (options) =>
    (await headless()).compactCheck(options),
  );
  add(command, 'compact [keep...]', 'send /compact, with what to keep').action(async (words, options) =>
    (await headless()).compact(words, options),
  );
}

function definePane(pane: Command): void {
  const opening = (usage: string, description: string): Command =>
    withSettings(add(pane, usage, description))
      .option('--resume <session>', "make this session the companion's thread")
      .option('--continue', 'the same for the latest session in the folder')
      .option('--replace', 'end a live pane first');
  opening('open', 'start Claude Code in tmux').action(async (options) => (await visible()).open(options));
  opening('attach', 'open the pane if need be, and show it in this terminal').action(async (options) =>
    (await visible()).openAndAttach(options),
  );
  withTaskOptions(add(pane, 'send [task...]', 'give it a task, and print the answer'))
    .option('--background', 'print a job id and return')
    .action(async (words, options) => (await visible()).send(words, options));
  add(pane, 'type <text>', 'type text as it is')
    .option('--enter', 'then press Enter')
    .action(async (text, options) => (await visible()).type(text, options));
  add(pane, 'keys <key...>', "press keys, by tmux's names: Escape, Enter, Up, C-c").action(async (keys, options) =>
    (await visible()).press(keys, options),
  );
  add(pane, 'screen', 'print the screen')
    .option('--scrollback <lines>', 'also this many lines above it', wholeNumber(0), 0)
    .action(async (options) => (await visible()).screen(options));
  add(pane, 'close', 'close the pane; the thread stays').action(async (options) => (await visible()).close(options));
}

export default function companion(command: Command): void {
  command.description("give tasks to this workspace's lasting Claude Code session");
  defineHeadless(command);
  definePane(command.command('pane').description('the same session, visible in tmux'));
  const hidden = (usage: string): Command => command.command(usage, { hidden: true });
  hidden('guard <rules>').action(async (rules) => (await import('../../hooks/guard.ts')).runGuardHook(rules));
  hidden('signal <workspace>').action(async (workspace) =>
    (await import('../../hooks/signal.ts')).runSignalHook(workspace),
  );
  hidden('host <orders>').action(async (orders) => (await visible()).host(orders));
}
