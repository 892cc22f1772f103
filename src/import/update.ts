// One import: `findNews` reads the changed files and compares them with the log, and `storeNews` appends the
// difference.

import { isDeepStrictEqual } from 'node:util';
import { histories } from '../agents/histories.ts';
import type { Period } from '../config/store.ts';
import { appendBills, type Bill } from '../log/bills.ts';
import type { RecordedRequest } from '../log/request.ts';
import { appendRequests } from '../log/request-lines.ts';
import { type Row, spanOfRow, totalTokens } from '../log/row.ts';
import { appendRows } from '../log/store.ts';
import { describeError, UserError, WriteError } from '../system/errors.ts';
import { collect } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { type Span, utcDay } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { clearDrafts } from '../system/write.ts';
import { addsTo, type FoundCall, findCalls } from './calls.ts';
import { callsByThread, catalogThread, threadAfter } from './catalog.ts';
import { keyOf, type SourceFile, type SourceFiles } from './files.ts';
import { Logged } from './logged.ts';
import { NO_PROGRESS, type Progress, writeProgress } from './progress.ts';
import { assignProjects, hasLostRepository } from './projects.ts';
import { Recorded } from './recorded.ts';
import { revisitCallers, revisitFamilies, revisitStatements } from './revisit.ts';
import { type OnRead, Sources } from './sources.ts';
import { type ImportSummary, summaryOf, type Unstored } from './summary.ts';
import { removeSuperseded } from './superseded.ts';
import { settleTurns } from './turns.ts';

export type OnProgress = (progress: { step: string; done: number; total: number }) => void;

export interface ImportInputs {
  listing: SourceFiles;
  changed: SourceFile[];
  /** Further changed files, which are old enough to be left for the next import. */
  deferred: SourceFile[];
  /** Absent for a first import, or when the cache is lost. */
  progress?: Progress;
  /** The periods to leave out. */
  periods: Period[];
  fillsCatalog: boolean;
}

/** What the agents' histories know and Tandem's records do not. */
export interface News {
  rows: Row[];
  /** The rows that lower a turn's tokens. */
  lowered: Set<Row>;
  requests: RecordedRequest[];
  bills: Bill[];
  /** The calls to add to the catalog, by thread. */
  threads: [threadId: string, calls: FoundCall[]][];
  summary: ImportSummary;
  progress: Progress;
  /** Every history was read again over an earlier record, as after an upgrade. */
  isRereading: boolean;
  /** The agents whose older files were left for the next import. */
  unread: AgentName[];
}

/** A row as it should be now, and as the log has it. */
interface Update {
  row: Row;
  earlier?: Row;
}

function spansIn({ readings }: Sources): Span[] {
  return [...readings.values()].flatMap(({ turns, calls, shellRuns }) => [
    ...[...turns, ...calls].map(({ row }) => spanOfRow(row)),
    ...shellRuns,
  ]);
}

/** Whether a turn needs older files: to tell the repository of a folder that is gone, or to find a subagent's starter. */
function leansOnOlder({ oldestFirst }: Sources): boolean {
  const turns = oldestFirst.flatMap((reading) => reading.turns);
  const read = new Set(
    turns.flatMap(({ row, parent }) => (parent?.threadIds.includes(row.threadId) ? [] : row.threadId)),
  );
  return turns.some((turn) => hasLostRepository(turn) || turn.parent?.threadIds.some((id) => !read.has(id)));
}

/** Reads the changed files, and again those that they bear on. */
function readSources(
  sources: Sources,
  logged: Logged,
  recorded: Recorded,
  { changed, deferred, progress }: ImportInputs,
  onProgress?: OnProgress,
): void {
  // Reading replaces the entries of `progress.files`, so copy them first.
  const before = { ...sources.progress.files };
  const onRead: OnRead = (done, total) => onProgress?.({ step: 'Reading history', done, total });
  sources.read(changed, true, onRead);
  if (deferred.length > 0 && leansOnOlder(sources)) sources.read(deferred, true, onRead);
  logged.load(() => spansIn(sources));
  if (!progress) return;
  revisitFamilies(sources, before, logged, recorded);
  logged.load(() => spansIn(sources));
  revisitCallers(sources, before, logged);
  revisitStatements(sources);
  logged.load(() => spansIn(sources));
}

/** The totals with these updates. With no earlier totals to add to, all that was read counts, logged or not. */
function totalsAfter(before: Progress['totals'] | undefined, updates: Update[], logged: Logged): Progress['totals'] {
  const totals = { ...(before ?? NO_PROGRESS.totals) };
  const count = (row: Row | undefined, sign: number): void => {
    if (!row || row.withdrawn) return;
    if (row.observer === 'history') {
      totals.turns += sign;
      totals.tokens += sign * totalTokens(row);
    } else {
      totals.delegations += sign;
      if (!row.turnId && !logged.wasRunByTandem(row)) totals.unjoined += sign;
    }
  };
  for (const { row, earlier } of updates) {
    count(row, 1);
    if (before) count(earlier, -1);
  }
  return totals;
}

function isNews({ row, earlier }: Update): boolean {
  if (!earlier || row.withdrawn !== earlier.withdrawn) return true;
  if (row.observer !== 'history') return addsTo(earlier, row);
  // JSON drops the fields that are undefined, as the log does.
  return !row.withdrawn && !isDeepStrictEqual(JSON.parse(JSON.stringify(row)), earlier);
}

/** Writes nothing. */
export async function findNews(inputs: ImportInputs, onProgress?: OnProgress): Promise<News> {
  const { listing, periods, fillsCatalog } = inputs;
  const progress = { ...(inputs.progress ?? structuredClone(NO_PROGRESS)), periods };
  const pathsOf = (wanted: AgentName): string[] =>
    listing.files.filter(({ agent }) => agent === wanted).map(({ path }) => path);
  const rollouts = pathsOf('codex');
  const readers = {
    codex: await histories.codex.reader(rollouts),
    claude: await histories.claude.reader(pathsOf('claude')),
  };
  const sources = new Sources(listing.files, readers, progress);
  const logged = new Logged();
  const recorded = new Recorded();
  readSources(sources, logged, recorded, inputs, onProgress);

  const readings = sources.oldestFirst;
  assignProjects(
    readings.flatMap(({ turns }) => turns),
    progress.repositories,
  );
  const turns = new Map(settleTurns(readings, logged, recorded).map((row) => [row.turnId, row]));
  const onDisk = new Set(Object.values(progress.files).map(({ threads }) => threads[0]));
  const hasFile = (threadId: string): boolean => onDisk.has(keyOf(threadId));
  const fingerprintOf = await histories.codex.fingerprintReader?.(rollouts);
  const known = new Map([...logged.turns, ...turns]);
  const { calls, misjudged } = findCalls(readings, known, logged, hasFile, fingerprintOf);
  for (const { toolUseId } of misjudged) logged.calls.delete(toolUseId);
  for (const { row, turn } of calls) {
    // Codex's own record of such a turn looks like any success.
    if (turn && row.outcome === 'silent-new-session') turns.set(turn.turnId, { ...turn, outcome: row.outcome });
  }
  const updates: Update[] = [
    ...[...turns].map(([turnId, row]) => ({ row, earlier: logged.turns.get(turnId) })),
    ...misjudged.map((earlier) => ({ row: { ...earlier, withdrawn: true as const }, earlier })),
    ...calls.map(({ row }) => ({ row, earlier: logged.calls.get(row.toolUseId) })),
  ];
  const news = updates.filter(isNews);
  const rows = new Set(news.map(({ row }) => row));
  const threads = [...callsByThread(fillsCatalog ? calls : [])].filter(([, own]) =>
    own.some(({ row }) => rows.has(row)),
  );

  progress.totals = totalsAfter(inputs.progress?.totals, inputs.progress ? news : updates, logged);
  const added = news.filter(({ earlier }) => !earlier);
  const addedTurns = added.filter(({ row }) => row.observer === 'history').length;
  const summary = {
    ...summaryOf({ ...listing, problems: [...listing.problems, ...sources.problems] }, progress),
    added: { turns: addedTurns, requests: recorded.added, delegations: added.length - addedTurns, threads: 0 },
    updated: news.length - added.length,
  };
  const isRereading = !inputs.progress && updates.some(({ earlier }) => earlier);
  const lowered = new Set(news.flatMap(({ row, earlier }) => (totalTokens(row) < totalTokens(earlier) ? row : [])));
  return {
    rows: [...rows],
    lowered,
    requests: recorded.news,
    bills: recorded.bills,
    threads,
    summary,
    progress,
    isRereading,
    unread: [...new Set(inputs.deferred.flatMap((file) => (sources.readings.has(file) ? [] : file.agent)))],
  };
}

/** The caller holds the import lock. */
export async function storeNews(news: News, onProgress?: OnProgress): Promise<ImportSummary> {
  const { rows, lowered, requests, threads, summary, progress } = news;
  const added = { ...summary.added };
  const problems = [...summary.problems];
  if (threads.length > 0) clearDrafts(tandemPath('threads'));
  // Rows follow the catalog and the requests, and progress comes last, so the next import finishes what a kill cut off.
  for (const [index, [threadId, calls]] of threads.entries()) {
    try {
      if (await catalogThread(threadId, calls)) added.threads++;
    } catch (error) {
      if (!(error instanceof UserError) || error instanceof WriteError) throw error;
      problems.push(describeError(error));
    }
    onProgress?.({ step: 'Cataloguing threads', done: index + 1, total: threads.length });
  }
  // These go first: once the requests are replaced, an import after a kill could not tell that the tokens must go down.
  const written = [...appendRows([...lowered]), ...appendRequests(requests), ...appendBills(news.bills)];
  const rest = rows.filter((row) => !lowered.has(row));
  // If a crash shortens a file, `readProgress` has everything read again. In today's, a hook's new row could hide that.
  written.push(...appendRows(rest, utcDay(Date.now())));
  if (news.isRereading) removeSuperseded();
  writeProgress(progress, written);
  return { ...summary, added, problems };
}

export function unstoredOf({ rows, requests, threads }: News): Unstored {
  const calls = new Map(threads);
  return { rows, requests, threads: collect([...calls.keys()], (id) => threadAfter(id, calls.get(id) ?? [])).items };
}
