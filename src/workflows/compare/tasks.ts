// Picks the commits of a repository's history that make good tasks for a reviewer.

import { shuffle, sum } from 'simple-statistics';
import type { PairedTask } from '../../improve/paired/record.ts';
import { PLAIN_DIFF, readGit } from '../../improve/quality/repository.ts';
import { askGit } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';

const MAX_COMMITS = 1000;
/** In a larger fix, most of the lines are not the bug. */
const FIX = { files: 3, lines: 60 };
const ORDINARY = { files: 20, lines: 400 };

const SAYS_FIX = /\b(fix(e[sd])?|bugs?|bugfix|hotfix|regression|crash(es)?)\b/i;
const IS_COSMETIC =
  /\b(typos?|spelling|lint(er|ing)?|format(ting)?|style|docs?|comments?|readme|tests?|ci|build|warnings?|deps|revert)\b/i;
const NOT_SOURCE = [
  /(^|\/)(tests?|__tests__|specs?|testdata|fixtures?|__snapshots__|docs?|vendor|node_modules|dist|\.[^/]+)\//i,
  /(^|[/._-])(tests?|spec)[._-][^/]*$/i,
  /[a-z](Tests?|Spec)\.\w+$/,
  /\.(md|mdx|rst|txt|adoc|lock|sum|snap|svg|min\.js|map)$|lock\.(json|yaml)$/i,
  /(^|\/)(changelog|changes|news|history|readme|license)$/i,
];

/** Tests and notes that came with a fix would name its bug, and hold none themselves. */
export const isSource = (path: string): boolean => !NOT_SOURCE.some((pattern) => pattern.test(path));

export interface PastCommit {
  subject: string;
  /** A binary file has no lines. */
  files: { path: string; lines: number }[];
}

/** Undefined for a commit that is too large, or that changes no code. */
export function kindOf({ subject, files }: PastCommit): PairedTask['kind'] | undefined {
  const fits = (some: PastCommit['files'], limit: typeof FIX): boolean =>
    some.length <= limit.files && sum(some.map(({ lines }) => lines)) <= limit.lines;
  const source = files.filter(({ path, lines }) => lines > 0 && isSource(path));
  if (source.length === 0) return undefined;
  if (SAYS_FIX.test(subject) && !IS_COSMETIC.test(subject) && fits(source, FIX)) return 'fix';
  return fits(files, ORDINARY) ? 'ordinary' : undefined;
}

async function pastCommits(root: string): Promise<(PastCommit & { commit: string })[]> {
  const range = ['--ignore-missing', '--min-parents=1', '--max-parents=1', `--max-count=${MAX_COMMITS}`, 'HEAD', '--'];
  const form = [...PLAIN_DIFF, '--numstat', '-z', '--format=%H %s', '--encoding=UTF-8'];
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
    const [, commit, subject = ''] = field.match(/^([0-9a-f]{40,64}) (.*)$/s) ?? [];
    if (path !== undefined) commits.at(-1)?.files.push({ path, lines: Number(added) + Number(removed) || 0 });
    else if (commit) commits.push({ commit, subject, files: [] });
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
