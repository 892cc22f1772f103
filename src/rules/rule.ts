import type { Change } from '../config/change.ts';
import type { Routine } from '../config/routines.ts';
import type { Config } from '../config/store.ts';
import type { AgentReading } from '../log/quota.ts';
import type { AgentName } from '../system/vocabulary.ts';
import type { Replayed, Replayer } from './replay/replayer.ts';

/** From the most pressing to the least. */
export const SEVERITIES = ['high', 'medium', 'low'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Advice that would save less of an agent's cost is not worth the user's attention. */
export const MIN_SHARE = 0.03;

/** What a verdict can compare before and after a change: what a fix aims to lower, and the guards. */
export const MEASURE_NAMES = [
  'costUsd',
  'sessionCost',
  'cancels',
  'cost',
  'time',
  'tokens',
  'inputTokens',
  'outputTokens',
  'failures',
  'fallbacks',
  'timeouts',
  'longReplies',
  'writeRights',
  'excessRights',
  'retries',
  'badRatings',
  'blockingFindings',
  'noVerdict',
  'actedFindings',
  'undoneEdits',
  'bugsCaught',
  'tasksSolved',
  'costPerSolved',
] as const;
export type MeasureName = (typeof MEASURE_NAMES)[number];

/** The data without which a rule is skipped. */
export type Need =
  | 'requests'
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

/** What the whole log shows, beyond any window or filter. */
export interface PastUse {
  /** `name` is a tool's, `Skill(NAME)`, or a server's `mcp__NAME__` with the project that is meant. */
  has: (agent: AgentName, name: string, project?: string) => boolean;
  /** Whether a project's folder is still there. */
  hasProject: (folder: string) => boolean;
}

/** All that a rule may read. A rule writes nothing, and takes the time from `now`. */
export interface RuleContext {
  /**
   * Over `turns`, `requests` and `priced_requests` (the window), `delegations` (those that are not the user's own use), `last_week` (the turns of the
   * last 7 days, whatever the window), `quota_turns` and `quota_readings` (those of them on the current accounts)
   * and `threads`.
   */
  sql: <Result>(query: string, parameters?: Record<string, string | number>) => Promise<Result[]>;
  /** One for each agent that made requests in the window. It counts savings from what that agent does today. */
  replayers: () => Promise<Replayer[]>;
  config: Config;
  routines: Routine[];
  /** The latest reading of each limit. */
  limits?: AgentReading[];
  now: number;
  /** When this advice was last applied, or 0. The views omit earlier turns; a rule must omit earlier threads itself. */
  appliedAt: number;
  codexHasThread: (threadId: string) => boolean;
  /** A key's present value in the user's own config.toml or settings.json. Null if unset, and for a team's exports. */
  agentSetting: (agent: AgentName, path: string[], project?: string) => unknown;
  /** Absent for a team's exports. */
  pastUse?: PastUse;
}

export interface Fix {
  changes: Change[];
  /** What is left for the user to do. */
  step?: string;
  /** Write the installed files again, although no setting changes. */
  repairsSetup?: boolean;
}

/** What the problem cost, summed over the turns that the rule saw. */
export interface Toll {
  turns: number;
  /** How many of those turns something other than Tandem ran. */
  foreignTurns: number;
  /** What the fix would have saved. Null is unknown. */
  tokens: number | null;
}

/** One problem that a rule found, with its fix. The analysis turns it into a candidate. */
export interface Diagnosis {
  /** Tells this diagnosis from the rule's others, and stays the same from one analysis to the next. */
  subject?: string | null;
  /** The skill whose turns the fix reaches, if only one. */
  skill?: string | null;
  title: string;
  evidence: string;
  sample: { size: number; unit: 'turn' | 'thread' };
  toll?: Toll;
  /** The toll is from the last week alone, whatever the window. */
  isOfLastWeek?: true;
  /** Whose the toll's tokens are, and what one costs beside fresh input. Without this they are average ones of Codex's. */
  spared?: { agent: AgentName; weight: number };
  /** In place of a toll, for a fix that was replayed. It comes with what it takes for granted and what might get worse. */
  replayed?: Replayed;
  /** What the user's own step might add to that. */
  stepReplayed?: Replayed;
  assumes?: string;
  downside?: string;
  /** The same advice for each harmless value of its setting, from the mildest on. Few callers want them. */
  variants?: () => Variant[];
  /** Whatever lowers the agent's cost helps with this too. */
  isEasedBySavings?: true;
  fix: Fix;
  /** These two override the rule's severity and measure. */
  severity?: Severity;
  measure?: MeasureName;
}

export interface Variant
  extends Required<Pick<Diagnosis, 'title' | 'evidence' | 'replayed' | 'assumes' | 'downside' | 'fix'>> {
  value: number;
  /** What the saving is paid for with, such as 12 of "compaction". */
  adds: { count: number; noun: string };
}

export type Rule = {
  id: string;
  /** What the rule looks for. */
  title: string;
  /** Markdown for docs/rules.md. `rejectIf` ends the sentence "Reject it if". */
  manual: { fires: string; fix: string; rejectIf: string };
  severity: Severity;
  needs: Need[];
  /** What its fix should lower. Null when there is nothing to measure. */
  measure: MeasureName | null;
} & (
  | { testsRates?: undefined; find: (context: RuleContext) => Promise<Diagnosis[]> }
  // A rule that tests a rate against chance must say so to be given `risk`, its allowed chance of a false alarm.
  | { testsRates: true; find: (context: RuleContext & { risk: number }) => Promise<Diagnosis[]> }
);
