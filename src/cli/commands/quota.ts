import type { Command } from 'commander';
import { currentAccount } from '../../agents/codex/user-config.ts';
import { readQuota } from '../../analyze/quota.ts';
import { describeQuota } from '../../report/quota.ts';
import { describeSkipped } from '../../report/sections/gaps.ts';
import { type ImportFirstOptions, importFirst, noImportOption } from '../import-first.ts';
import { formatOption, time } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';

interface Options extends ImportFirstOptions {
  until?: Date;
  format: Format;
}

export default function quota(command: Command): void {
  command
    .description('show how much of each quota is used, by what, and when it runs out')
    .option('--until <time>', 'show the quota as it stood at this time', time)
    .addOption(noImportOption())
    .addOption(formatOption())
    .action(async (options: Options) => {
      const unstored = await importFirst(options);
      const { report, skipped } = await readQuota(
        options.until?.getTime() ?? Date.now(),
        currentAccount(),
        unstored?.rows,
      );
      for (const notice of describeSkipped(skipped)) printNotice(notice);
      printAs(options.format, report, describeQuota);
    });
}
