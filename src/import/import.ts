import { readConfig } from '../config/store.ts';
import { WriteError } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { listSourceFiles } from './files.ts';
import { NO_PROGRESS, readProgress } from './progress.ts';
import type { ImportSummary, Unstored } from './summary.ts';
import { summaryOf } from './summary.ts';
import type { ImportInputs, News, OnProgress } from './update.ts';

export interface ImportOptions {
  /** Also import the periods when logging was off. */
  includeOff?: boolean;
  onProgress?: OnProgress;
}

export interface Imported {
  summary: ImportSummary;
  /** Set when the home is full or read-only. */
  failure?: { error: WriteError; unstored: Unstored };
}

function inputsOf({ includeOff }: ImportOptions): ImportInputs {
  const { settings, loggingOff } = readConfig();
  const periods = includeOff ? [] : loggingOff;
  const listing = listSourceFiles();
  const progress = readProgress();
  const hasSamePeriods = JSON.stringify(progress?.periods) === JSON.stringify(periods);
  const changed = listing.files.filter(({ key, stamp }) => {
    const known = progress?.files[key];
    return known?.stamp !== stamp || (known.whileOff !== undefined && !hasSamePeriods);
  });
  return { listing, changed, progress, periods, fillsCatalog: settings.threads !== 'off' };
}

/** Adds to the log and the record of requests what the agents' histories know and they do not. */
export async function importHistory(options: ImportOptions = {}): Promise<Imported> {
  let news: News | undefined;
  const find = async (): Promise<News | { summary: ImportSummary }> => {
    const inputs = inputsOf(options);
    const { changed, listing, progress = NO_PROGRESS } = inputs;
    if (changed.length === 0) return { summary: summaryOf(listing, progress) };
    // Most imports find nothing new, and need not load this.
    news = await (await import('./update.ts')).findNews(inputs, options.onProgress);
    return news;
  };
  try {
    return await withLock('import', async () => {
      const { summary } = await find();
      return { summary: news ? await (await import('./update.ts')).storeNews(news, options.onProgress) : summary };
    });
  } catch (error) {
    if (!(error instanceof WriteError)) throw error;
    const { summary } = news ?? (await find());
    if (!news || news.rows.length + news.requests.length === 0) return { summary };
    return { summary, failure: { error, unstored: (await import('./update.ts')).unstoredOf(news) } };
  }
}
