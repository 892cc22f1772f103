// The commands and files behind a thread's cost. Their names come from the agents' histories, and are for the terminal
// alone, so they are never part of a report or a story.

import type { ToolCall } from '../../agents/history.ts';
import { CACHE_MS } from '../../rules/replay/assumptions.ts';
import { groupBy, sumOver } from '../../system/groups.ts';
import { commandsIn, filesReadBy } from '../../system/shell.ts';
import { oneLine, truncate } from '../../system/text.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { type Database, sqlText } from '../tables/database.ts';
import { CAUSE_OF_ROLE, CONVERSATION, Conversation, REQUEST_FIGURES, type Request } from './spending.ts';
import type { TextReader } from './text.ts';

const NAME_CHARS = 52;
const SCRIPT_CHARS = 2000;
/** No advice caps an output below this size. */
export const LONG_OUTPUT_BYTES = 10_000;
/** They prepare for another command, or pass its output on. */
const INCIDENTAL = new Set('cd pushd export set source . echo printf true tee sort uniq cut tr wc'.split(' '));
/** After these words, the next one says what runs. */
const RUNS = new Set(['run', '-m']);

export type Offence = 'output' | 'long-output' | 'poll' | 'reread' | 'miss';

/** What one call or request cost. */
export interface Incident {
  offence: Offence;
  usd: number;
  /** The words of each command or file behind it. */
  subjects: string[][];
  /** For a cache miss that followed something else than a call. */
  event?: string;
  /** The part of `usd` that is estimated, taken to be the same as in its whole thread. */
  estimatedUsd?: number;
}

export interface Culprit {
  name: string;
  times: number;
  costUsd: number;
  estimatedUsd: number;
}

const SETTINGS = { model: 'model', effort: 'effort', serviceTier: 'tier' };

interface Row extends Request, Record<keyof typeof SETTINGS | 'conversation', string | null> {
  agent: AgentName;
  threadId: string;
  contextId: string;
  turnId: string;
  time: number;
  idleMs: number | null;
  tools: string[];
  priceSource: string;
}

interface Call extends Pick<ToolCall, 'time' | 'contextId' | 'bytes'>, Pick<Incident, 'usd' | 'subjects'> {
  isReread: boolean;
}

function subjectsOf({ tool, script, read }: ToolCall): { subjects: string[][]; isRead: boolean } {
  if (read) return { subjects: [[read.file]], isRead: true };
  const commands = commandsIn(script?.slice(0, SCRIPT_CHARS) ?? '').filter(({ program }) => !INCIDENTAL.has(program));
  const subjects = commands.flatMap(
    (command) =>
      filesReadBy(command)?.map((file) => [file]) ?? [[command.program, ...command.args.map(({ value }) => value)]],
  );
  return subjects.length > 0
    ? { subjects, isRead: commands.every(filesReadBy) }
    : { subjects: [[tool]], isRead: false };
}

/** For the calls of one context. A poll stands for the command that it checked on, or else for the latest. */
function named(calls: ToolCall[]): Call[] {
  const running = new Map<string, string[][]>();
  const seen = new Set<string>();
  return calls.map((call) => {
    const { polled, started, script, read } = call;
    const own = subjectsOf(call);
    const subjects = (polled !== undefined && (running.get(polled) ?? running.get(''))) || own.subjects;
    if (script) running.set('', subjects);
    if (started) running.set(started, subjects);
    const asked = script ?? JSON.stringify(read);
    const isReread = own.isRead && seen.has(asked);
    seen.add(asked);
    return { ...call, subjects, isReread, usd: 0 };
  });
}

/** Codex dates a request after its calls, and Claude Code before them. A fork's file begins with calls that it copied. */
function callsByRequest(rows: Row[], calls: Call[]): (row?: Row) => Call[] {
  const isDatedLast = rows[0]?.agent === 'codex';
  const callers = groupBy(
    rows.filter(({ tools }) => tools.length > 0),
    ({ contextId }) => contextId,
  );
  const made = groupBy(calls, ({ contextId, time }) => {
    const own = callers.get(contextId);
    return isDatedLast ? own?.find((row) => row.time >= time) : own?.findLast((row) => row.time <= time);
  });
  return (row) =>
    (row && (isDatedLast ? made.get(row)?.slice(-row.tools.length) : made.get(row)?.slice(0, row.tools.length))) ?? [];
}

function eventBetween(before: Row, row: Row): string | undefined {
  const changed = (Object.keys(SETTINGS) as (keyof typeof SETTINGS)[]).find((key) => before[key] !== row[key]);
  if (changed) return `a change of ${SETTINGS[changed]} to ${row[changed] ?? 'the default'}`;
  if (before.turnId !== row.turnId) return 'a new prompt';
  return before.tools.length === 0 ? 'an answer' : undefined;
}

/** Adds to each call what carrying its output cost, and returns the polls and the cache misses. */
function follow(rows: Row[], callsOf: (row?: Row) => Call[]): Incident[] {
  const conversation = new Conversation<Call>();
  const incidents: Incident[] = [];
  const subjectsBehind = (row: Row): string[][] => callsOf(row)[0]?.subjects ?? [row.tools.slice(0, 1)];
  for (const [index, row] of rows.entries()) {
    const before = rows[index - 1];
    conversation.advance(
      row,
      callsOf(before).map((call) => [call, call.bytes]),
    );
    conversation.split(row, (cause, usd, _, call) => {
      if (call) call.usd += usd;
      if (cause === 'cold-cache' && before && (row.idleMs ?? Infinity) < CACHE_MS.short)
        incidents.push({ offence: 'miss', usd, subjects: subjectsBehind(before), event: eventBetween(before, row) });
    });
    if (row.isPoll) incidents.push({ offence: 'poll', usd: row.usd, subjects: subjectsBehind(row) });
  }
  return incidents;
}

/** `all` are the requests of the thread and its subagents. */
export function incidentsOf(threadId: string, all: Row[], texts: TextReader): Incident[] {
  const rows = all.filter(({ role }) => !CAUSE_OF_ROLE[role]);
  const contextIds = [...new Set(rows.map(({ contextId }) => contextId))];
  const calls =
    texts.read({ threadId, agent: rows[0]?.agent }, (history) =>
      [...groupBy(history.calls(threadId, contextIds), ({ contextId }) => contextId).values()].flatMap(named),
    ) ?? [];
  const callsOf = callsByRequest(rows, calls);
  const incidents = [...groupBy(rows, (row) => row.conversation).values()].flatMap((own) => follow(own, callsOf));
  for (const { usd, subjects, bytes, isReread } of calls.filter((call) => call.usd > 0)) {
    incidents.push({ offence: 'output', usd, subjects });
    if (bytes > LONG_OUTPUT_BYTES) incidents.push({ offence: 'long-output', usd, subjects });
    if (isReread) incidents.push({ offence: 'reread', usd, subjects });
  }
  const estimated = sumOver(rows, ({ priceSource, usd }) => (priceSource === 'estimate' ? usd : 0));
  const share = estimated / sumOver(rows, ({ usd }) => usd);
  return incidents.map((incident) => ({ ...incident, estimatedUsd: incident.usd * share || 0 }));
}

/** The priced requests in `table` of each of these threads, by its id. */
export async function requestsOf(
  sql: Database['sql'],
  table: string,
  threadIds: string[],
): Promise<Map<string, Row[]>> {
  if (threadIds.length === 0) return new Map();
  const rows = await sql<Row>(
    `SELECT ${REQUEST_FIGURES}, ${CONVERSATION} AS conversation, ${Object.keys(SETTINGS)}, agent, threadId, contextId, turnId,
       epoch_ms(ts) AS time, idleMs, tools, priceSource
     FROM ${table} WHERE threadId IN (${threadIds.map(sqlText)}) ORDER BY ts, seq`,
  );
  return groupBy(rows, (row) => row.threadId);
}

/** `npm test a` and `npm test b` are the same culprit, and `npm run build` and `npm run lint` are not. */
const keyOf = ([program, first = '', second]: string[]): unknown[] =>
  RUNS.has(first) ? [program, first, second] : [program, /^[a-z][a-z:-]*$/.test(first) && first];

/** A long path is known by its end, and a command by its beginning. */
function shortened(name: string): string {
  const isLongPath = name.length > NAME_CHARS && /^\S*[\\/]\S*$/.test(name);
  return isLongPath ? `…${[...name].slice(1 - NAME_CHARS).join('')}` : truncate(name, NAME_CHARS);
}

/** Each command is named by the words that all its runs begin with. */
function nameOf(same: Incident[]): string {
  const [{ subjects = [], event } = {}] = same;
  const names = subjects.map((words, place) => {
    const end = words.findIndex((word, index) => same.some((other) => other.subjects[place]?.[index] !== word));
    return words.slice(0, end < 0 ? undefined : end).join(' ');
  });
  return event ?? `\`${shortened(oneLine([...new Set(names)].join('; ')))}\``;
}

/** The costliest first. */
export function culpritsOf(incidents: Incident[], offence: Offence): Culprit[] {
  const groups = groupBy(
    incidents.filter((incident) => incident.offence === offence),
    ({ subjects, event }) => event ?? JSON.stringify(subjects.map(keyOf)),
  );
  // A script that runs one command twice has the same name as one that runs it once.
  return [...groupBy([...groups.values()], nameOf)]
    .map(([name, alike]) => {
      const same = alike.flat();
      const estimatedUsd = sumOver(same, (incident) => incident.estimatedUsd);
      return { name, times: same.length, costUsd: sumOver(same, ({ usd }) => usd), estimatedUsd };
    })
    .sort((a, b) => b.costUsd - a.costUsd);
}
