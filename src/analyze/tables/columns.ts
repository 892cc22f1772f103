import type { Observer, Row } from '../../log/row.ts';

export type ColumnType = 'text' | 'count' | 'amount' | 'flag' | 'time' | 'quota';

/** Whose word counts first when the observers of one turn disagree. `auto-hook` is codex-on-claude's hook. */
export const TRUST = {
  runner: ['runner', 'history', 'manual', 'transcript', 'hook', 'auto-hook'],
  history: ['history', 'runner', 'transcript', 'hook', 'manual', 'auto-hook'],
  caller: ['hook', 'transcript', 'manual', 'auto-hook', 'runner', 'history'],
  starter: ['runner', 'hook', 'transcript', 'manual', 'auto-hook', 'history'],
} satisfies Record<string, (Observer | 'auto-hook')[]>;

/** The columns of `turns`: every field of a row, with its type and whose value it takes. */
export const COLUMNS: Record<Exclude<keyof Row, 'observer' | 'withdrawn'>, [ColumnType, keyof typeof TRUST]> = {
  ts: ['time', 'runner'],
  startedAt: ['time', 'runner'],
  agent: ['text', 'runner'],
  account: ['text', 'runner'],
  origin: ['text', 'starter'],
  tool: ['text', 'caller'],
  threadId: ['text', 'runner'],
  turnId: ['text', 'history'],
  toolUseId: ['text', 'caller'],
  newThread: ['flag', 'runner'],
  skill: ['text', 'caller'],
  viaAgent: ['flag', 'caller'],
  subagent: ['text', 'caller'],
  cwd: ['text', 'runner'],
  project: ['text', 'runner'],
  frontEnd: ['text', 'history'],
  isReview: ['flag', 'history'],
  model: ['text', 'history'],
  modelPinned: ['flag', 'runner'],
  effort: ['text', 'history'],
  serviceTier: ['text', 'runner'],
  sandbox: ['text', 'history'],
  approvalPolicy: ['text', 'starter'],
  usageMode: ['text', 'starter'],
  promptChars: ['count', 'caller'],
  fingerprint: ['text', 'starter'],
  responseChars: ['count', 'caller'],
  elapsedMs: ['count', 'runner'],
  outcome: ['text', 'runner'],
  errorKind: ['text', 'runner'],
  inputTokens: ['count', 'history'],
  cachedInputTokens: ['count', 'history'],
  outputTokens: ['count', 'history'],
  reasoningTokens: ['count', 'history'],
  costUsd: ['amount', 'runner'],
  filesChanged: ['count', 'runner'],
  quota: ['quota', 'history'],
  trial: ['text', 'runner'],
  arm: ['text', 'runner'],
  verdict: ['text', 'runner'],
  findings: ['count', 'runner'],
  blockingFindings: ['count', 'runner'],
  followedFindings: ['count', 'runner'],
  actedFindings: ['count', 'runner'],
  edits: ['text', 'runner'],
  reviewRound: ['count', 'runner'],
  reviewEnd: ['text', 'runner'],
  notes: ['text', 'caller'],
};

export const COLUMN_NAMES = Object.keys(COLUMNS) as (keyof typeof COLUMNS)[];

/** These are settled when a turn begins. For every other column, a row that saw the turn end is preferred. */
export const KNOWN_AT_START = new Set<keyof Row>(['model', 'effort', 'sandbox', 'skill', 'viaAgent', 'subagent']);
