import type { Command } from 'commander';
import { uninstall as takeOut } from '../../install/uninstall.ts';
import { tandemPath } from '../../system/paths.ts';
import { formatOption } from '../options.ts';
import { type Format, print, printJson, printNotice } from '../output.ts';
import { describeSteps, shortPath, summarizeSteps } from '../setup/describe.ts';

interface Options {
  purge?: boolean;
  dryRun?: boolean;
  format: Format;
}

async function run({ purge, dryRun, format }: Options): Promise<void> {
  const steps = await takeOut({ purge, dryRun });
  if (format === 'json') printJson({ steps });
  else if (steps.length > 0) print(dryRun ? describeSteps(steps) : summarizeSteps(steps));

  if (steps.length === 0) printNotice('Tandem is not installed.');
  else if (dryRun) printNotice('Nothing was changed.');
  else if (!purge) printNotice(`Your data stays in ${shortPath(tandemPath())}; "tandem uninstall --purge" deletes it.`);
}

export default function uninstall(command: Command): void {
  command
    .description('take Tandem out of Claude Code, and keep your data')
    .option('--purge', 'also delete your logs, threads and settings')
    .option('--dry-run', 'print the plan and change nothing')
    .option('-y, --yes', 'has no effect: uninstall asks nothing')
    .addOption(formatOption())
    .action(run);
}
