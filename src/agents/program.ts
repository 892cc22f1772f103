// Finding, starting and probing an agent's program.

import { Readable } from 'node:stream';
import { execa } from 'execa';
import { describeError, UserError } from '../system/errors.ts';
import { type Invocation, type ProcessGroup, startGroup } from '../system/process-group.ts';
import { SECOND_MS } from '../system/time.ts';
import type { AgentEvent, Failure, Probe } from './agent.ts';

export interface Program {
  label: string;
  /** execa finds a `.cmd` too. */
  file: () => string;
  installHint: string;
  /** The arguments of a command that succeeds when the user is logged in. */
  loginCheck: string[];
  loginHint: string;
  /** The oldest version that Tandem is tested with. */
  minVersion: string;
}

export const CODEX: Program = {
  label: 'Codex',
  file: () => process.env.CODEX_BIN || 'codex',
  installHint: 'Install it with "npm install -g @openai/codex", or set CODEX_BIN to its path.',
  loginCheck: ['login', 'status'],
  loginHint: 'Run "codex login", unless you use CODEX_API_KEY or a provider of your own.',
  minVersion: '0.132.0',
};

export const CLAUDE: Program = {
  label: 'Claude Code',
  file: () => process.env.CLAUDE_BIN || 'claude',
  installHint: 'Install it with "npm install -g @anthropic-ai/claude-code", or set CLAUDE_BIN to its path.',
  loginCheck: ['auth', 'status'],
  loginHint: 'Run "claude auth login".',
  minVersion: '2.1.358',
};

/** Runs a short command of the program's. Undefined if it fails. */
export async function ask({ file }: Program, ...args: string[]): Promise<string | undefined> {
  const { failed, stdout } = await execa(file(), args, { reject: false, stdin: 'ignore', timeout: 30 * SECOND_MS });
  return failed ? undefined : stdout;
}

export const versionIn = (text: string): string | undefined => text.match(/\d+\.\d+\.\d+\S*/)?.[0];

export const isOlder = (version: string, than: string): boolean =>
  version.localeCompare(than, 'en', { numeric: true }) < 0;

export async function probe(program: Program): Promise<Probe> {
  // Only the exit status of the login check is read: its output shows part of the key.
  const [version, login] = await Promise.all([ask(program, '--version'), ask(program, ...program.loginCheck)]);
  return {
    version: version === undefined ? undefined : (versionIn(version) ?? 'unknown'),
    loggedIn: login !== undefined,
  };
}

export async function startProgram(
  program: Program,
  invocation: Omit<Invocation, 'file'>,
  onLine: (line: string) => void,
): Promise<ProcessGroup> {
  try {
    return await startGroup({ ...invocation, file: program.file() }, onLine);
  } catch (error) {
    throw new UserError(`${program.label} could not be started (${describeError(error)}).`, program.installHint);
  }
}

/** The failure of a program that exited in mid-turn. Start-up errors come on standard error alone, often after warnings. */
export function crashOf(stderr: string, classify: (message: string) => Failure): Failure {
  const lines = stderr.trim().split('\n');
  const firstError = lines.findIndex((line) => /^error\b/i.test(line));
  const message = lines.slice(firstError < 0 ? -3 : firstError).join('\n') || undefined;
  const failure = classify(message ?? '');
  return { ...failure, errorKind: failure.errorKind === 'other' ? 'crash' : failure.errorKind, message };
}

export type Emit = (event: AgentEvent) => void;

/** The events that `work` emits, as a stream that ends or fails as `work` does. */
export function eventsOf(work: (emit: Emit) => Promise<void>): AsyncIterable<AgentEvent> {
  const events = new Readable({ objectMode: true, read: () => {} });
  work((event) => events.push(event)).then(
    () => events.push(null),
    (error) => events.destroy(error),
  );
  return events;
}

/** Also calls `act` if the signal has aborted already. */
export function onAbort(signal: AbortSignal, act: () => void): void {
  if (signal.aborted) act();
  else signal.addEventListener('abort', act, { once: true });
}
