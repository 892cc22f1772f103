import { type Command, Option } from 'commander';
import { readConfig } from '../../config/store.ts';
import { importInBackground } from '../../hooks/background-import.ts';
import { recordHookFault } from '../../log/faults.ts';
import { describeImport, describeImportGaps } from '../../report/import.ts';
import { catchUp } from '../import-first.ts';
import { formatOption } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';

interface Options {
  includeOff?: boolean;
  sessionStart?: boolean;
  unattended?: boolean;
  format: Format;
}

async function importUnattended(): Promise<void> {
  if (readConfig().settings.improvementLoop === 'off') return;
  const { failure } = await catchUp();
  if (failure) throw failure.error;
  await (await import('../../analyze/daily/sums.ts')).dailySums();
}

export default function importCommand(command: Command): void {
  command
    .description("add past turns from Codex's and Claude Code's own history to the log")
    .option('--include-off', 'also import the periods when logging was off')
    .addOption(new Option('--session-start', 'at most once a day, start an import in the background').hideHelp())
    .addOption(new Option('--unattended', "also sum today's cost, and leave any fault for doctor").hideHelp())
    .addOption(formatOption())
    .action(async ({ includeOff, sessionStart, unattended, format }: Options) => {
      if (sessionStart) return importInBackground();
      if (unattended) return importUnattended().catch(recordHookFault);
      const { summary, failure } = await catchUp(includeOff);
      if (failure) throw failure.error;
      printAs(format, summary, describeImport);
      for (const notice of describeImportGaps(summary)) printNotice(notice);
    });
}
