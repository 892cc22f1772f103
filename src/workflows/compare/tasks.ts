// What a task is, and which commits of a repository's history make good ones.

import { shuffle, sum } from 'simple-statistics';
import type { PairedTask } from '../../improve/paired/record.ts';
import { PLAIN_DIFF, readGit } from '../../improve/quality/repository.ts';
import type { Arm } from '../../improve/trials/trial.ts';
import type { TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { askGit } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';

export interface Score {
  bugs: number;
  old: number;
  new: number;
  both: number;
}

/** What tells a review from a coding task. `Work` is what a side came up with, and is held in memory only. */
export interface TaskKind<Work> {
  /** For the agent's commands. */
  env?: Record<string, string>;
  /** Puts the task into the copy, whatever the last side left there. */
  pose(task: PairedTask): Promise<Omit<TurnRequest, 'caller'>>;
  collect(task: PairedTask, result: TurnResult): Promise<Work>;
  score(task: PairedTask, work: Record<Arm, Work>): Promise<Score>;
}

/** For a task with one thing to get right. */
export function scoreSides({ old, new: now }: Record<Arm, boolean>): Score {
  return { bugs: 1, old: Number(old), new: Number(now), both: Number(old && now) };
}

const MAX_COMMITS = 1000;
/** In a larger fix, most of the lines are not the bug. */
const FIX = { files: 3, lines: 60 };
const ORDINARY = { files: 20, lines: 400 };
/** Assumed: fewer words do not say what to build. */
const MIN_WORDS = 5;

const SAYS_FIX = /\b(fix(e[sd])?|bugs?|bugfix|hotfix|regression|crash(es)?)\b/i;
const IS_COSMETIC =
  /\b(typos?|spelling|lint(er|ing)?|format(ting)?|style|docs?|comments?|readme|tests?|ci|build|warnings?|deps|revert)\b/i;
const TESTS = [
  /(^|\/)(tests?|__tests__|specs?|testdata|fixtures?|__snapshots__)\//i,
  /(^|[/._-])(tests?|spec)[._-][^/]*$/i,
  /[a-z](Tests?|Spec)\.\w+$|\.snap$/,
];
const NOT_SOURCE = [
  ...TESTS,
  /(^|\/)(docs?|vendor|node_modules|dist|\.[^/]+)\//i,
  /\.(md|mdx|rst|txt|adoc|lock|sum|svg|min\.js|map)$|lock\.(json|yaml)$/i,
  /(^|\/)(changelog|changes|news|history|readme|license)$/i,
];

/** Tests and notes that came with a fix would name its bug, and hold none themselves. */
export const isSource = (path: string): boolean => !NOT_SOURCE.some((pattern) => pattern.test(path));

export const isTest = (path: string): boolean => TESTS.some((pattern) => pattern.test(path));

export interface PastCommit {
  message: string;
  /** A binary file has no lines. */
  files: { path: string; lines: number }[];
}

const fits = (files: PastCommit['files'], limit: typeof FIX): boolean =>
  files.length <= limit.files && sum(files.map(({ lines }) => lines)) <= limit.lines;
const sourceIn = (files: PastCommit['files']): PastCommit['files'] =>
  files.filter(({ path, lines }) => lines > 0 && isSource(path));

/** A commit's message without its trailers and links, which say whose repository it is. */
export const taskText = (message: string): string =>
  message.replace(/^([\w-]+-by|change-id):.*|https?:\/\/\S+\/(issues|pull|merge_requests|commit)\/\S+/gim, '').trim();

/** Why a commit makes no coding task, as far as that shows without running the check. */
export function unfitForCoding({ message, files }: PastCommit): string | undefined {
  const source = sourceIn(files);
  if (source.length === 0 || !files.some(({ path }) => isTest(path)))
    return 'without a change to both source and tests';
  if (!fits(source, ORDINARY)) return 'with too large a change';
  const words = taskText(message).match(/\p{sc=Han}|\p{L}[\p{L}\d_]*/gu) ?? [];
  return words.length < MIN_WORDS || /^(revert|wip|fixup|squash)\b/i.test(message)
    ? 'whose message says too little'
    : undefined;
}

/** Undefined for a commit that is too large, or that changes no code. */
export function kindOf({ message, files }: PastCommit): PairedTask['kind'] | undefined {
  const [source, subject] = [sourceIn(files), message.replace(/\n\n.*/s, '')];
  if (source.length === 0) return undefined;
  if (SAYS_FIX.test(subject) && !IS_COSMETIC.test(subject) && fits(source, FIX)) return 'fix';
  return fits(files, ORDINARY) ? 'ordinary' : undefined;
}

export async function pastCommits(root: string): Promise<(PastCommit & { commit: string })[]> {
  const range = ['--ignore-missing', '--min-parents=1', '--max-parents=1', `--max-count=${MAX_COMMITS}`, 'HEAD', '--'];
  const form = [...PLAIN_DIFF, '--numstat', '-z', '--format=%H %B', '--encoding=UTF-8'];
  const log = await readGit(root, ['log', ...form, ...range]).catch(async (error: unknown) => {
    if (!(await askGit(root, ['config', '--get-regexp', '^remote\\..*\\.promisor$']))) throw error;
    throw new UserError(
      `${root} is a partial clone that lacks the files of its past commits, and Tandem fetches nothing into it.`,
      'Run the comparison in a full clone.',
    );
  });
  const commits: (PastCommit & { commit: string })[] = [];
  for (const field of log.split('\0')) {
    const [, added, removed, path] = field.match(/^\n?(\d+|-)\t(\d+|-)\t(.*)$/s) ?? [];
    const [, commit, message = ''] = field.match(/^([0-9a-f]{40,64}) (.*)$/s) ?? [];
    if (path !== undefined) commits.at(-1)?.files.push({ path, lines: Number(added) + Number(removed) || 0 });
    else if (commit) commits.push({ commit, message, files: [] });
  }
  return commits;
}

/** The latest bug fixes, filled up with the latest ordinary commits, in random order. */
export async function pickTasks(root: string, wanted: number): Promise<PairedTask[]> {
  const usable = (await pastCommits(root)).flatMap((past) => {
    const kind = kindOf(past);
    return kind ? { commit: past.commit, kind } : [];
  });
  if (usable.length === 0) {
    throw new UserError(
      `The history of ${root} has no commit to review: a task needs a parent, and a change to code of at most ${ORDINARY.lines} lines.`,
      'Run the comparison in a repository with more history. In a shallow clone, run "git fetch --unshallow" first.',
    );
  }
  const [fixes, others] = [usable.filter(({ kind }) => kind === 'fix'), usable.filter(({ kind }) => kind !== 'fix')];
  return shuffle([...fixes, ...others].slice(0, wanted));
}
