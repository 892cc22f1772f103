import { type Command, InvalidArgumentError } from 'commander';
import type { Activity } from '../../agents/agent.ts';
import { describeActivity } from '../../report/turn.ts';
import { followJob, lookAtJob } from '../../runner/follow.ts';
import { readJobTurns, type TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { terminationSignal } from '../../system/process.ts';
import { EFFORTS, POLICIES, SANDBOXES } from '../../system/vocabulary.ts';
import { type CompactCheck, checkCompact, startCompact } from '../../workflows/companion/compact.ts';
import type { OpenPane } from '../../workflows/companion/pane/control.ts';
import { closePane, openPane, readScreen, sendRaw, startPaneTask } from '../../workflows/companion/pane/control.ts';
import { hostPane } from '../../workflows/companion/pane/host.ts';
import { attach } from '../../workflows/companion/pane/tmux.ts';
import {
  bindCompanion,
  type CompanionStatus,
  companionStatus,
  initInstructions,
  latestJobId,
  openCompanion,
  resetCompanion,
  startTask,
  type Task,
} from '../../workflows/companion/session.ts';
import { companionSettingsSchema, type Place, placeOf } from '../../workflows/companion/store.ts';
import { cancelAndPrint, printEnded, waitAndPrint } from '../job.ts';
import { choiceOption, duration, modelName, skillName, subcommand, wholeNumber } from '../options.ts';
import { type Format, printAs, printing, printNotice } from '../output.ts';
import { printResult, readPrompt } from '../turn.ts';

interface Options {
  cwd: string;
  format: Format;
}

type TaskOptions = Options & Omit<Task, 'prompt'> & { timeout?: number; background?: boolean };

function dollars(text: string): number {
  if (/^\d*\.?\d+$/.test(text.trim()) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give an amount above 0, such as 0.50.');
}

const add = (parent: Command, usage: string, description: string): Command =>
  subcommand(parent, usage, description).option('--cwd <folder>', 'a folder of the workspace', '.');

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

function describeStatus(status: CompanionStatus): string {
  const { workspace, threadId, resumeCommand, turns, sandbox, policy, model, effort, lastJob, pane } = status;
  const lines = {
    workspace,
    thread: threadId ?? 'none yet; the first task starts it',
    turns: turns || undefined,
    rights: policy ? `${sandbox}, ${policy}` : sandbox,
    model,
    effort,
    'last job': lastJob && `${lastJob.jobId}, ${lastJob.state}`,
    pane: pane && `${pane.state}; ${pane.attachCommand}`,
    resume: resumeCommand,
  };
  return Object.entries(lines)
    .flatMap(([label, value]) => (value === undefined ? [] : `${label.padEnd(9)}  ${value}`))
    .join('\n');
}

function describePane({ state, sandbox, attachCommand, screen }: OpenPane): string {
  const standing = screen
    ? `${screen}\n\nClaude Code waits for you at this dialog.`
    : `The pane is ${state}, ${sandbox}.`;
  return `${standing}\nSee it with "tandem companion pane attach", or: ${attachCommand}`;
}

function describeCheck({ pressure, usedPercent, isSafeMoment, advice }: CompactCheck): string {
  const used = usedPercent === undefined ? '' : ` (${usedPercent}% used)`;
  return `${pressure}${used}, ${isSafeMoment ? 'a safe moment' : 'not a safe moment'}. ${advice}`;
}

/** Makes the change, if any, and prints how things stand after it. */
async function printStatus({ cwd, format }: Options, change?: (place: Place) => Promise<unknown>): Promise<void> {
  const place = await placeOf(cwd);
  await change?.(place);
  printAs(format, await companionStatus(place), describeStatus);
}

/** Waits for a task and prints it. An interrupt cancels the task. */
async function finish(starting: Promise<TurnResult>, format: Format): Promise<void> {
  const signal = terminationSignal();
  const show = (activity: Activity): void => {
    if (activity.type !== 'message') printNotice(describeActivity(activity));
  };
  printResult(await followJob(await starting, { signal, onActivity: process.stderr.isTTY ? show : undefined }), format);
}

async function send(start: typeof startTask, words: string[], options: TaskOptions): Promise<void> {
  const { cwd, format, timeout, background, ...task } = options;
  const starting = start(await placeOf(cwd), { ...task, timeoutMs: timeout, prompt: await readPrompt(words) });
  if (background) printResult(await starting, format);
  else await finish(starting, format);
}

const jobIdOf = async (job: string | undefined, { cwd }: Options): Promise<string> =>
  job ?? latestJobId(await placeOf(cwd));

async function recentEvents(name: string | undefined, options: Options & { limit: number }): Promise<Activity[]> {
  const turns = readJobTurns(await lookAtJob(await jobIdOf(name, options)));
  return turns.flatMap(({ activity }) => activity).slice(-options.limit);
}

function defineHeadless(command: Command): void {
  add(command, 'status', "show the companion's thread, rights, last job and pane").action((options) =>
    printStatus(options),
  );
  withSettings(add(command, 'open', 'set the rights and model that its tasks get')).action((options) =>
    printStatus(options, (place) => openCompanion(place, companionSettingsSchema.parse(options))),
  );
  withTurnOptions(add(command, 'send [task...]', 'give it a task, and print the answer')).action((words, options) =>
    send(startTask, words, options),
  );
  withTurnOptions(add(command, 'start [task...]', 'give it a task, and print the job id')).action((words, options) =>
    send(startTask, words, { ...options, background: true }),
  );
  add(command, 'wait [job]', 'wait for a task; print what it does, then its answer')
    .option('--cursor <n>', 'leave out this many events', wholeNumber(0), 0)
    .option('--timeout <duration>', 'return after this long; the task runs on', duration)
    .action(async (job, options) => waitAndPrint(await jobIdOf(job, options), options));
  add(command, 'events [job]', "print a task's recent events")
    .option('--limit <n>', 'how many', wholeNumber(1), 30)
    .action(printing(recentEvents, (events) => events.map(describeActivity).join('\n')));
  add(command, 'result [job]', "print a task's answer, and the command that resumes its session").action(
    async (job, options) =>
      printEnded(await lookAtJob(await jobIdOf(job, options)), options.format, 'tandem companion wait'),
  );
  add(command, 'cancel [job]', 'stop a task').action(async (job, options) =>
    cancelAndPrint(await jobIdOf(job, options), options.format, ({ jobId, threadId, outcome }) => ({
      jobId,
      threadId,
      outcome,
    })),
  );
  add(command, 'reset', 'make the next task start a new, read-only thread').action((options) =>
    printStatus(options, resetCompanion),
  );
  add(command, 'bind <session>', 'make a session of Claude Code its thread').action((session, options) =>
    printStatus(options, (place) => bindCompanion(place, session)),
  );
  add(command, 'init', 'create AGENTS.md, and a CLAUDE.md that points to it').action(async ({ cwd, format }) => {
    const done = await initInstructions(await placeOf(cwd));
    const lines = [...done.created.map((path) => `created ${path}`), ...done.kept.map((path) => `kept ${path}`)];
    printAs(format, done, () => lines.join('\n'));
    if (done.step && format === 'text') printNotice(done.step);
  });
  add(command, 'compact-check', 'say how full its context is, and whether to compact now').action(
    printing(async ({ cwd }: Options) => checkCompact(await placeOf(cwd)), describeCheck),
  );
  add(command, 'compact [keep...]', 'send /compact, with what to keep').action(async (words, { cwd, format }) =>
    finish(startCompact(await placeOf(cwd), words.join(' ') || undefined), format),
  );
}

function definePane(pane: Command): void {
  const opening = (usage: string, description: string): Command =>
    withSettings(add(pane, usage, description))
      .option('--resume <session>', "make this session the companion's thread")
      .option('--continue', 'the same for the latest session in the folder')
      .option('--replace', 'end a live pane first');
  opening('open', 'start Claude Code in tmux').action(async ({ cwd, format, ...options }) =>
    printAs(format, await openPane(await placeOf(cwd), options), describePane),
  );
  opening('attach', 'open the pane if need be, and show it in this terminal').action(
    async ({ cwd, format, ...options }) => {
      if (!process.stdin.isTTY)
        throw new UserError('There is no terminal to attach.', 'Use "tandem companion pane open".');
      const place = await placeOf(cwd);
      await openPane(place, options, { isAttended: true });
      await attach(place.workspace);
    },
  );
  withTaskOptions(add(pane, 'send [task...]', 'give it a task, and print the answer'))
    .option('--background', 'print a job id and return')
    .action((words, options) => send(startPaneTask, words, options));
  add(pane, 'type <text>', 'type text as it is')
    .option('--enter', 'then press Enter')
    .action(async (text, { cwd, enter }) => sendRaw(await placeOf(cwd), text, enter ? ['Enter'] : []));
  add(pane, 'keys <key...>', "press keys, by tmux's names: Escape, Enter, Up, C-c").action(async (keys, { cwd }) =>
    sendRaw(await placeOf(cwd), '', keys),
  );
  add(pane, 'screen', 'print the screen')
    .option('--scrollback <lines>', 'also this many lines above it', wholeNumber(0), 0)
    .action(async ({ cwd, format, scrollback }) => {
      const screen = await readScreen(await placeOf(cwd), scrollback);
      printAs(format, { screen }, () => screen);
    });
  add(pane, 'close', 'close the pane; the thread stays').action(async ({ cwd, format }) => {
    const closed = await closePane(await placeOf(cwd));
    printAs(format, { closed }, () => (closed ? 'Closed.' : 'No pane was live.'));
  });
}

export default function companion(command: Command): void {
  command.description("give tasks to this workspace's lasting Claude Code session");
  defineHeadless(command);
  definePane(command.command('pane').description('the same session, visible in tmux'));
  command.command('host <orders>', { hidden: true }).action((orders) => {
    const { place, request } = JSON.parse(orders);
    return hostPane(place, request, terminationSignal());
  });
}
