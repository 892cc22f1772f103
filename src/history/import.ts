import type { Span } from '../agents/codex/rollout/files.ts';
import { type Config, readConfig } from '../config/store.ts';
import type { Row } from '../log/row.ts';
import { appendRows } from '../log/store.ts';
import { describeError, UserError } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { type FoundCall, findCalls } from './calls.ts';
import { callsByThread, catalogThread } from './catalog.ts';
import { lastSummaryFor, rememberSummary } from './last-import.ts';
import { Logged } from './logged.ts';
import { offDuring, spanOfRow, spanOfTurn } from './periods.ts';
import { listSourceFiles, readSources, type SourceFiles, type Sources } from './sources.ts';
import type { ImportSummary } from './summary.ts';
import { findTurns } from './turns.ts';

export interface ImportProgress {
  step: 'Reading history' | 'Cataloguing threads';
  done: number;
  total: number;
}

export interface ImportOptions {
  /** Also import the periods when logging was off. */
  includeOff?: boolean;
  onProgress?: (progress: ImportProgress) => void;
}

interface CatalogResult {
  added: number;
  problems: string[];
}

function spansIn({ rollouts, transcripts }: Sources): Span[] {
  const turns = [...rollouts.values()].flatMap(({ turns }) => turns);
  const calls = [...transcripts.values()].flatMap(({ calls }) => calls);
  return [...turns.map(spanOfTurn), ...calls.map(({ row }) => spanOfRow(row))];
}

async function updateCatalog(
  calls: FoundCall[],
  news: Set<Row>,
  { onProgress }: ImportOptions,
): Promise<CatalogResult> {
  const threads = [...callsByThread(calls)].filter(([, own]) => own.some(({ row }) => news.has(row)));
  const result: CatalogResult = { added: 0, problems: [] };
  for (const [index, [threadId, own]] of threads.entries()) {
    try {
      if (await catalogThread(threadId, own)) result.added++;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      result.problems.push(describeError(error));
    }
    onProgress?.({ step: 'Cataloguing threads', done: index + 1, total: threads.length });
  }
  return result;
}

async function importFiles(files: SourceFiles, config: Config, options: ImportOptions): Promise<ImportSummary> {
  const periods = options.includeOff ? [] : config.loggingOff;
  const isOff = offDuring(periods);
  const sources = readSources(files, isOff, (done, total) =>
    options.onProgress?.({ step: 'Reading history', done, total }),
  );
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

  // The catalog goes first: after a kill, rows that are still missing make the next import do both again.
  const catalog = await updateCatalog(config.choices.threads === 'off' ? [] : calls, news, options);
  appendRows([...news]);

  const added = [...news].filter((row) => !logged.has(row));
  const addedTurns = added.filter(({ observer }) => observer === 'history').length;
  return {
    added: { turns: addedTurns, delegations: added.length - addedTurns, threads: catalog.added },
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
    problems: [
      ...sources.unreadable.map(({ path, reason }) => `${path} was not read: ${reason}.`),
      ...catalog.problems,
    ],
  };
}

/** Adds to the log what Codex's rollouts and Claude Code's transcripts know and it does not. */
export function importHistory(options: ImportOptions = {}): Promise<ImportSummary> {
  return withLock('import', async () => {
    const config = readConfig();
    const files = listSourceFiles();
    const inputs = JSON.stringify([files, options.includeOff ? [] : config.loggingOff]);
    return lastSummaryFor(inputs) ?? rememberSummary(inputs, await importFiles(files, config, options));
  });
}
