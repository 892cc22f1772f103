import { execa } from 'execa';
import { codexProgram } from './program.ts';

export interface CodexProbe {
  /** Absent when Codex cannot be run. */
  version?: string;
  /** False also for an API key in the environment or another provider, with which turns do work. */
  loggedIn: boolean;
}

export async function probeCodex(): Promise<CodexProbe> {
  const run = (...args: string[]) => execa(codexProgram(), args, { reject: false, stdin: 'ignore', timeout: 10_000 });
  // Only the exit status of the second is read: its output has part of the key.
  const [version, login] = await Promise.all([run('--version'), run('login', 'status')]);
  return { version: version.failed ? undefined : version.stdout.match(/\d+\.\d+\S*/)?.[0], loggedIn: !login.failed };
}
