import { Option } from 'commander';
import { readConfig } from '../config/store.ts';
import { importHistory } from '../import/import.ts';
import type { Unstored } from '../import/summary.ts';
import { settleTraces } from '../improve/quality/settle.ts';
import { describeImportGaps } from '../report/import.ts';
import { printNotice } from './output.ts';
import { withProgress } from './progress.ts';

export interface ImportFirstOptions {
  import: boolean;
}

export const noImportOption = (): Option => new Option('--no-import', "do not read the agents' history first");

/** Brings the log up to date for a command that reads it. Gaps are told when there is news, not on every run. */
export async function importFirst(options: ImportFirstOptions): Promise<Unstored | undefined> {
  if (!options.import || readConfig().settings.improvementLoop === 'off') return undefined;
  await settleTraces();
  const { summary, failure } = await withProgress((onProgress) => importHistory({ onProgress }));
  const { added, found, problems } = summary;
  const isAllUnreadable = found.turns === 0 && problems.length > 0;
  if (added.turns + added.delegations > 0 || isAllUnreadable) {
    for (const notice of describeImportGaps(summary)) printNotice(notice);
  }
  if (failure) printNotice(`New history is counted here, but was not added to the log. ${failure.error.message}`);
  return failure?.unstored;
}
