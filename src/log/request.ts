import { hash } from 'node:crypto';
import { DAY_MS } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import type { Tokens } from './row.ts';

export const ROLES = [
  'main',
  'subagent',
  'forked-subagent',
  'review',
  'approval-review',
  'compaction',
  'advisor',
  'side',
] as const;
export type Role = (typeof ROLES)[number];

/** The service tiers that cost more than the standard one. */
export const PREMIUM_TIERS = ['priority', 'fast'];

/** A tool's output is listed on its own from this size, which is about 1,000 tokens. */
export const LARGE_OUTPUT_BYTES = 4000;

/** How long after its turn has ended a subagent is taken to go on working. */
export const SUBAGENT_REACH_MS = 3 * DAY_MS;

export interface ToolOutput {
  tool: string;
  /** As it was sent to the model. */
  bytes: number;
  /** Its size before the agent cut it. Absent if it was not cut. */
  fullBytes?: number;
  /** The call failed. */
  isError?: boolean;
}

/** A `cutSkill` is one whose entry the agent shortened, or may have, to fit the list of skills into its budget. */
export const PART_KINDS = [
  'system',
  'tool',
  'instructions',
  'skill',
  'cutSkill',
  'server',
  'subagents',
  'hooks',
] as const;
export type PartKind = (typeof PART_KINDS)[number];

/** Something that a session starts with, and sends again with every request. */
export interface StartPart {
  kind: PartKind;
  /** Empty for what is left of a kind beside its named parts. */
  name: string;
  /** 0 where the history has only the name. */
  bytes: number;
}

/** What the requests of one stretch of work have in common. */
export interface RequestSource {
  /** The conversation that is sent with the request: the thread's own, or one subagent's. */
  contextId: string;
  role: Role;
  /** The kind of subagent. */
  subagent?: string;
  model?: string;
  effort?: string;
  /** Absent for the standard tier. */
  serviceTier?: string;
  /** Set when the request was held to one region, such as `us`. */
  region?: string;
  contextWindow?: number;
  /** The git branch that was checked out. */
  branch?: string;
}

export const isSameSource = (a: RequestSource, b: RequestSource): boolean =>
  a.contextId === b.contextId &&
  a.role === b.role &&
  a.subagent === b.subagent &&
  a.model === b.model &&
  a.effort === b.effort &&
  a.serviceTier === b.serviceTier &&
  a.region === b.region &&
  a.contextWindow === b.contextWindow &&
  a.branch === b.branch;

export interface Usage extends Tokens {
  /** Part of `inputTokens`. */
  cacheWriteTokens: number;
  /** The part of the writes that is kept for an hour. */
  cacheWrite1hTokens: number;
}

/** One response of a model. It holds numbers and names, and no text. */
export interface ModelRequest {
  /** The same however often, and from whichever file, the request is read. */
  id: string;
  time: number;
  source: RequestSource;
  usage: Usage;
  /** The size of the context, where it is not the billed input. Consulting the advisor bills a context twice. */
  contextTokens?: number;
  /** Each has a fee. */
  webSearches?: number;
  /** The history does not give its tokens, so they are estimated. */
  isEstimate?: boolean;
  /** Its place in its context, from 1. */
  seq: number;
  /** The time since the context's previous request. */
  idleMs?: number;
  /** The first request of a context that inherited no conversation. */
  startsContext?: boolean;
  afterCompaction?: boolean;
  /** Set when it did nothing but check on something that was running. */
  polled?: 'command' | 'subagent';
  /** How long the poll asked to wait. */
  waitMs?: number;
  /** One name for each call that it made. */
  tools: readonly string[];
  /** Of the tool outputs that entered the context since the previous request. */
  toolOutputBytes: number;
  /** Those of them that are large or were cut. */
  largeOutputs: readonly ToolOutput[];
  /** How many of them were of failed calls. */
  toolErrors?: number;
  /** It did nothing but fetch more of an output that had been cut. */
  isRefetch?: boolean;
  /** What the session had loaded, on its first request. */
  start?: StartPart[];
}

export interface RecordedRequest extends ModelRequest {
  agent: AgentName;
  threadId: string;
  turnId: string;
}

/** Whether a request missed the cache for most of a context that had been sent before. */
export const isCacheCold = (cachedTokens: number, sentBefore: number): boolean => cachedTokens < sentBefore / 2;

/** 48 bits are plenty, since an id need only be unique within a day. */
export const requestId = (name: string): string => hash('md5', name, 'base64url').slice(0, 8);
