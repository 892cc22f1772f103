import type { Span } from '../agents/codex/rollout/files.ts';
import type { Period } from '../config/store.ts';
import type { Row } from '../log/row.ts';
import { appendRows } from '../log/store.ts';
import { describeError, UserError, WriteError } from '../system/errors.ts';
import { collect } from '../system/files.ts';
import { type FoundCall, findCalls } from './calls.ts';
import { callsByThread, catalogThread, threadAfter } from './catalog.ts';
import type { SourceFiles } from './files.ts';
import { Logged } from './logged.ts';
import { offDuring, readSources, type Sources, spanOfRow, spanOfTurn } from './sources.ts';
import type { ImportSummary, Unstored } from './summary.ts';
import { findTurns } from './turns.ts';

export type OnProgress = (progress: { step: string; done: number; total: number }) => void;

/** All that decides what an import finds. */
export interface ImportInputs {
  files: SourceFiles;
  /** The periods to leave out. */
  periods: Period[];
  fillsCatalog: boolean;
}

/** What the agents' histories know and the log does not. */
export interface News {
  rows: Row[];
  /** The calls of each thread that the catalog must hear of. */
  threads: [threadId: string, calls: FoundCall[]][];
  summary: ImportSummary;
}

function spansIn({ rollouts, transcripts }: Sources): Span[] {
  const turns = [...rollouts.values()].flatMap(({ turns }) => turns);
  const calls = [...transcripts.values()].flatMap(({ calls }) => calls);
  return [...turns.map(spanOfTurn), ...calls.map(({ row }) => spanOfRow(row))];
}

/** Writes nothing but caches. */
export function findNews({ files, periods, fillsCatalog }: ImportInputs, onProgress?: OnProgress): News {
  const isOff = offDuring(periods);
  const sources = readSources(files, isOff, (done, total) => onProgress?.({ step: 'Reading history', done, total }));
  const logged = new Logged(spansIn(sources));
  const foundTurns = findTurns(sources.rollouts, logged);
  const foundCalls = findCalls(sources.transcripts.values(), foundTurns, logged);
  for (const { row, turn } of foundCalls) {
    // Codex's own record of such a turn looks like any success.
    if (turn && row.outcome === 'silent-new-session') turn.outcome = row.outcome;
  }

  const isAllowed = (row?: Row): boolean => !row || periods.length === 0 || !isOff(spanOfRow(row));
  const calls = foundCalls.filter(({ row, turn }) => isAllowed(row) && isAllowed(turn));
  const barredCalls = foundCalls.filter(({ row, turn }) => !isAllowed(row) || !isAllowed(turn));
  const barredTurns = new Set(barredCalls.map(({ turn }) => turn));
  const turns = foundTurns.map(({ row }) => row).filter((row) => isAllowed(row) && !barredTurns.has(row));
  const news = new Set([...turns, ...calls.map(({ row }) => row)].filter((row) => logged.isNews(row)));

  const threads = [...callsByThread(fillsCatalog ? calls : [])].filter(([, own]) =>
    own.some(({ row }) => news.has(row)),
  );

  const added = [...news].filter((row) => !logged.has(row));
  const addedTurns = added.filter(({ observer }) => observer === 'history').length;
  const summary = {
    added: { turns: addedTurns, delegations: added.length - addedTurns, threads: 0 },
    updated: news.size - added.length,
    found: {
      rollouts: files.rollouts.length,
      transcripts: files.transcripts.length,
      turns: turns.length,
      delegations: calls.length,
      tokens: turns.reduce((sum, { inputTokens = 0, outputTokens = 0 }) => sum + inputTokens + outputTokens, 0),
    },
    unjoined: calls.filter(({ row }) => !row.turnId && !logged.wasRunByTandem(row)).length,
    whileOff: foundTurns.length - turns.length + barredCalls.filter(({ turn }) => !turn).length,
    skippedLines: [...sources.rollouts.values(), ...sources.transcripts.values()].reduce(
      (sum, { skippedLines }) => sum + skippedLines,
      0,
    ),
    problems: sources.unreadable.map(({ path, reason }) => `${path} was not read: ${reason}.`),
  };
  return { rows: [...news], threads, summary };
}

/** The caller holds the import lock. */
export async function storeNews({ rows, threads, summary }: News, onProgress?: OnProgress): Promise<ImportSummary> {
  const added = { ...summary.added };
  const problems = [...summary.problems];
  // The catalog goes first: after a kill, rows that are still missing make the next import do both again.
  for (const [index, [threadId, calls]] of threads.entries()) {
    try {
      if (await catalogThread(threadId, calls)) added.threads++;
    } catch (error) {
      if (!(error instanceof UserError) || error instanceof WriteError) throw error;
      problems.push(describeError(error));
    }
    onProgress?.({ step: 'Cataloguing threads', done: index + 1, total: threads.length });
  }
  appendRows(rows);
  return { ...summary, added, problems };
}

export function unstoredOf({ rows, threads }: News): Unstored {
  const calls = new Map(threads);
  return { rows, threads: collect([...calls.keys()], (id) => threadAfter(id, calls.get(id) ?? [])).items };
}
