// Runs the check and the set-up where they can write only the copy, and cannot read the user's checkout.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter } from 'node:path';
import { onAbort } from '../../agents/program.ts';
import { readConfig } from '../../config/store.ts';
import { repositoryOf } from '../../log/project.ts';
import { NESTING_MARK } from '../../runner/nesting.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { startGroup } from '../../system/process-group.ts';
import { oneLine } from '../../system/text.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Copy } from './copy.ts';

const SHOWN_CHARS = 600;

interface SandboxOptions {
  hasNetwork?: boolean;
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export interface Ran {
  isOk: boolean;
  /** The end of what it printed. */
  output: string;
}

const checkoutsOf = ({ original }: Copy): string[] => [original, repositoryOf(original) ?? original];

function bubblewrap(copy: Copy, hasNetwork?: boolean): string[] {
  // Tests write to these folders, and services have their sockets there. Name resolution can need /run.
  const emptied = ['/tmp', '/var/tmp', ...(hasNetwork ? [] : ['/run'])].filter(existsSync);
  const tools = [homedir(), ...(process.env.PATH ?? '').split(delimiter)];
  const kept = tools.filter((path) => emptied.some((folder) => path.startsWith(`${folder}/`)));
  return [
    ...'bwrap --unshare-all --cap-drop ALL --die-with-parent --ro-bind / / --dev /dev --proc /proc'.split(' '),
    ...(hasNetwork ? ['--share-net'] : []),
    ...emptied.flatMap((folder) => ['--tmpfs', folder]),
    ...kept.flatMap((path) => ['--ro-bind-try', path, path]),
    ...checkoutsOf(copy).flatMap((folder) => ['--tmpfs', folder]),
    ...[copy.folder, copy.cache].flatMap((folder) => ['--bind', folder, folder]),
    ...['--setenv', 'TMPDIR', '/tmp', '--chdir', copy.folder],
  ];
}

function seatbelt(copy: Copy, hasNetwork?: boolean): string[] {
  const under = (folders: string[]): string => folders.map((path) => `(subpath ${JSON.stringify(path)})`).join(' ');
  const profile = `(version 1) (allow default) (deny file-write*) (deny file-read* ${under(checkoutsOf(copy))})
    (allow file-read* file-write* ${under([copy.folder, copy.cache, copy.temporary, '/dev'])})
    ${hasNetwork ? '' : '(deny network-outbound) (allow network-outbound (remote ip "localhost:*"))'}`;
  return ['sandbox-exec', '-p', profile, 'env', `TMPDIR=${copy.temporary}`];
}

/** It gets as long as a turn does. */
export async function runSandboxed(
  copy: Copy,
  command: string,
  { hasNetwork, env, signal }: SandboxOptions,
): Promise<Ran> {
  const [file = '', ...args] = (process.platform === 'darwin' ? seatbelt : bubblewrap)(copy, hasNetwork);
  args.push('/bin/sh', '-c', command);
  const invocation = { file, args, cwd: copy.folder, input: '', env: { ...env, ...NESTING_MARK } };
  let printed = '';
  const group = await startGroup(invocation, (line) => {
    printed = `${printed}${line}\n`.slice(-SHOWN_CHARS);
  });
  const timer = setTimeout(group.stop, readConfig().settings.timeoutMs);
  if (signal) onAbort(signal, group.stop);
  const errors = await group.ended.finally(() => clearTimeout(timer));
  signal?.removeEventListener('abort', group.stop);
  signal?.throwIfAborted();
  return { isOk: group.exitCode() === 0, output: oneLine(printed + errors.slice(-SHOWN_CHARS)) };
}

/** On Linux, Claude Code's own sandbox takes socat too. */
export async function requireSandbox(copy: Copy, agent: AgentName): Promise<void> {
  if (isInside(copy.folder, copy.original))
    throw new UserError(`Tandem's home lies in ${copy.original}.`, 'Set TANDEM_HOME to a folder outside it.');
  const probe = agent === 'claude' && process.platform === 'linux' ? 'socat -V' : 'true';
  const { isOk, output } = await runSandboxed(copy, probe, {}).catch((error: unknown) => ({
    isOk: false,
    output: describeError(error),
  }));
  if (isOk) return;
  throw new UserError(
    `This comparison needs a sandbox, and none could start (${output}).`,
    'Install bubblewrap and socat, as with "sudo apt-get install bubblewrap socat", and allow user namespaces. On Windows, use WSL.',
  );
}
