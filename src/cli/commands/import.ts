import type { Command } from 'commander';
import { importHistory } from '../../import/import.ts';
import { settleTraces } from '../../improve/quality/settle.ts';
import { describeImport, describeImportGaps } from '../../report/import.ts';
import { formatOption } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';
import { withProgress } from '../progress.ts';

export default function importCommand(command: Command): void {
  command
    .description("add past turns from Codex's and Claude Code's own history to the log")
    .option('--include-off', 'also import the periods when logging was off')
    .addOption(formatOption())
    .action(async ({ includeOff, format }: { includeOff?: boolean; format: Format }) => {
      await settleTraces();
      const { summary, failure } = await withProgress((onProgress) => importHistory({ includeOff, onProgress }));
      if (failure) throw failure.error;
      printAs(format, summary, describeImport);
      for (const notice of describeImportGaps(summary)) printNotice(notice);
    });
}
