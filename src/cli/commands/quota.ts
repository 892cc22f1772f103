import { type Command, Option } from 'commander';
import type { LiveQuota } from '../../agents/agent.ts';
import { agents } from '../../agents/registry.ts';
import { readQuota } from '../../analyze/quota.ts';
import { readConfig } from '../../config/store.ts';
import { describeQuota } from '../../report/quota.ts';
import { describeSkipped } from '../../report/sections/gaps.ts';
import { describeHolds } from '../../runner/limits.ts';
import { type ImportFirstOptions, importFirst, noImportOption } from '../import-first.ts';
import { formatOption, time } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';

interface Options extends ImportFirstOptions {
  until?: Date;
  live?: boolean;
  format: Format;
}

function describeCredits({ credits }: Pick<LiveQuota, 'credits'>): string[] {
  if (!credits) return [];
  return [
    `Codex credits: ${credits.isUnlimited ? 'unlimited' : credits.isSpent ? 'none left' : (credits.balance ?? 'some left')}.`,
  ];
}

async function run({ live, until, format, ...options }: Options): Promise<void> {
  const { windows: asked, ...account } = (live && (await agents.codex.quota.live?.())) || {};
  const unstored = await importFirst(options);
  const { report, skipped } = await readQuota(until?.getTime() ?? Date.now(), {
    unstored,
    live: asked,
    readsHistory: options.import && readConfig().settings.improvementLoop !== 'off',
  });
  const holds = until ? [] : describeHolds();
  for (const notice of describeSkipped(skipped)) printNotice(notice);
  printAs(format, { ...report, ...account, holds }, () =>
    [...holds, describeQuota(report), ...describeCredits(account)].join('\n\n'),
  );
}

export default function quota(command: Command): void {
  command
    .description('show how much of each quota is used, by what, and when it runs out')
    .option('--until <time>', 'show the quota as it stood at this time', time)
    .addOption(
      new Option('--live', 'ask Codex for every limit and for credits; no model request is made').conflicts('until'),
    )
    .addOption(noImportOption())
    .addOption(formatOption())
    .action(run);
}
