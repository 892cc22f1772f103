import { existsSync } from 'node:fs';
import { hasCode, UserError } from '../system/errors.ts';
import { tandemPath } from '../system/home.ts';
import { printNotice } from './output.ts';
import { buildProgram } from './program.ts';

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error) => {
  if (!hasCode(error, 'EPIPE')) throw error;
});

function explain(error: unknown): string {
  if (error instanceof UserError) return `${error.message}\n${error.hint}`;
  if (error instanceof Error && 'syscall' in error) {
    return `${error.message}\nCheck that the path exists, that you may use it, and that the disk has room.`;
  }
  throw error;
}

async function main(): Promise<void> {
  if (existsSync(tandemPath('watches', 'active'))) await (await import('./revive.ts')).reviveFor(process.argv.slice(2));
  const program = await buildProgram(process.argv[2]);
  await program.parseAsync();
}

main().catch((error) => {
  printNotice(`tandem: ${explain(error)}`);
  process.exitCode = 1;
});
