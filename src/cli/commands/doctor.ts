import type { Command } from 'commander';
import { runChecks } from '../../install/doctor/check.ts';
import { doctorChecks } from '../../install/doctor/checks.ts';
import { formatOption } from '../options.ts';
import { type Format, printAs } from '../output.ts';
import { describeChecks } from '../setup/describe.ts';

export default function doctor(command: Command): void {
  command
    .description('run the installed hook, gate and server, and say how to fix what fails')
    .addOption(formatOption())
    .action(async ({ format }: { format: Format }) => {
      const results = await runChecks(doctorChecks());
      printAs(format, results, describeChecks);
      if (results.some(({ status }) => status === 'fail')) process.exitCode = 1;
    });
}
