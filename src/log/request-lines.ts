// The record of requests. To stay under 1% of the histories' size, one line holds a run of requests: what they share
// once, then one array for each figure. docs/log.md describes the format.

import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { groupBy, pushTo } from '../system/groups.ts';
import { forEachLine } from '../system/lines.ts';
import { isoTime, startOfUtcDay } from '../system/time.ts';
import { parseJsonAs } from '../system/validate.ts';
import { AGENTS, timeSchema } from '../system/vocabulary.ts';
import { appendLines } from '../system/write.ts';
import { isSameSource, PART_KINDS, type RecordedRequest, ROLES, type StartPart, type ToolOutput } from './request.ts';
import { requestFileOf } from './store.ts';

/** Keeps a line far below the limit on its length. */
const MAX_RUN = 250;

export const FLAGS = {
  startsContext: 1,
  afterCompaction: 2,
  polledCommand: 4,
  polledSubagent: 8,
  isEstimate: 16,
  isRefetch: 32,
};

const text = z.optional(z.string());
const names = z.optional(z.array(z.string()));
// A schema for each of a day's figures would take longer than parsing them.
const isFigures = (list: unknown): boolean => Array.isArray(list) && list.every(Number.isFinite);
const numbers = z.optional(z.custom<number[]>(isFigures));
const lists = z.optional(z.custom<number[][]>((list) => Array.isArray(list) && list.every(isFigures)));

const lineSchema = z.object({
  ts: timeSchema,
  agent: z.enum(AGENTS),
  threadId: z.string(),
  turnId: z.string(),
  contextId: text,
  role: z.optional(z.enum(ROLES)),
  subagent: text,
  model: text,
  effort: text,
  serviceTier: text,
  region: text,
  contextWindow: z.optional(z.number()),
  branch: text,
  seq: z.number(),
  idleMs: z.optional(z.number()),
  start: z.optional(z.record(z.string(), z.record(z.string(), z.number()))),
  // Up to 0.2.0, a start had only these names.
  mcpServers: names,
  skills: names,
  ids: z.array(z.string()),
  at: numbers,
  uncached: numbers,
  cached: numbers,
  written: numbers,
  written1h: numbers,
  output: numbers,
  reasoning: numbers,
  context: numbers,
  searches: numbers,
  flags: numbers,
  waitMs: numbers,
  outputBytes: numbers,
  errors: numbers,
  names,
  tools: lists,
  large: lists,
  full: lists,
  failed: lists,
});
type Line = z.infer<typeof lineSchema>;
type RequestRun = [RecordedRequest, ...RecordedRequest[]];

const flagsOf = ({ startsContext, afterCompaction, polled, isEstimate, isRefetch }: RecordedRequest): number =>
  (startsContext ? FLAGS.startsContext : 0) |
  (afterCompaction ? FLAGS.afterCompaction : 0) |
  (polled === 'command' ? FLAGS.polledCommand : 0) |
  (polled === 'subagent' ? FLAGS.polledSubagent : 0) |
  (isEstimate ? FLAGS.isEstimate : 0) |
  (isRefetch ? FLAGS.isRefetch : 0);

function sizesOf(start: StartPart[]): Line['start'] {
  const byName = (parts: StartPart[]): Record<string, number> =>
    Object.fromEntries(parts.map(({ name, bytes }) => [name, bytes]));
  return Object.fromEntries([...groupBy(start, ({ kind }) => kind)].map(([kind, parts]) => [kind, byName(parts)]));
}

function startOf({ start, skills = [], mcpServers = [] }: Line): StartPart[] | undefined {
  const unsized = (listed: string[]): Record<string, number> => Object.fromEntries(listed.map((name) => [name, 0]));
  const parts = Object.entries(start ?? { skill: unsized(skills), server: unsized(mcpServers) }).flatMap(
    ([key, sizes]) => {
      const kind = PART_KINDS.find((known) => known === key);
      return kind ? Object.entries(sizes).map(([name, bytes]) => ({ kind, name, bytes })) : [];
    },
  );
  return parts.length > 0 ? parts : undefined;
}

function toLine(run: RequestRun): Line {
  const [{ time, agent, threadId, turnId, source, seq, idleMs, start }] = run;
  const toolNames: string[] = [];
  const indexOf = (name: string): number =>
    toolNames.includes(name) ? toolNames.indexOf(name) : toolNames.push(name) - 1;
  const column = (figure: (request: RecordedRequest) => number): number[] | undefined => {
    const figures = run.map(figure);
    return figures.some(Boolean) ? figures : undefined;
  };
  const listColumn = (list: (request: RecordedRequest) => number[]): number[][] | undefined => {
    const all = run.map(list);
    return all.some(({ length }) => length > 0) ? all : undefined;
  };
  const outputColumn = (figure: (output: ToolOutput) => number): number[][] | undefined =>
    listColumn(({ largeOutputs }) => (largeOutputs.some(figure) ? largeOutputs.map(figure) : []));
  return {
    ts: isoTime(time),
    agent,
    threadId,
    turnId,
    contextId: source.contextId === threadId ? undefined : source.contextId,
    role: source.role === 'main' ? undefined : source.role,
    subagent: source.subagent,
    model: source.model,
    effort: source.effort,
    serviceTier: source.serviceTier,
    region: source.region,
    contextWindow: source.contextWindow,
    branch: source.branch,
    seq,
    idleMs,
    start: start && sizesOf(start),
    ids: run.map(({ id }) => id),
    at: column((request) => request.time - time),
    uncached: column(({ usage }) => usage.inputTokens - usage.cachedInputTokens - usage.cacheWriteTokens),
    cached: column(({ usage }) => usage.cachedInputTokens),
    written: column(({ usage }) => usage.cacheWriteTokens - usage.cacheWrite1hTokens),
    written1h: column(({ usage }) => usage.cacheWrite1hTokens),
    output: column(({ usage }) => usage.outputTokens),
    reasoning: column(({ usage }) => usage.reasoningTokens),
    context: column(({ contextTokens }) => contextTokens ?? 0),
    searches: column(({ webSearches }) => webSearches ?? 0),
    flags: column(flagsOf),
    waitMs: column(({ waitMs }) => waitMs ?? 0),
    outputBytes: column(({ toolOutputBytes }) => toolOutputBytes),
    errors: column(({ toolErrors }) => toolErrors ?? 0),
    tools: listColumn(({ tools }) => tools.map(indexOf)),
    large: listColumn(({ largeOutputs }) => largeOutputs.flatMap(({ tool, bytes }) => [indexOf(tool), bytes])),
    full: outputColumn(({ fullBytes }) => fullBytes ?? 0),
    failed: outputColumn(({ isError }) => (isError ? 1 : 0)),
    names: toolNames.length > 0 ? toolNames : undefined,
  };
}

function fromLine(line: Line): RecordedRequest[] {
  const { agent, threadId, turnId, contextId = threadId, role = 'main' } = line;
  const { subagent, model, effort, serviceTier, region, contextWindow, branch } = line;
  const source = { contextId, role, subagent, model, effort, serviceTier, region, contextWindow, branch };
  const nameAt = (index = 0): string => line.names?.[index] ?? '';
  return line.ids.map((id, index) => {
    const own = (column?: number[]): number => column?.[index] ?? 0;
    const has = (flag: number): boolean => (own(line.flags) & flag) !== 0;
    const cacheWriteTokens = own(line.written) + own(line.written1h);
    const large = line.large?.[index] ?? [];
    const outputAt = (place: number): ToolOutput => ({
      tool: nameAt(large[2 * place]),
      bytes: large[2 * place + 1] ?? 0,
      fullBytes: line.full?.[index]?.[place] || undefined,
      isError: line.failed?.[index]?.[place] === 1 || undefined,
    });
    return {
      id,
      agent,
      threadId,
      turnId,
      source,
      time: Date.parse(line.ts) + own(line.at),
      seq: line.seq + index,
      idleMs: index === 0 ? line.idleMs : own(line.at) - (line.at?.[index - 1] ?? 0),
      usage: {
        inputTokens: own(line.uncached) + own(line.cached) + cacheWriteTokens,
        cachedInputTokens: own(line.cached),
        cacheWriteTokens,
        cacheWrite1hTokens: own(line.written1h),
        outputTokens: own(line.output),
        reasoningTokens: own(line.reasoning),
      },
      contextTokens: own(line.context) || undefined,
      webSearches: own(line.searches) || undefined,
      isEstimate: has(FLAGS.isEstimate) || undefined,
      startsContext: has(FLAGS.startsContext),
      afterCompaction: has(FLAGS.afterCompaction),
      polled: has(FLAGS.polledCommand) ? 'command' : has(FLAGS.polledSubagent) ? 'subagent' : undefined,
      waitMs: own(line.waitMs),
      tools: (line.tools?.[index] ?? []).map(nameAt),
      toolOutputBytes: own(line.outputBytes),
      largeOutputs: Array.from({ length: large.length >> 1 }, (_, place) => outputAt(place)),
      toolErrors: own(line.errors) || undefined,
      isRefetch: has(FLAGS.isRefetch) || undefined,
      ...(index === 0 && { start: startOf(line) }),
    };
  });
}

function continues(run: RequestRun, next: RecordedRequest): boolean {
  const last = run.at(-1) ?? run[0];
  const isNext = next.seq === last.seq + 1 && next.idleMs === next.time - last.time;
  const isSameDay = startOfUtcDay(next.time) === startOfUtcDay(last.time);
  const fits = run.length < MAX_RUN && !next.start;
  return isNext && isSameDay && fits && next.turnId === last.turnId && isSameSource(last.source, next.source);
}

/** The lines that hold these requests, by UTC day. */
export function requestLines(requests: RecordedRequest[]): Map<string, string[]> {
  const runs: RequestRun[] = [];
  const latestRuns = new Map<string, RequestRun>();
  for (const request of requests) {
    const run = latestRuns.get(request.source.contextId);
    if (run && continues(run, request)) run.push(request);
    else {
      const begun: RequestRun = [request];
      runs.push(begun);
      latestRuns.set(request.source.contextId, begun);
    }
  }
  const days = new Map<string, string[]>();
  for (const line of runs.map(toLine)) pushTo(days, line.ts.slice(0, 10), JSON.stringify(line));
  return days;
}

/** Returns the files that it added to. They are not fsynced, since an import notices what a crash took from them. */
export function appendRequests(requests: RecordedRequest[]): string[] {
  const days = requestLines(requests);
  for (const [day, lines] of days) appendLines(requestFileOf(day), lines, false);
  return [...days.keys()].map(requestFileOf);
}

/** None for a damaged line. */
export function requestsInLine(text: string): RecordedRequest[] {
  const line = parseJsonAs(lineSchema, text);
  return line ? fromLine(line) : [];
}

/** The requests of one UTC day, by id. A later entry for an id replaces the earlier one. */
export function readRequests(day: string): Map<string, RecordedRequest> {
  const requests = new Map<string, RecordedRequest>();
  const add = (bytes: Buffer): undefined => {
    for (const request of requestsInLine(bytes.toString())) requests.set(request.id, request);
  };
  if (existsSync(requestFileOf(day))) forEachLine(requestFileOf(day), add);
  return requests;
}
