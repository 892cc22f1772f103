// What the runner needs of an agent. Only `agents/` knows an agent's flags, streams and files.
import type { Choices } from '../config/choices.ts';
import type { Outcome, QuotaReading, Tokens } from '../log/row.ts';
import type { Invocation } from '../system/process-group.ts';
import type { AgentName, Policy, Sandbox } from '../system/vocabulary.ts';
import type { History } from './history.ts';

export interface ModelChoice {
  model?: string;
  effort?: string;
}

/** One run of the agent's program, with every question of policy settled. */
export interface Launch extends ModelChoice {
  prompt: string;
  /** The thread to resume. */
  threadId?: string;
  cwd: string;
  /** The top level of `cwd`'s repository, for an agent whose reading Tandem confines. */
  workspace?: string;
  sandbox: Sandbox;
  /** The agent's own settings for this turn, already checked by `checkOverrides`. */
  overrides?: Overrides;
  /** A JSON schema for the answer. */
  outputSchema?: object;
  permissions?: Permissions;
  /** For this turn alone. */
  maxBudgetUsd?: number;
  server?: TurnServer;
}

/** An MCP server for one turn, whose tool needs no approval. It is all that Claude Code gets in that turn. */
export interface TurnServer {
  name: string;
  command: [string, ...string[]];
  tool: string;
}

/** What stands in for a sandbox where an agent has none. */
export interface Permissions {
  policy: Policy;
  /** Tools by name, and commands as `Bash(PATTERN)`. */
  allowedTools: string[];
}

export type Overrides = Record<string, string | number | boolean>;

/** Something that the agent did during a turn. */
export type Activity =
  | { type: 'message'; text: string; isFinal?: boolean }
  | { type: 'command'; command: string; exitCode?: number }
  | { type: 'files'; paths: string[]; diff?: string };

/** What a turn really ran with, and what it used. */
export interface TurnFacts extends ModelChoice {
  turnId?: string;
  cwd?: string;
  sandbox?: string;
  tokens?: Tokens;
  costUsd?: number;
  quota?: QuotaReading[];
}

export interface LastQuota {
  readAt: number;
  /** The account's windows that have not reset since. */
  windows: QuotaReading[];
}

export interface Failure {
  outcome: Outcome;
  errorKind: string;
}

export type AgentEvent =
  | Activity
  | { type: 'thread'; threadId: string }
  | { type: 'command-started'; command: string }
  /** A sign of life with nothing to show. */
  | { type: 'working' }
  /** No progress, such as a retry. */
  | { type: 'notice'; text: string }
  | { type: 'completed'; facts?: TurnFacts; warnings?: string[]; contextWindow?: number }
  | { type: 'failed'; message: string; facts?: TurnFacts };

/** A turn as the agent's own history has it. */
export interface TurnRecord {
  turnId: string;
  startedAt: number;
  activity: Activity[];
  /** False when the turn failed before its prompt entered the thread. */
  tookPrompt: boolean;
  error?: string;
  /** The last that it put to the user with a tool for asking. */
  question?: string;
  /** The sandbox could not start, and so no command ran. */
  isSandboxBroken?: boolean;
}

export interface Agent {
  name: AgentName;
  /** As people call it. */
  label: string;
  installHint: string;
  history: History;
  /** Its stream counts all of a turn's tokens, and its history only some. */
  streamCountsTokens?: boolean;
  /** The configured model and effort for a new thread. */
  defaults(choices: Choices): ModelChoice;
  /** Refuses, by name, a setting that could widen the sandbox or start a program. */
  checkOverrides(overrides: Overrides): void;
  /** Refuses a policy above the user's cap. Absent for an agent with a sandbox of its own. */
  choosePermissions?(asked: Partial<Permissions>, sandbox: Sandbox, choices: Choices): Permissions;
  invocation(launch: Launch): Invocation;
  /** Returns a reader for the lines of one run's standard output. */
  reader(launch: Launch): (line: string) => AgentEvent[];
  /** Give it an error's text only. */
  classify(message: string): Failure;
  /** The model to try once after a limit. Undefined when there is none. */
  fallback(failed: ModelChoice, choices: Choices): Promise<ModelChoice | undefined>;
  /** Whoever ran the turn that took the reading. */
  lastQuota?(): LastQuota | undefined;
  /** When the limit that an error tells of ends. */
  resetTime(message: string, facts: TurnFacts): number | undefined;
  /** How the user goes on with a thread in the agent's own interface. */
  resumeCommand?(threadId: string): string;
  /** Undefined when the agent has no history of the thread. */
  historyFile(threadId: string): string | undefined;
  /** The facts of the thread's latest turn, if that began at or after `since`. */
  lastTurn(threadId: string, since?: number): Promise<TurnFacts | undefined>;
  /** The turns that `wants` picks, with their text, oldest first. */
  readTurns(threadId: string, wants: (turnId: string, startedAt: number) => boolean): TurnRecord[];
}

/** A question to the user is final too, yet need not be the last message. */
export function answerIn(activity: Activity[]): string {
  const messages = activity.filter((item) => item.type === 'message');
  return messages
    .filter(({ isFinal }, index) => isFinal || index === messages.length - 1)
    .map(({ text }) => text)
    .join('\n\n');
}
