// One look at a repository, which tells what has become of the marks of its traces.

import { keyedHasher } from '../../log/fingerprint.ts';
import { isoTime, SECOND_MS } from '../../system/time.ts';
import { parseDiff } from './diff.ts';
import { PLAIN_PATCH, plainLine, readGit, readLines } from './repository.ts';
import { type Mark, passageAt, type Trace } from './trace.ts';

const MAX_COMMITS = 300;
const MAX_LOG_BYTES = 4 * 2 ** 20;

/** The files as they are now. `paths` are the names among which a mark's file is sought. */
export class WorkTree {
  private readonly hash = keyedHasher();
  private readonly paths: Map<string, string>;
  private readonly texts = new Map<string, Set<string> | undefined>();

  constructor(
    private readonly root: string,
    paths: string[],
  ) {
    this.paths = new Map(paths.map((path) => [this.hash(path), path]));
  }

  names({ file }: Mark): boolean {
    return this.paths.has(file);
  }

  /** Whether the lines are still as the turn left them. Undefined if the file cannot be read. */
  holds({ file, text, isRemoved = false }: Mark, kind: Trace['kind']): boolean | undefined {
    const key = `${kind} ${file}`;
    if (!this.texts.has(key)) {
      const path = this.paths.get(file);
      const lines = path === undefined ? [] : readLines(this.root, path);
      const texts = kind === 'review' ? lines?.map((_, index) => passageAt(lines, index)) : lines;
      this.texts.set(key, texts && new Set(texts.map(this.hash)));
    }
    const texts = this.texts.get(key);
    return texts && texts.has(text) !== isRemoved;
  }
}

export interface Commits {
  /** Whether a commit on any branch has made this change since that time. */
  made: (mark: Mark, sinceMs: number) => boolean;
  /** False when there were too many to read them all. */
  isComplete: boolean;
}

export async function commitsSince(root: string, traces: Trace[]): Promise<Commits> {
  const hash = keyedHasher();
  const wanted = new Set(traces.flatMap(({ marks }) => marks.map(({ file }) => file)));
  const since = isoTime(Math.min(...traces.map(({ startedAt }) => Date.parse(startedAt))) - SECOND_MS);
  const range = [
    '--ignore-missing',
    '--branches',
    'HEAD',
    '--no-merges',
    `--since=${since}`,
    `--max-count=${MAX_COMMITS}`,
  ];
  const log = await readGit(root, ['log', ...PLAIN_PATCH, '--root', '--format=%x00%ct', ...range, '--'], MAX_LOG_BYTES);
  const commits = log.split(/^\0/m).slice(1);
  const latest = new Map<string, number>();
  for (const commit of commits) {
    // Git keeps whole seconds, so the commit may be from as late as the end of its second.
    const time = (Number.parseInt(commit, 10) + 1) * SECOND_MS;
    for (const { path, added, removed } of parseDiff(commit)) {
      const file = hash(path);
      if (!wanted.has(file)) continue;
      for (const [isRemoved, lines] of [
        [false, added],
        [true, removed],
      ] as const) {
        for (const line of lines) {
          const key = `${file} ${hash(plainLine(line))} ${isRemoved}`;
          latest.set(key, Math.max(time, latest.get(key) ?? 0));
        }
      }
    }
  }
  return {
    made: ({ file, text, isRemoved = false }, sinceMs) => (latest.get(`${file} ${text} ${isRemoved}`) ?? 0) > sinceMs,
    isComplete: commits.length < MAX_COMMITS && Buffer.byteLength(log) < MAX_LOG_BYTES,
  };
}
