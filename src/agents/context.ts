// Follows what enters a model's context between its requests. It is the same for every agent.
import { hash } from 'node:crypto';
import { isSameSource, LARGE_OUTPUT_BYTES, type ModelRequest, type PartKind, type ToolOutput } from '../log/request.ts';
import type { SeenTurn } from './history.ts';

const MAX_LISTED = 500;
const MAX_START_PARTS = 1000;
const NONE: readonly never[] = [];

const isLarge = ({ bytes, fullBytes }: ToolOutput): boolean => bytes >= LARGE_OUTPUT_BYTES || fullBytes !== undefined;

/** Plain data, so that a reader can save it with its position. */
export interface ModelContext extends Pick<ModelRequest, 'start'> {
  /** It began with no conversation of another's. */
  isFresh: boolean;
  last?: ModelRequest;
  wasCompacted?: boolean;
  /** The tool outputs that the next request will be the first to carry. */
  outputs: (ToolOutput & { read?: { id: string; file: string } })[];
  /** The files that were read only in part, which the model may go back for. */
  cutFiles?: string[];
}

export interface ToolUse extends Pick<ModelRequest, 'polled' | 'waitMs' | 'isRefetch'> {
  name: string;
}

export const newContext = (isFresh: boolean): ModelContext => ({ isFresh, outputs: [] });

/** Stands for a path or a command in saved state. 24 bits tell a few apart, and are too few to reveal one. */
export const subjectOf = (text: string): string => hash('md5', text, 'base64url').slice(0, 4);

export const skillUse = (name: string): ToolUse => ({ name: `Skill(${name})` });

export const isSkillUse = (tool: string): boolean => tool.startsWith('Skill(');

/** Adds to a part of the session's start. Only what came before its first request counts. */
export function addToStart(context: ModelContext, kind: PartKind, name: string, bytes: number): void {
  if (context.last || (!name && bytes <= 0)) return;
  context.start ??= [];
  const part = context.start.find((other) => other.name === name && other.kind === kind);
  if (part) part.bytes += bytes;
  else if (context.start.length < MAX_START_PARTS) context.start.push({ kind, name, bytes });
}

export function nextRequest(
  context: ModelContext,
  { id, time, source, usage }: Pick<ModelRequest, 'id' | 'time' | 'source' | 'usage'>,
): ModelRequest {
  const { last, outputs } = context;
  context.last = {
    id,
    time,
    // Requests are kept until the import ends, so they share what they can.
    source: last && isSameSource(last.source, source) ? last.source : source,
    usage,
    contextTokens: undefined,
    webSearches: undefined,
    seq: (last?.seq ?? 0) + 1,
    idleMs: last && time - last.time,
    startsContext: !last && context.isFresh && !context.wasCompacted,
    afterCompaction: context.wasCompacted,
    polled: undefined,
    waitMs: undefined,
    tools: NONE,
    toolOutputBytes: outputs.reduce((sum, { bytes }) => sum + bytes, 0),
    largeOutputs: outputs.some(isLarge) ? outputs.filter(isLarge).slice(0, MAX_LISTED) : NONE,
    toolErrors: outputs.reduce((count, { isError }) => count + (isError ? 1 : 0), 0) || undefined,
    isRefetch: undefined,
    start: context.start,
  };
  context.outputs = [];
  context.wasCompacted = context.start = undefined;
  return context.last;
}

/** A request is a poll or a refetch only while all its calls are. */
export function addToolUse(request: ModelRequest, { name, polled, waitMs, isRefetch }: ToolUse): void {
  request.isRefetch = (isRefetch && (request.tools.length === 0 || request.isRefetch)) || undefined;
  request.polled = request.tools.length === 0 ? polled : polled && request.polled;
  request.waitMs = request.polled && (request.waitMs ?? waitMs);
  if (request.tools.length === 0) request.tools = [name];
  else if (request.tools.length < MAX_LISTED) request.tools = [...request.tools, name];
}

export function compact(context: ModelContext): void {
  context.wasCompacted = true;
  context.cutFiles = undefined;
  context.outputs = [];
}

type Found = Required<Pick<SeenTurn, 'requests' | 'copies'>>;

/** The turns that one pass over a file has met, each with what is new of it. */
export class Findings<Draft> extends Map<Draft, Found> {
  of(draft: Draft): Found {
    if (!this.has(draft)) this.set(draft, { requests: [], copies: [] });
    return this.get(draft) as Found;
  }

  /** Several records in a row can tell of one request. */
  addRequest(draft: Draft, request: ModelRequest): void {
    const { requests } = this.of(draft);
    if (requests.at(-1) !== request) requests.push(request);
  }
}
