import type { Command } from 'commander';
import { describeImport, describeImportGaps } from '../../report/import.ts';
import { catchUp } from '../import-first.ts';
import { formatOption } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';

export default function importCommand(command: Command): void {
  command
    .description("add past turns from Codex's and Claude Code's own history to the log")
    .option('--include-off', 'also import the periods when logging was off')
    .addOption(formatOption())
    .action(async ({ includeOff, format }: { includeOff?: boolean; format: Format }) => {
      const { summary, failure } = await catchUp(includeOff);
      if (failure) throw failure.error;
      printAs(format, summary, describeImport);
      for (const notice of describeImportGaps(summary)) printNotice(notice);
    });
}
