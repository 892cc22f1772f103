import type { InstallRecord } from './record.ts';

export interface FileResource {
  path: string;
  content: string;
  /** A program is Tandem's alone: it is made executable, and repaired without asking. */
  isProgram?: boolean;
}

export interface HookResource {
  event: string;
  matcher?: string;
  /** A permission rule. Claude Code starts no process for a call that does not match it. */
  if?: string;
  command: string;
  /** It runs in the background, and can wake the model. */
  wakes?: boolean;
}

export interface ServerResource {
  command: string;
  args: string[];
}

export type CodexServerResource = ServerResource & { env_vars: string[] } & Record<string, unknown>;

/** What should exist. Whatever Tandem put in place earlier and is not named here gets removed. */
export interface Desired {
  hasRuntime?: boolean;
  files?: FileResource[];
  /** These go into each profile of Claude Code. `allow` and `deny` are the lists under `permissions`. */
  hooks?: HookResource[];
  allow?: string[];
  deny?: string[];
  hasStatusLine?: boolean;
  server?: ServerResource;
  /** By the path of a config.toml. */
  codexServers?: Map<string, CodexServerResource>;
  /** The Codex homes whose polls are held. */
  heldHomes?: string[];
}

export interface SetupStep {
  /** `keep` marks something of the user's that stands in the way and is left alone. */
  action: 'add' | 'update' | 'remove' | 'keep';
  path: string;
  detail?: string;
  /** Makes the change, and notes in the record what it takes to undo it. */
  apply?: (record: InstallRecord) => void | Promise<void>;
}

/** What may be replaced although Tandem did not put it there. */
export interface Consent {
  /** Another MCP server named `codex`. */
  server?: boolean;
  /** Projects whose own server named `codex` is dead. */
  deadServersIn?: string[];
  /** Any skill or subagent that the user wrote or edited. */
  editedFiles?: boolean;
  /** Skills and subagents that codex-on-claude installed. */
  supersededFiles?: string[];
  /** Hooks that codex-on-claude installed. */
  supersededHooks?: boolean;
}

/** Compares its part of the desired state with the disk. It changes nothing, and throws if a file cannot be edited. */
export type Planner = (desired: Desired, record: InstallRecord, consent: Consent) => SetupStep[];
