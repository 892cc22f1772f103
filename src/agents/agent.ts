// The one interface to an agent. Only `agents/` knows an agent's flags, streams and files.

import type { Settings } from '../config/settings.ts';
import type { Outcome, QuotaReading, Tokens } from '../log/row.ts';
import type { AgentName, Policy, Sandbox } from '../system/vocabulary.ts';
import type { ThreadTexts } from './history.ts';
import type { SettingsFile } from './settings-file.ts';

export interface ModelChoice {
  model?: string;
  effort?: string;
}

/** One run of the agent's program, with every question of policy settled. */
export interface Launch extends ModelChoice {
  prompt: string;
  /** Absolute paths of images that go with the prompt. */
  images?: string[];
  /** The thread to resume. */
  threadId?: string;
  cwd: string;
  /** The top level of `cwd`'s repository, for an agent whose reading Tandem confines. */
  workspace?: string;
  sandbox: Sandbox;
  /** The agent's own settings for this turn, already checked by `refuseUnsupported`. */
  overrides?: Overrides;
  /** A JSON schema for the answer. */
  outputSchema?: object;
  permissions?: Permissions;
  /** For this turn alone. */
  maxBudgetUsd?: number;
  server?: TurnServer;
  /** Added to the program's environment. */
  env?: Record<string, string>;
  isolation?: Isolation;
}

/** For a turn in a throw-away copy. It has the user's own set-up, and the agent's sandbox lets it write nowhere else. */
export interface Isolation {
  /** What it is a copy of. */
  repository: string;
  /** The folders beside the copy that commands may write. */
  cache: string;
  temporary: string;
  /** The MCP servers that stay on. */
  servers: string[];
  /** Laid over the agent's own settings, in the form of its file. */
  settings: object;
  /** Added to the user's standing instructions. */
  instruction?: string;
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
  /** `isFinal` is false for commentary, and absent until that is known. */
  | { type: 'message'; text: string; isFinal?: boolean }
  | { type: 'command'; command: string; exitCode?: number }
  | { type: 'files'; paths: string[]; diff?: string };

/** What a turn really ran with, and what it used. */
export interface TurnFacts extends ModelChoice {
  turnId?: string;
  cwd?: string;
  sandbox?: string;
  approvalPolicy?: string;
  serviceTier?: string;
  account?: string;
  tokens?: Tokens;
  costUsd?: number;
  quota?: QuotaReading[];
}

export interface LastQuota {
  readAt: number;
  /** The account's windows that have not reset since. */
  windows: QuotaReading[];
}

/** Whose limit a turn ran into. Another model gets around `model` alone. */
export const LIMITS = ['model', 'account', 'credits', 'spend-cap'] as const;

export interface Failure {
  outcome: Outcome;
  errorKind: string;
  limit?: (typeof LIMITS)[number];
  /** When that limit ends, if the agent said so. */
  resetsAt?: number;
  /** The agent's own words, which Tandem never stores. */
  message?: string;
}

export type AgentEvent =
  | Activity
  /** The program has started, as the leader of this process group. */
  | { type: 'process'; pid: number }
  | { type: 'thread'; threadId: string; serviceTier?: string }
  | { type: 'command-started'; command: string }
  /** A heartbeat: progress with nothing to show. A subagent's commands are only counted, since they may be silent for long. */
  | { type: 'working'; subagentCommands?: number }
  /** No progress, such as a retry. */
  | { type: 'notice'; text: string }
  /** Without a failure, the turn succeeded. If there are several of these, the last one counts. */
  | {
      type: 'ended';
      failure?: Failure;
      facts?: TurnFacts;
      warnings?: string[];
      contextWindow?: number;
      /** The paths that the turn's patches name. Absent if a hook or another tool may also have written files. */
      patched?: string[];
    };

export interface Run {
  /** Ends once nothing of the turn runs. It throws a `UserError` if the turn was refused before its prompt was sent. */
  events: AsyncIterable<AgentEvent>;
  /** Adds a message to the running turn. Absent where the agent takes none. */
  steer?: (text: string) => Promise<void>;
}

/** A way to run a turn: an agent's headless mode, or its terminal interface in a pane. Aborting stops the turn. */
export type Transport = (launch: Launch, signal: AbortSignal) => Run;

/** A turn as the agent's own history has it. */
export interface TurnRecord {
  turnId: string;
  startedAt: number;
  activity: Activity[];
  /** False when the turn failed before its prompt entered the thread. */
  tookPrompt: boolean;
  error?: string;
  /** The last question that the agent asked the user through a tool. */
  question?: string;
  /** The sandbox could not start, and so no command ran. */
  isSandboxBroken?: boolean;
  /** `activity` can have fewer: Codex leaves out a command that its sandbox stopped at once, whatever it wrote first. */
  commandsAsked?: number;
  /** The kinds of call that were refused for lack of approval before they began, such as "a command". */
  refused?: string[];
}

/** What the agent's own history says of its threads. */
export interface AgentThreads {
  /** The file that grows with the thread. Undefined when the agent has no history of it. */
  file(threadId: string): string | undefined;
  /** The facts of the thread's latest turn, if that began at or after `since`. */
  lastTurn(threadId: string, since?: number): Promise<TurnFacts | undefined>;
  /** The turns that `wants` picks, with their text, oldest first. */
  readTurns(threadId: string, wants: (turnId: string, startedAt: number) => boolean): TurnRecord[];
  /** Lists the history's files once, however many threads are then read. */
  texts(): Promise<ThreadTexts>;
  /** How the user goes on with a thread in the agent's own interface. */
  resumeCommand?(threadId: string): string;
  /** What to do about a thread that is gone, or whose context is full. */
  startOverHint(threadId: string, cause: 'gone' | 'full'): string;
}

export interface LiveQuota {
  windows: QuotaReading[];
  /** Absent when the account has no credits to speak of. */
  credits?: { balance?: string; isUnlimited: boolean; isSpent: boolean };
  plan?: string;
}

export interface AgentQuota {
  /** The account that a turn started now would draw on. */
  account(): string;
  /** Changes when the user logs in again, perhaps as someone else. */
  loginStamp(): string | undefined;
  /** The latest reading, whoever ran the turn that took it. */
  last(): LastQuota | undefined;
  /** Asks the service, with no model request. */
  live?(): Promise<LiveQuota>;
}

export interface AgentSettings {
  file: SettingsFile;
  /** The configured model and effort for a new thread. */
  defaults(settings: Settings): ModelChoice;
  /** Refuses, by name, what the agent does not take, and any override that could widen its rights. */
  refuseUnsupported(asked: Pick<Launch, 'effort' | 'images'> & { overrides?: Record<string, unknown> }): void;
  /** Refuses a policy above the user's cap. Absent for an agent with a sandbox of its own. */
  choosePermissions?(asked: Partial<Permissions>, sandbox: Sandbox, settings: Settings): Permissions;
  /** The models that the installed agent offers, each with a name that the price list knows or can estimate. */
  models(): Promise<{ id: string; pricedAs: string }[]>;
  /** The model to try once after a limit. Absent for an agent that changes models by itself. */
  fallback?(failed: ModelChoice, settings: Settings): Promise<ModelChoice | undefined>;
}

export interface Probe {
  /** Absent when the program cannot be run. */
  version?: string;
  /** False also for an API key in the environment or another provider, with which turns do work. */
  loggedIn: boolean;
}

export interface Agent {
  name: AgentName;
  /** As people call it. */
  label: string;
  installHint: string;
  loginHint: string;
  /**
   * Whether the usage mode, the caps on a thread's length, a skill's model and trials apply. They are there to tune the
   * agent that work is delegated to, not a companion whose one session lasts.
   */
  isTuned: boolean;
  run: Transport;
  threads: AgentThreads;
  quota: AgentQuota;
  settings: AgentSettings;
  /** Makes no model request. */
  probe(): Promise<Probe>;
}

/** How the bridge begins an error for a call that started no turn. Whoever reads a host's history looks for it. */
export const NOT_RUN = 'Not run:';
