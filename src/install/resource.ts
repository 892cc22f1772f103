import type { InstallRecord } from './record.ts';

export interface FileResource {
  kind: 'file';
  path: string;
  content: string;
  /** A program is Tandem's alone: it is made executable, and repaired without asking. */
  isProgram?: boolean;
}

export interface HookResource {
  kind: 'hook';
  event: string;
  matcher?: string;
  /** A permission rule. Claude Code starts no process for a call that does not match it. */
  if?: string;
  command: string;
  /** It runs in the background, and can wake the model. */
  wakes?: boolean;
}

/** An entry in one of the lists under `permissions` in Claude Code's settings. */
export interface RuleResource {
  kind: 'rule';
  list: 'allow' | 'deny';
  rule: string;
}

export interface ServerResource {
  kind: 'server';
  command: string;
  args: string[];
}

export interface CodexServerResource {
  kind: 'codex-server';
  /** Of a config.toml. */
  path: string;
  entry: { command: string; args: string[]; env_vars: string[] } & Record<string, unknown>;
}

interface CodexHookResource {
  kind: 'codex-hook';
  /** The Codex home whose polls are held. */
  home: string;
}

/** One thing that should exist. Whatever Tandem put in place earlier and is not in the list gets removed. */
export type Resource =
  | FileResource
  | HookResource
  | ServerResource
  | CodexServerResource
  | CodexHookResource
  | RuleResource
  | { kind: 'status-line' }
  | { kind: 'runtime' };

export function ofKind<Kind extends Resource['kind']>(resources: Resource[], kind: Kind) {
  return resources.filter((resource): resource is Extract<Resource, { kind: Kind }> => resource.kind === kind);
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

/** Compares the resources of its kinds with the disk. It changes nothing, and throws if a file cannot be edited. */
export type Planner = (resources: Resource[], record: InstallRecord, consent: Consent) => SetupStep[];
