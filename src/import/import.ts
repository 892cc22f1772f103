import { readConfig } from '../config/store.ts';
import type { RecordedRequest } from '../log/request.ts';
import { listLogFiles } from '../log/store.ts';
import { WriteError } from '../system/errors.ts';
import { bytesIn } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { withCheapCompiler } from './compiler.ts';
import { listSourceFiles, worthDeferring } from './files.ts';
import { NO_PROGRESS, readProgress } from './progress.ts';
import { type ImportSummary, summaryOf, type Unstored } from './summary.ts';
import type { ImportInputs, News, OnProgress } from './update.ts';

export interface ImportOptions {
  /** Also import the periods when logging was off. */
  includeOff?: boolean;
  /** A first import may leave the files that ended before this time to the next one. */
  neededFrom?: number;
  onProgress?: OnProgress;
}

export interface Imported {
  summary: ImportSummary;
  /** Set when older files of these agents were left for the next import. The requests are all that was read. */
  partial?: { agents: AgentName[]; requests: RecordedRequest[] };
  /** Set when the home is full or read-only. */
  failure?: { error: WriteError; unstored: Unstored };
}

function inputsOf({ includeOff, neededFrom }: ImportOptions): ImportInputs {
  const { settings, loggingOff } = readConfig();
  const periods = includeOff ? [] : loggingOff;
  const listing = listSourceFiles(settings.history);
  const progress = readProgress();
  const hasSamePeriods = JSON.stringify(progress?.periods) === JSON.stringify(periods);
  const changed = listing.files.filter(({ key, stamp }) => {
    const known = progress?.files[key];
    return known?.stamp !== stamp || (known.whileOff !== undefined && !hasSamePeriods);
  });
  // Only a first import may defer files: correcting an existing log takes all of them.
  const isFirst = neededFrom !== undefined && !progress && listLogFiles().length === 0;
  const deferred = new Set(isFirst ? worthDeferring(changed, neededFrom) : []);
  return {
    listing,
    changed: changed.filter((file) => !deferred.has(file)),
    deferred: [...deferred],
    progress,
    periods,
    fillsCatalog: settings.threads !== 'off',
  };
}

const partOf = (news?: News): Imported['partial'] =>
  news?.unread.length ? { agents: news.unread, requests: news.requests } : undefined;

/** Adds to the log and the record of requests what the agents' histories know and they do not. */
export async function importHistory(options: ImportOptions = {}): Promise<Imported> {
  let news: News | undefined;
  const find = async ({ stores }: { stores: boolean }): Promise<ImportSummary> => {
    const inputs = inputsOf(options);
    const { changed, listing, progress = NO_PROGRESS } = inputs;
    if (changed.length + inputs.deferred.length === 0) return summaryOf(listing, progress);
    // Most imports find nothing new, and need not load the code that reads and stores it.
    const { findNews, storeNews } = await import('./update.ts');
    return withCheapCompiler(bytesIn(changed), async () => {
      news = await findNews(inputs, options.onProgress);
      return stores ? storeNews(news, options.onProgress) : news.summary;
    });
  };
  try {
    return { summary: await withLock('import', () => find({ stores: true })), partial: partOf(news) };
  } catch (error) {
    if (!(error instanceof WriteError)) throw error;
    const summary = news?.summary ?? (await find({ stores: false }));
    if (!news || news.rows.length + news.requests.length === 0) return { summary, partial: partOf(news) };
    const unstored = (await import('./update.ts')).unstoredOf(news);
    return { summary, partial: partOf(news), failure: { error, unstored } };
  }
}
