import type { Change } from '../config/change.ts';
import type { Routine } from '../config/routines.ts';
import type { Config } from '../config/store.ts';
import type { MeasureName } from '../improve/statistics/measures.ts';

/** From the most pressing to the least. */
export const SEVERITIES = ['high', 'medium', 'low'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** The data without which a rule is skipped. */
export type Need =
  | 'delegations'
  | 'threads'
  | 'replies'
  | 'filesChanged'
  | 'fingerprints'
  | 'tokens'
  | 'reasoning'
  | 'models'
  | 'sandboxes'
  | 'quota'
  | 'logging';

/** All that a rule may read. It writes nothing, and never asks the clock. */
export interface RuleContext {
  /**
   * Over `turns` and `requests` (the window), `delegations` (those that are not the user's own use), `last_week` (the turns of the
   * last 7 days, whatever the window), `quota_turns` and `quota_readings` (those of them on Codex's current account)
   * and `threads`. A result may be cached as JSON, so select times as numbers.
   */
  sql: <Result>(query: string, parameters?: Record<string, string | number>) => Promise<Result[]>;
  config: Config;
  routines: Routine[];
  now: number;
  /** When this advice was last applied, or 0. The views of turns start there; a rule on threads must do so itself. */
  appliedAt: number;
  codexHasThread: (threadId: string) => boolean;
}

export interface Fix {
  changes: Change[];
  /** What is left for the user to do. */
  step?: string;
  /** Write the installed files again, although no setting changes. */
  repairsSetup?: boolean;
}

/** What a fault took, over all the turns that the rule saw. */
export interface Toll {
  turns: number;
  /** How many of those turns something other than Tandem ran. */
  foreignTurns: number;
  /** What the fix would have saved. Null is unknown. */
  tokens: number | null;
}

export interface Finding {
  /** Tells this finding from the rule's others, and stays the same from one analysis to the next. */
  subject?: string | null;
  /** The skill whose turns the fix reaches, if only one. */
  skill?: string | null;
  title: string;
  evidence: string;
  sample: { size: number; unit: 'turn' | 'thread' };
  toll?: Toll;
  fix: Fix;
  /** In place of the rule's own. */
  severity?: Severity;
  measure?: MeasureName;
}

export interface Rule {
  id: string;
  /** What the rule looks for. */
  title: string;
  severity: Severity;
  needs: Need[];
  /** What its fix should lower. Null when there is nothing to measure. */
  measure: MeasureName | null;
  find: (context: RuleContext) => Promise<Finding[]>;
}
