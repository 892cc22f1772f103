import type { Activity } from '../../agents/agent.ts';
import { describeActivity } from '../../report/turn.ts';
import { cancelJob, lookAtJob, waitForJob } from '../../runner/follow.ts';
import { hasEnded, type Job } from '../../runner/job.ts';
import { readJobTurns, readResult, type TurnResult } from '../../runner/result.ts';
import { terminationSignal } from '../../system/process.ts';
import { checkCompact, startCompact } from '../../workflows/companion/compact.ts';
import type { CompanionStatus, Task } from '../../workflows/companion/session.ts';
import {
  bindCompanion,
  companionStatus,
  initInstructions,
  latestJobId,
  openCompanion,
  resetCompanion,
  startTask,
} from '../../workflows/companion/session.ts';
import {
  type CompanionSettings,
  companionSettingsSchema,
  type Place,
  placeOf,
} from '../../workflows/companion/store.ts';
import { cancelAndPrint, printEnded, type WaitOptions, waitAndPrint } from '../job.ts';
import { type Format, print, printAs, printJson, printNotice } from '../output.ts';
import { printResult, readPrompt } from '../turn.ts';

export interface Options {
  cwd: string;
  format: Format;
}

type TaskOptions = Options & Omit<Task, 'prompt'> & { timeout?: number };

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

/** Makes the change, if any, and prints how things stand after it. */
export async function status({ cwd, format }: Options, change?: (place: Place) => Promise<unknown>): Promise<void> {
  const place = await placeOf(cwd);
  await change?.(place);
  printAs(format, await companionStatus(place), describeStatus);
}

export const open = (options: Options & CompanionSettings): Promise<void> =>
  status(options, (place) => openCompanion(place, companionSettingsSchema.parse(options)));
export const reset = (options: Options): Promise<void> => status(options, resetCompanion);
export const bind = (session: string, options: Options): Promise<void> =>
  status(options, (place) => bindCompanion(place, session));

/** Waits for a task and prints it. An interrupt cancels the task. */
export async function finish(starting: Promise<TurnResult>, format: Format): Promise<void> {
  const signal = terminationSignal();
  const started = await starting;
  if (started.outcome !== 'unknown') return printResult(started, format);
  const onActivity = (activity: Activity): void => {
    if (activity.type !== 'message') printNotice(describeActivity(activity));
  };
  const job = await waitForJob(started.jobId, { signal, onActivity: process.stderr.isTTY ? onActivity : undefined });
  printResult(readResult(hasEnded(job) ? job : await cancelJob(job.jobId)), format);
}

async function taskFrom(words: string[], { cwd, format, timeout, ...rest }: TaskOptions): Promise<[Place, Task]> {
  return [await placeOf(cwd), { ...rest, timeoutMs: timeout, prompt: await readPrompt(words) }];
}

export async function send(words: string[], options: TaskOptions): Promise<void> {
  await finish(startTask(...(await taskFrom(words, options))), options.format);
}

export async function start(words: string[], options: TaskOptions): Promise<void> {
  printResult(await startTask(...(await taskFrom(words, options))), options.format);
}

const jobIdOf = async (job: string | undefined, { cwd }: Options): Promise<string> =>
  job ?? latestJobId(await placeOf(cwd));

export async function wait(name: string | undefined, options: Options & WaitOptions): Promise<void> {
  await waitAndPrint(await jobIdOf(name, options), options);
}

export async function events(name: string | undefined, options: Options & { limit: number }): Promise<void> {
  const job = await lookAtJob(await jobIdOf(name, options));
  const recent = readJobTurns(job)
    .flatMap(({ activity }) => activity)
    .slice(-options.limit);
  printAs(options.format, recent, (all) => all.map(describeActivity).join('\n'));
}

export async function result(name: string | undefined, options: Options): Promise<void> {
  await printEnded(await lookAtJob(await jobIdOf(name, options)), options.format, 'tandem companion wait');
}

export async function cancel(name: string | undefined, options: Options): Promise<void> {
  const brief = ({ jobId, threadId, outcome }: Job): object => ({ jobId, threadId, outcome });
  await cancelAndPrint(await jobIdOf(name, options), options.format, brief);
}

export async function init({ cwd, format }: Options): Promise<void> {
  const done = await initInstructions(await placeOf(cwd));
  if (format === 'json') return printJson(done);
  print([...done.created.map((path) => `created ${path}`), ...done.kept.map((path) => `kept ${path}`)].join('\n'));
  if (done.step) printNotice(done.step);
}

export async function compactCheck({ cwd, format }: Options): Promise<void> {
  printAs(format, await checkCompact(await placeOf(cwd)), ({ pressure, usedPercent, isSafeMoment, advice }) => {
    const used = usedPercent === undefined ? '' : ` (${usedPercent}% used)`;
    return `${pressure}${used}, ${isSafeMoment ? 'a safe moment' : 'not a safe moment'}. ${advice}`;
  });
}

export async function compact(words: string[], { cwd, format }: Options): Promise<void> {
  await finish(startCompact(await placeOf(cwd), words.join(' ') || undefined), format);
}
