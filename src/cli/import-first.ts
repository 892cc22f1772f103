import { spawn } from 'node:child_process';
import { Option } from 'commander';
import type { Advice } from '../analyze/advise.ts';
import { readConfig } from '../config/store.ts';
import { type Imported, importHistory } from '../import/import.ts';
import type { Unstored } from '../import/summary.ts';
import { SUBAGENT_REACH_MS } from '../log/request.ts';
import { describeImportGaps } from '../report/import.ts';
import { listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { tandemCommand } from '../system/package.ts';
import { DAY_MS } from '../system/time.ts';
import { printNotice } from './output.ts';
import { withProgress } from './progress.ts';

export interface ImportFirstOptions {
  import: boolean;
}

export const noImportOption = (): Option => new Option('--no-import', "do not read the agents' history first");

/** Logs what the repositories and the agents' histories have to tell. */
export async function catchUp(includeOff?: boolean, neededFrom?: number): Promise<Imported> {
  // Looking at repositories takes more code than most imports need to load.
  if (listFolder(tandemPath('run/traces')).length > 0)
    await (await import('../improve/quality/settle.ts')).settleTraces();
  return withProgress((onProgress) => importHistory({ includeOff, neededFrom, onProgress }));
}

function tell({ summary, failure }: Imported): Unstored | undefined {
  const { added, found, problems } = summary;
  const isAllUnreadable = found.turns === 0 && problems.length > 0;
  if (added.turns + added.delegations > 0 || isAllUnreadable) {
    for (const notice of describeImportGaps(summary)) printNotice(notice);
  }
  if (failure) printNotice(`New history is counted here, but was not added to the log. ${failure.error.message}`);
  return failure?.unstored;
}

const isWanted = (options: ImportFirstOptions): boolean =>
  options.import && readConfig().settings.improvementLoop !== 'off';

/** Brings the log up to date for a command that reads it. Gaps are told when there is news, not on every run. */
export async function importFirst(options: ImportFirstOptions): Promise<Unstored | undefined> {
  return isWanted(options) ? tell(await catchUp()) : undefined;
}

/** A report compares its window with the one before, and a turn's subagents work on after it. Undefined for all time. */
function neededFrom({ days, until = Date.now() }: { days?: number; until?: number }): number | undefined {
  return days && until - 2 * days * DAY_MS - SUBAGENT_REACH_MS;
}

/** Claude Code deletes old transcripts, so they cannot wait for the user's next command. */
function importRestOnExit(): void {
  const [node, ...args] = tandemCommand('import');
  process.once('exit', () => spawn(node, args, { detached: true, stdio: 'ignore', windowsHide: true }).unref());
}

/**
 * Does work on a window of the log, once that is up to date. A first import leaves older history until the command has
 * ended, unless it could change the result. `adviceIn` finds the advice in that.
 */
export async function afterImport<T>(
  options: ImportFirstOptions & { days?: number; until?: number },
  work: (unstored?: Unstored) => Promise<T>,
  adviceIn?: (result: T) => Advice | undefined,
): Promise<T> {
  if (!isWanted(options)) return work();
  const imported = await catchUp(false, neededFrom(options));
  const { partial, failure } = imported;
  if (!partial) return work(tell(imported));
  const { adviceNeedsOlder, figuresNeedOlder } = await import('../analyze/older-history.ts');
  if (!failure && !figuresNeedOlder(partial)) {
    const result = await work();
    if (!adviceNeedsOlder(adviceIn?.(result), partial)) {
      tell(imported);
      importRestOnExit();
      return result;
    }
    (await import('../improve/kept-report.ts')).forgetAdvice();
  }
  return work(await importFirst(options));
}
