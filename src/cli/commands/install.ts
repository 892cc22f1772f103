import type { Command } from 'commander';
import { lacksClaude } from '../../install/desired/launcher.ts';
import { runChecks } from '../../install/doctor/check.ts';
import { preflight } from '../../install/doctor/preflight.ts';
import { allowRuleNotices } from '../../install/planners/settings.ts';
import { acceptProposal, type Proposal, planProposal, propose, proposedSettings } from '../../install/proposal.ts';
import type { SetupStep } from '../../install/resource.ts';
import { UserError } from '../../system/errors.ts';
import { VERSION } from '../../system/package.ts';
import { formatOption } from '../options.ts';
import { type Format, print, printJson, printNotice } from '../output.ts';
import {
  describeChecks,
  describeSettings,
  describeSteps,
  describeVersion,
  HOSTS,
  summarizeSteps,
} from '../setup/describe.ts';
import { answersIn, describeValues, questionOptions } from '../setup/flags.ts';
import { runWizard } from '../setup/wizard.ts';

interface Options extends Record<string, unknown> {
  yes?: boolean;
  dryRun?: boolean;
  force?: boolean;
  replaceServer?: boolean;
  format: Format;
}

function printResult(proposal: Proposal, steps: SetupStep[], { dryRun, yes, format }: Options): void {
  const previousVersion = proposal.installedVersion ?? null;
  const notices = [...proposal.notices, ...allowRuleNotices(steps)];
  const settings = proposedSettings(proposal);
  if (format === 'json') printJson({ version: VERSION, previousVersion, choices: settings, steps, notices });
  else if (dryRun) print([describeSettings(settings), describeSteps(steps)].filter(Boolean).join('\n\n'));
  else if (yes && steps.length > 0) print(summarizeSteps(steps));
  if (dryRun || yes) for (const notice of notices) printNotice(notice);

  const host = HOSTS[settings.figuresOnly && lacksClaude() ? 'codex' : settings.target];
  if (dryRun) printNotice('Nothing was changed.');
  else if (steps.every(({ action }) => action === 'keep')) printNotice(`${host}'s set-up needed no change.`);
  else printNotice(`Done. Restart ${host}. "tandem doctor" tests the set-up, and "tandem" shows what to do next.`);
}

async function setUp(isReconfigure: boolean, options: Options): Promise<void> {
  const { yes, dryRun, force, replaceServer } = options;
  const isInteractive = !yes && !dryRun;
  if (isInteractive && !(process.stdin.isTTY && process.stderr.isTTY)) {
    throw new UserError(
      'There is no terminal to ask questions on.',
      'Add --yes to apply, or --dry-run to see the plan.',
    );
  }
  const named = answersIn(options);
  const proposal = await propose(named, { server: replaceServer, editedFiles: force }, isInteractive);
  // Planning finds a file that cannot be edited, before anything is asked or started.
  const planned = planProposal(proposal);
  printNotice(describeVersion(proposal.installedVersion));
  if (dryRun) return printResult(proposal, planned, options);
  const checks = preflight(() => !proposedSettings(proposal).figuresOnly);
  if (!isReconfigure || isInteractive) printNotice(describeChecks(await runChecks(checks)));

  const questionsFirst = isReconfigure && Object.keys(named).length === 0;
  const accepted = isInteractive ? await runWizard(proposal, { questionsFirst }) : proposal;
  if (!accepted) throw new UserError('Cancelled.', 'Nothing was changed.');
  printResult(accepted, await acceptProposal(accepted), options);
}

/** `install` and `reconfigure` differ only in where the wizard starts. */
export function defineSetup(command: Command, { isReconfigure }: { isReconfigure: boolean }): void {
  command
    .option('-y, --yes', 'apply without asking')
    .option('--dry-run', 'print the plan and change nothing')
    .option('--replace-server', 'replace another MCP server named "codex"; uninstall puts it back')
    .option('--force', 'replace skills and subagents that you wrote or edited; backups are kept')
    .addOption(formatOption())
    .addHelpText('after', describeValues)
    .action((options: Options) => setUp(isReconfigure, options));
  for (const option of questionOptions()) command.addOption(option);
}

export default function install(command: Command): void {
  defineSetup(command.description('set up Claude Code, or repair or upgrade the set-up'), { isReconfigure: false });
}
