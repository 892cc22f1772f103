import { confirm } from '@clack/prompts';
import type { Command } from 'commander';
import { uninstall as takeOut } from '../../install/uninstall.ts';
import { UserError } from '../../system/errors.ts';
import { tandemPath } from '../../system/home.ts';
import { formatOption } from '../options.ts';
import { type Format, print, printJson, printNotice } from '../output.ts';
import { describeSteps, shortPath, summarizeSteps } from '../setup/describe.ts';

interface Options {
  purge?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  format: Format;
}

async function confirmPurge(): Promise<void> {
  const message = `Delete your logs, threads and settings in ${shortPath(tandemPath())}?`;
  const answer = await confirm({ message, initialValue: false, output: process.stderr });
  if (answer !== true) throw new UserError('Cancelled.', 'Nothing was changed.');
}

async function run({ purge, dryRun, yes, format }: Options): Promise<void> {
  if (purge && !dryRun && !yes && process.stdin.isTTY) await confirmPurge();
  const steps = await takeOut({ purge, dryRun });
  if (format === 'json') printJson({ steps });
  else if (steps.length > 0) print(dryRun ? describeSteps(steps) : summarizeSteps(steps));

  if (steps.length === 0) printNotice('Tandem is not installed.');
  else if (dryRun) printNotice('Nothing was changed.');
  else if (!purge) printNotice(`Your data stays in ${shortPath(tandemPath())}; "tandem uninstall --purge" deletes it.`);
}

export default function uninstall(command: Command): void {
  command
    .description('take Tandem out of Claude Code and Codex, and keep your data')
    .option('--purge', 'also delete your logs, threads and settings')
    .option('--dry-run', 'print the plan and change nothing')
    .option('-y, --yes', 'do not ask before --purge')
    .addOption(formatOption())
    .action(run);
}
