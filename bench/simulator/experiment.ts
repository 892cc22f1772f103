import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { seededRandom } from './random.ts';
import { createWork, type Work } from './work.ts';

/** Something that is counted over the seeds, with the target for its share. */
export interface Count<Result> {
  what: string;
  /** Undefined leaves the seed out of the count. */
  holds: (result: Result) => boolean | undefined;
  atMost?: number;
  atLeast?: number;
  /** Where the target is known to be missed: the share that was measured, which must not get worse. */
  recorded?: number;
}

/** One kind of simulated history, which is judged once for each seed. */
export interface Experiment<Result = unknown> {
  /** Seeds come from the name, so adding an experiment changes no other. */
  name: string;
  /** More are needed the nearer a share is to its target. */
  seeds: number;
  run: (work: Work) => Result | Promise<Result>;
  counts: Count<Result>[];
  /** Names that are tallied over the seeds, to show where a share comes from. */
  causes?: (result: Result) => string[];
}

/** The product reads settings and looks for the agents, so it gets an empty home and finds no program. */
async function inEmptyHome<T>(work: () => Promise<T>): Promise<T> {
  const home = mkdtempSync(join(tmpdir(), 'tandem-simulate-'));
  const { env } = process;
  const [TANDEM_HOME, CODEX_HOME, CLAUDE_CONFIG_DIR] = ['.tandem', '.codex', '.claude'].map((name) => join(home, name));
  const own = { HOME: home, PATH: home, TANDEM_HOME, CODEX_HOME, CLAUDE_CONFIG_DIR, CODEX_BIN: home, CLAUDE_BIN: home };
  const earlier = Object.keys(own).map((name) => [name, env[name]]);
  Object.assign(env, own);
  try {
    return await work();
  } finally {
    for (const [name, value] of earlier) {
      if (value === undefined) delete env[name];
      else env[name] = value;
    }
    rmSync(home, { recursive: true, force: true });
  }
}

export function runSeeds<Result>({ name, run }: Experiment<Result>, seeds: number): Promise<Result[]> {
  return inEmptyHome(async () => {
    const results: Result[] = [];
    for (let seed = 0; seed < seeds; seed++) results.push(await run(createWork(seededRandom(`${name} ${seed}`))));
    return results;
  });
}

export function tally<Result>({ holds }: Count<Result>, results: Result[]): { hits: number; counted: number } {
  const counted = results.map((result) => holds(result)).filter((held) => held !== undefined);
  return { hits: counted.filter(Boolean).length, counted: counted.length };
}

/** Undefined without a target. A share of no seeds is NaN, and counts as a regression. */
export function standingOf<Result>(count: Count<Result>, share: number): 'met' | 'missed' | 'regressed' | undefined {
  const { atMost, atLeast, recorded } = count;
  const target = atLeast ?? atMost;
  if (target === undefined) return undefined;
  // A share is recorded as it is printed, to a tenth of a percent.
  const printed = Number(share.toFixed(3));
  const meets = (value: number, bound: number): boolean => (atLeast === undefined ? value <= bound : value >= bound);
  if (meets(share, target)) return 'met';
  return recorded !== undefined && meets(printed, recorded) ? 'missed' : 'regressed';
}
