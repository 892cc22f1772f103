// A coding task: the agent gets the tree before a commit and its message, and the user's check judges the result.

import { posix } from 'node:path';
import { shuffle } from 'simple-statistics';
import * as z from 'zod/mini';
import type { PairedTask } from '../../improve/paired/record.ts';
import { readGit } from '../../improve/quality/repository.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { type Copy, findInstalled, relocatedVariables, shareInstalled, toolVariables } from './copy.ts';
import { type Ran, runSandboxed } from './sandbox.ts';
import { isTest, pastCommits, type Score, scoreSides, type TaskKind, taskText, unfitForCoding } from './tasks.ts';

const CONFIGURATION = [
  /(^|\/)(\.|node_modules\/|vendor\/|__mocks__\/|(CLAUDE|AGENTS)\.[^/]*$)/,
  /(^|\/)(package\.json|[jt]sconfig[^/]*\.json|(deno|turbo|nx|biome)\.jsonc?|bunfig\.toml|pnpm-[^/]*|[^/]*[.-]lock(\.json)?)$/,
  /(^|\/)((jest|vite|vitest|babel|karma|ava|playwright|eslint|webpack)[.-][^/]*|setupTests\.\w+|gulpfile\.\w+)$/,
  /(^|\/)((conftest|setup|noxfile|manage|(site|user)customize)\.py|(pyproject|pytest|tox|setup|uv)\.(toml|ini|cfg)|requirements[^/]*\.txt)$/,
  /\.(pth|pyc|(dist|egg)-info\/.*)$/,
  /(^|\/)(go\.(mod|sum|work)|Cargo\.toml|build\.rs|rust-toolchain[^/]*)$/,
  /(^|\/)((GNUm|[Mm])akefile|[Jj]ustfile|Rakefile|Gemfile|CMakeLists\.txt|pom\.xml|[^/]*\.gradle(\.kts)?|phpunit\.xml[^/]*)$/,
];

const packageSchema = z.object({ scripts: z.record(z.string(), z.string()) });

const wordsOf = (text: string): string[] => (text.match(/[\p{L}\p{N}_.:/@-]+/gu) ?? []).map(posix.normalize);

/**
 * The files that decide what a check says: tests, the tools' configuration, and what the check names, itself or through
 * package scripts and shell scripts. They always come from the commit, so that editing them wins nothing.
 */
export async function judgeFiles(root: string, commit: string, check: string): Promise<(path: string) => boolean> {
  const tracked = new Set((await readGit(root, ['ls-tree', '-r', '-z', '--name-only', commit])).split('\0'));
  const read = async (path: string): Promise<string> =>
    tracked.has(path) ? readGit(root, ['cat-file', 'blob', `${commit}:${path}`]) : '';
  const scripts = new Map(Object.entries(parseJsonAs(packageSchema, await read('package.json'))?.scripts ?? {}));
  const words = new Set(wordsOf(check));
  // The loop also visits the words that it adds.
  for (const word of words) {
    const called = ['pre', '', 'post'].map((when) => scripts.get(when + word) ?? '');
    if (/(^|\/)[^./]+(\.(ba)?sh)?$/.test(word)) called.push(await read(word));
    for (const next of wordsOf(called.join(' '))) words.add(next);
  }
  const topOf = (path: string): string => path.replace(/[./].*/s, '');
  const tops = new Set([...tracked].map(topOf));
  // A new pytest.py would stand in for the runner of `python -m pytest`.
  const shadowsTool = (path: string): boolean => words.has(topOf(path)) && !tops.has(topOf(path));
  return (path) =>
    isTest(path) || words.has(path) || shadowsTool(path) || CONFIGURATION.some((name) => name.test(path));
}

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
  const reasons = describeDropped(dropped);
  throw new UserError(
    `The history of ${root} has no task. ${reasons ? `Dropped: ${reasons}` : 'It has no commit after the first'}.`,
    broken[0]
      ? `The check runs without the network, so install with --setup and build in --check. It printed: ${broken[0].output}`
      : 'Run the comparison in a repository whose commits change source and tests together.',
  );
}
