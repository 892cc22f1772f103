import type { Span } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';

export const OUTCOMES = [
  'ok',
  'fallback',
  'timeout',
  'session-not-found',
  'silent-new-session',
  'tool-error',
  'user-cancelled',
  'lost',
  'unknown',
] as const;
export type Outcome = (typeof OUTCOMES)[number];

const NOT_CUT_SHORT: Outcome[] = ['ok', 'unknown'];
/** A cancel is the user's doing. After a fallback, it is the second turn that answers or fails. */
const NOT_FAILURES: Outcome[] = [...NOT_CUT_SHORT, 'user-cancelled', 'fallback'];

const isNoneOf =
  (outcomes: Outcome[]) =>
  (outcome?: string | null): boolean =>
    !outcomes.includes((outcome ?? 'unknown') as Outcome);
const sqlIsNoneOf = (outcomes: Outcome[]): string => `(outcome NOT IN ('${outcomes.join("', '")}'))`;

/** A turn that ended in an error. The report, the rules and the verdicts all count these. */
export const isFailure = isNoneOf(NOT_FAILURES);
export const IS_FAILURE = sqlIsNoneOf(NOT_FAILURES);

/** A turn that is known not to have done its work, whether it failed, was cancelled or gave way to a fallback. */
export const isCutShort = isNoneOf(NOT_CUT_SHORT);
export const IS_CUT_SHORT = sqlIsNoneOf(NOT_CUT_SHORT);

/** The skill of the reviews that `tandem compare` runs. They are experiments, and no part of the user's own work. */
export const COMPARE_SKILL = 'tandem-compare';
/** In SQL, the turns that rules and verdicts may go by. */
export const IS_EVERYDAY = `skill IS DISTINCT FROM '${COMPARE_SKILL}'`;

export type ReviewVerdict = 'pass' | 'conditional' | 'fail' | 'unknown';

export type Origin = 'tandem' | 'mcp' | 'shell' | 'plugin' | 'manual' | 'direct';

/** Who wrote a row. `hook` and `transcript` are the caller's view; `history` is the agent's own record. */
export type Observer = 'runner' | 'hook' | 'transcript' | 'history' | 'manual';

export interface Tokens {
  /** Cached input included. */
  inputTokens: number;
  cachedInputTokens: number;
  /** Reasoning included. */
  outputTokens: number;
  reasoningTokens: number;
}

export interface QuotaReading {
  windowMinutes: number;
  usedPercent: number;
  resetsAt?: string;
  /** When the agent recorded it. A row without this dates its readings by its own end. */
  readAt?: string;
  /** Set for a limit that covers one model rather than the account. */
  limit?: string;
}

/** What one observer saw of one turn. What it does not know is left out, never zero. It holds no prompt or answer. */
export interface Row extends Partial<Tokens> {
  /** When the turn ended, or when it was last seen running. */
  ts: string;
  observer: Observer;
  startedAt?: string;
  agent?: AgentName;
  /** Whose limits the turn drew on. See `accountId`. */
  account?: string;
  origin?: Origin;
  tool?: string;
  threadId?: string;
  /** The agent's own id for the turn. */
  turnId?: string;
  /** The caller's id for the tool call. */
  toolUseId?: string;
  /** True for the turn that began its thread. */
  newThread?: boolean;
  skill?: string;
  viaAgent?: boolean;
  subagent?: string;
  cwd?: string;
  /** The repository that `cwd` is in, with all its worktrees. Left out where that is `cwd` itself. */
  project?: string;
  /** What began the thread, in the agent's own words, such as `cli` or `exec`. */
  frontEnd?: string;
  /** The turn ran Codex's own review. */
  isReview?: boolean;
  model?: string;
  /** False when the agent was left to choose its default model. */
  modelPinned?: boolean;
  effort?: string;
  /** As a request names it, so absent for the standard tier. Known only for a turn of Codex that Tandem ran. */
  serviceTier?: string;
  sandbox?: string;
  approvalPolicy?: string;
  usageMode?: string;
  promptChars?: number;
  /** A keyed hash of the prompt. */
  fingerprint?: string;
  responseChars?: number;
  elapsedMs?: number;
  outcome?: Outcome;
  errorKind?: string;
  /** What the agent itself says that the turn cost. */
  costUsd?: number;
  /** 0 only after a comparison of the workspace, since shell writes leave no event. */
  filesChanged?: number;
  /** The last reading of each window during the turn. */
  quota?: QuotaReading[];
  /** The trial that chose this thread's setting, and which side of it the thread is on. */
  trial?: string;
  arm?: 'old' | 'new';
  /** Of the review that this turn made or, when Claude reviews, of this turn's work. */
  verdict?: ReviewVerdict;
  findings?: number;
  /** Those of priority P1 or P2. */
  blockingFindings?: number;
  /** How many of those named lines that Tandem could look at later, and how many of these then changed. */
  followedFindings?: number;
  actedFindings?: number;
  /** What became of a write turn's changes: they reached a commit, were taken back, or neither yet. */
  edits?: 'kept' | 'undone' | 'open';
  /** Which review of a workflow this was, from 1, and why it was the last. */
  reviewRound?: number;
  reviewEnd?: 'pass' | 'cap' | 'repeat';
  /** Only what a person or skill passed on purpose. */
  notes?: string;
  /** Takes back the turn's earlier rows: it proved to be a copy of another turn, or no work of a model. */
  withdrawn?: true;
}

export function addTokens(sum: Tokens | undefined, more: Tokens): Tokens {
  if (!sum) return more;
  return {
    inputTokens: sum.inputTokens + more.inputTokens,
    cachedInputTokens: sum.cachedInputTokens + more.cachedInputTokens,
    outputTokens: sum.outputTokens + more.outputTokens,
    reasoningTokens: sum.reasoningTokens + more.reasoningTokens,
  };
}

export const totalTokens = ({ inputTokens = 0, outputTokens = 0 }: Partial<Tokens> = {}): number =>
  inputTokens + outputTokens;

/** Undefined when there is nothing to add up. */
export function sumTokens(parts: Tokens[]): Tokens | undefined {
  return parts.length > 0 ? parts.reduce(addTokens, NO_TOKENS) : undefined;
}

export const NO_TOKENS: Tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, reasoningTokens: 0 };

export function spanOfRow({ startedAt, ts }: Row): Span {
  return { from: Date.parse(startedAt ?? ts), to: Date.parse(ts) };
}
