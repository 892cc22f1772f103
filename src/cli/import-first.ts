import { Option } from 'commander';
import { readConfig } from '../config/store.ts';
import { type Imported, importHistory } from '../import/import.ts';
import type { Unstored } from '../import/summary.ts';
import { describeImportGaps } from '../report/import.ts';
import { listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { printNotice } from './output.ts';
import { withProgress } from './progress.ts';

export interface ImportFirstOptions {
  import: boolean;
}

export const noImportOption = (): Option => new Option('--no-import', "do not read the agents' history first");

/** Logs what the repositories and the agents' histories have to tell. */
export async function catchUp(includeOff?: boolean): Promise<Imported> {
  // Looking at repositories takes more code than most imports need to load.
  if (listFolder(tandemPath('run/traces')).length > 0)
    await (await import('../improve/quality/settle.ts')).settleTraces();
  return withProgress((onProgress) => importHistory({ includeOff, onProgress }));
}

/** Brings the log up to date for a command that reads it. Gaps are told when there is news, not on every run. */
export async function importFirst(options: ImportFirstOptions): Promise<Unstored | undefined> {
  if (!options.import || readConfig().settings.improvementLoop === 'off') return undefined;
  const { summary, failure } = await catchUp();
  const { added, found, problems } = summary;
  const isAllUnreadable = found.turns === 0 && problems.length > 0;
  if (added.turns + added.delegations > 0 || isAllUnreadable) {
    for (const notice of describeImportGaps(summary)) printNotice(notice);
  }
  if (failure) printNotice(`New history is counted here, but was not added to the log. ${failure.error.message}`);
  return failure?.unstored;
}
