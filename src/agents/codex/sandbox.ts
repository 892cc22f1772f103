import { execa } from 'execa';
import type { Invocation } from '../../system/process-group.ts';
import type { Sandbox } from '../../system/vocabulary.ts';
import { configArguments } from './exec.ts';
import { codexProgram } from './program.ts';
import { usersWriteRights } from './rights.ts';

const SYSTEM = process.platform === 'darwin' ? 'macos' : process.platform === 'win32' ? 'windows' : 'linux';
const SHELL = process.platform === 'win32' ? ['cmd', '/d', '/c'] : ['/bin/sh', '-c'];

/** Runs a shell command with the rights of a turn's own commands, and exits with its status. No model is asked. */
export async function sandboxInvocation(command: string, cwd: string, sandbox: Sandbox): Promise<Invocation> {
  const file = codexProgram();
  // An older Codex has a subcommand for each system.
  const help = await execa(file, ['sandbox', '--help'], { reject: false, stdin: 'ignore', timeout: 10_000 });
  const system = new RegExp(`^ +${SYSTEM} `, 'm').test(help.stdout ?? '') ? [SYSTEM] : [];
  const config = { sandbox_mode: sandbox, ...(sandbox === 'workspace-write' && usersWriteRights()) };
  return { file, args: ['sandbox', ...system, ...configArguments(config), '--', ...SHELL, command], cwd, input: '' };
}
