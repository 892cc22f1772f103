import { Option } from 'commander';
import { readConfig } from '../config/store.ts';
import { importHistory } from '../import/import.ts';
import { describeImportGaps } from '../report/import.ts';
import { printNotice } from './output.ts';
import { withProgress } from './progress.ts';

export interface ImportFirstOptions {
  import: boolean;
}

export const noImportOption = (): Option => new Option('--no-import', "do not read the agents' history first");

/** Brings the log up to date for a command that reads it. Gaps are told when there is news, not on every run. */
export async function importFirst(options: ImportFirstOptions): Promise<void> {
  if (!options.import || readConfig().choices.improvementLoop === 'off') return;
  const summary = await withProgress((onProgress) => importHistory({ onProgress }));
  const { added, found, problems } = summary;
  const isAllUnreadable = found.turns === 0 && problems.length > 0;
  if (added.turns + added.delegations === 0 && !isAllUnreadable) return;
  for (const notice of describeImportGaps(summary)) printNotice(notice);
}
