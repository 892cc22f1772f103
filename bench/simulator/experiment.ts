import type { Database } from '../../src/analyze/tables/database.ts';
import type { Work } from './work.ts';

/** One simulated history, judged once, and the shares of seeds that are counted from the results. */
export interface Experiment<Result = unknown> {
  /** Seeds come from the name, so adding an experiment changes no other. */
  name: string;
  seeds: number;
  run: (work: Work, database: Database) => Result | Promise<Result>;
  counts: { what: string; holds: (result: Result) => boolean; atMost?: number; atLeast?: number }[];
  /** Names that are tallied over the seeds, to show where a share comes from. */
  causes?: (result: Result) => string[];
}
