// A coding task: the agent gets the tree before a commit and its message, and the user's check judges the result.

import { shuffle } from 'simple-statistics';
import type { PairedTask } from '../../improve/paired/record.ts';
import { readGit } from '../../improve/quality/repository.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import type { Copy } from './copy.ts';
import { judgeFiles } from './judge-files.ts';
import type { Ran } from './sandbox.ts';
import { runSandboxed } from './sandbox.ts';
import type { Score, TaskKind } from './score.ts';
import { scoreSides } from './score.ts';
import { findInstalled, relocatedVariables, shareInstalled, toolVariables } from './share.ts';
import { pastCommits, taskText, unfitForCoding } from './tasks.ts';

/** Older commits need other dependencies, so after this many in a row the rest are unlikely to run. */
const MAX_BROKEN_IN_A_ROW = 10;

export interface Commands {
  check: string;
  setup?: string;
}

/** Whose source the check runs on. */
type Solver = 'nobody' | 'commit' | 'agent';

export class CodingTasks implements TaskKind<boolean> {
  readonly env: Record<string, string>;
  private installed: string[] | undefined;

  constructor(
    private readonly copy: Copy,
    private readonly commands: Commands,
    private readonly signal?: AbortSignal,
  ) {
    this.env = toolVariables(copy, commands.setup !== undefined);
  }

  private run(command: string, hasNetwork = false): Promise<Ran> {
    const { copy, signal } = this;
    const env = { ...relocatedVariables(copy), ...this.env };
    return runSandboxed(copy, copy.relocate(command), { hasNetwork, env, signal });
  }

  /** The set-up has the network, so it never runs on what an agent wrote. */
  private async install(tree: string): Promise<Ran> {
    const { copy, commands } = this;
    this.installed ??= commands.setup ? [] : await findInstalled(copy.original);
    await copy.checkOut([tree], this.installed);
    shareInstalled(copy, this.installed);
    return commands.setup ? this.run(commands.setup, true) : { isOk: true, output: '' };
  }

  /** Only the solver's source is kept. Tests, configuration, dependencies and ignored files are all made anew. */
  async check(commit: string, solver: Solver): Promise<Ran & { isSetUp: boolean }> {
    const { copy, commands } = this;
    const isJudge = await judgeFiles(copy.original, commit, commands.check);
    await copy.stage(`${commit}^`);
    const start = await copy.stageChange(`${commit}^`, commit, isJudge);
    const end = await (solver === 'agent'
      ? copy.stageWork((path) => !isJudge(path))
      : copy.stageChange(`${commit}^`, commit, () => solver === 'commit'));
    const setup = await this.install(start);
    if (!setup.isOk) return { ...setup, isSetUp: false };
    await copy.switchTo(end);
    return { ...(await this.run(commands.check)), isSetUp: true };
  }

  async pose({ commit }: PairedTask): ReturnType<TaskKind<boolean>['pose']> {
    const { copy, commands } = this;
    refuseFailedSetup(await this.install(await copy.stage(`${commit}^`)));
    const message = await readGit(copy.original, ['log', '-1', '--format=%B', '--encoding=UTF-8', commit, '--']);
    const prompt = [
      'Make this change in the repository. Nobody can answer questions, so work until it is done.',
      taskText(message),
      `It will be judged by \`${commands.check}\`, with tests that you do not have. Your edits of tests and of configuration will be discarded.`,
    ].join('\n\n');
    return { prompt: copy.relocate(prompt), cwd: copy.folder, sandbox: 'workspace-write', policy: 'balanced' };
  }

  async collect({ commit }: PairedTask, { error }: TurnResult): Promise<boolean> {
    if (error) return false;
    const { isOk, isSetUp, output } = await this.check(commit, 'agent');
    refuseFailedSetup({ isOk: isSetUp, output });
    return isOk;
  }

  score = async (_task: PairedTask, solved: { old: boolean; new: boolean }): Promise<Score> => scoreSides(solved);
}

/** It is no side's fault, and must not count against one. */
function refuseFailedSetup({ isOk, output }: Ran): void {
  if (!isOk) throw new UserError(`The set-up failed: ${output}`, 'Once it works again, the same command resumes.');
}

export interface FoundTasks {
  tasks: PairedTask[];
  /** How many commits were passed over, by reason. */
  dropped: Record<string, number>;
}

export function describeDropped(dropped: FoundTasks['dropped']): string {
  return Object.entries(dropped)
    .map(([reason, commits]) => `${count(commits, 'commit')} ${reason}`)
    .join('; ');
}

/** The latest commits on which the check passes, and fails without their source. No model is asked. */
export async function findCodingTasks(
  coding: CodingTasks,
  root: string,
  wanted: number,
  onTried?: (found: number, commit: string) => void,
): Promise<FoundTasks> {
  const { tasks, dropped }: FoundTasks = { tasks: [], dropped: {} };
  let broken: Ran[] = [];
  const whyInvalid = async (commit: string): Promise<string | undefined> => {
    onTried?.(tasks.length, commit);
    const after = await coding.check(commit, 'commit');
    broken = after.isOk ? [] : [...broken, after];
    if (!after.isOk) return `on which the ${after.isSetUp ? 'check' : 'set-up'} fails`;
    return (await coding.check(commit, 'nobody')).isOk ? 'whose tests pass without the change' : undefined;
  };
  for (const past of await pastCommits(root)) {
    if (tasks.length === wanted || broken.length === MAX_BROKEN_IN_A_ROW) break;
    const reason = unfitForCoding(past) ?? (await whyInvalid(past.commit));
    if (reason) dropped[reason] = (dropped[reason] ?? 0) + 1;
    else tasks.push({ commit: past.commit, kind: 'coding' });
  }
  if (tasks.length > 0) return { tasks: shuffle(tasks), dropped };
  throw new UserError(
    `The history of ${root} has no task. Dropped: ${describeDropped(dropped) || 'none'}.`,
    broken[0]
      ? `The check runs without the network, so install with --setup and build in --check. It printed: ${broken[0].output}`
      : 'Run the comparison in a repository whose commits change source and tests together.',
  );
}
