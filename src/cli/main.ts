import { existsSync } from 'node:fs';
import { explained, hasCode, UserError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { printNotice } from './output.ts';
import { buildProgram } from './program.ts';

async function main(): Promise<void> {
  // A reader such as `head` may close the pipe early. The status line writes without the stream.
  if (process.argv[2] !== 'statusline') {
    process.stdout.on('error', (error) => {
      if (!hasCode(error, 'EPIPE')) throw error;
    });
  }
  // Claude Code waits for the companion's two hooks at every step, so they load no command.
  const [, , command, hook, argument = ''] = process.argv;
  if (command === 'companion' && hook === 'guard') return (await import('../hooks/guard.ts')).runGuardHook(argument);
  if (command === 'companion' && hook === 'signal') return (await import('../hooks/signal.ts')).runSignalHook(argument);
  // A turn that was killed has left its rights on a thread. A running turn has a note here too, which is left alone.
  if (listFolder(tandemPath('run/rights')).length > 0) await (await import('./revive.ts')).restoreRightsFor(command);
  if (process.argv.length === 2) return (await import('./overview.ts')).printOverview();
  if (existsSync(tandemPath('watches', 'active'))) await (await import('./revive.ts')).reviveFor(process.argv.slice(2));
  const program = await buildProgram(command);
  await program.parseAsync();
}

main().catch((thrown: unknown) => {
  const error = explained(thrown);
  if (!(error instanceof UserError)) throw error;
  printNotice(`tandem: ${error.message}\n${error.hint}`);
  process.exitCode = 1;
});
