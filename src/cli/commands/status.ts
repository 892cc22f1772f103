import type { Command } from 'commander';
import { readStatus, type Status } from '../../install/status.ts';
import { formatOption } from '../options.ts';
import { printing } from '../output.ts';
import { describeSettings, describeSteps, shortPath } from '../setup/describe.ts';

function describe({ installedVersion, version, home, choices, drift, kept, holds }: Status): string {
  const headline = installedVersion
    ? `Tandem ${installedVersion} is installed in ${shortPath(home)}.`
    : 'Tandem is not installed; "tandem install" sets it up with these settings:';
  const parts = [headline, ...holds, describeSettings(choices)];
  if (kept.length > 0) parts.push(describeSteps(kept));
  if (drift.length > 0)
    parts.push(
      `The installed files differ from these settings. "tandem install --yes" (${version}) would repair this drift:\n${describeSteps(drift)}`,
    );
  else if (installedVersion) parts.push('No drift: the installed files match these settings.');
  return parts.join('\n\n');
}

export default function status(command: Command): void {
  command
    .description('show the set-up, and whether the installed files match it')
    .addOption(formatOption())
    .action(printing(readStatus, describe));
}
