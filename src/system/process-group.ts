import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { hasCode } from './errors.ts';

const GRACE_SECONDS = 3;
/** How long a group can run on after this process is killed. */
export const MAX_OUTLIVING_MS = 2 * GRACE_SECONDS * 1000;
const MAX_STDERR_CHARS = 8000;
const hasGroups = process.platform !== 'win32';

export interface Invocation {
  file: string;
  args: string[];
  cwd: string;
  /** Written to standard input, which is then closed. Without it, standard input stays open. */
  input?: string;
  env?: Record<string, string | undefined>;
}

export interface ProcessGroup {
  pid: number;
  stdin: Writable;
  /** Asks the group to end, and kills what is left after a few seconds. */
  stop: () => void;
  /** Settles once nothing of the group runs, with the end of its standard error. */
  ended: Promise<string>;
  /** Undefined while the program runs, and when a signal ended it. */
  exitCode: () => number | undefined;
}

export function signalGroup(pid: number, signal: 'SIGINT' | 'SIGKILL'): void {
  try {
    if (hasGroups) process.kill(-pid, signal);
    else spawnSync('taskkill', ['/pid', String(pid), '/t', '/f']);
  } catch (error) {
    if (!hasCode(error, 'ESRCH', 'EPERM')) throw error;
  }
}

/**
 * Starts a watchdog that runs a shell script when this process dies, even by SIGKILL: its `read` returns when our end
 * of the pipe closes. Returns a function that cancels it.
 */
export function afterDeath(script: string, ...args: string[]): () => void {
  if (!hasGroups) return () => {};
  const watchdog = spawn('/bin/sh', ['-c', `read line; ${script}`, 'sh', ...args], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
  });
  watchdog.unref();
  return () => watchdog.kill('SIGKILL');
}

/** Ends the group if this process is killed before it can do so itself. */
function guard(pid: number, endsWithInput: boolean): () => void {
  // Our death closes the program's standard input, on which it shuts down cleanly. Give that time before any signal.
  const patience = endsWithInput ? `sleep ${GRACE_SECONDS}; ` : '';
  return afterDeath(`${patience}kill -INT -${pid} && sleep ${GRACE_SECONDS} && kill -KILL -${pid}`);
}

/** Not with `readline`: on newer Nodes it also ends a line at U+2028, which JSON leaves unescaped. */
async function readLines(lines: AsyncIterable<string>, onLine: (line: string) => void): Promise<void> {
  for await (const line of lines) onLine(line);
}

/** Starts a program in a process group of its own, which cannot outlive this process. Throws if it cannot start. */
export async function startGroup(invocation: Invocation, onLine: (line: string) => void): Promise<ProcessGroup> {
  const { file, args, cwd, input, env } = invocation;
  const child = execa(file, args, { cwd, env, detached: hasGroups, buffer: false, reject: false });
  const { pid } = child;
  if (pid === undefined) throw (await child).cause;
  // The program's exit says more than a broken pipe does.
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);
  const dismissGuard = guard(pid, input === undefined);

  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR_CHARS);
  });
  const reading = readLines(child, onLine);

  let killTimer: NodeJS.Timeout | undefined;
  let hasExited = false;
  const stop = (): void => {
    if (killTimer || hasExited) return;
    // Only on SIGINT does every Codex end its commands and close the turn in its history.
    signalGroup(pid, 'SIGINT');
    killTimer = setTimeout(() => signalGroup(pid, 'SIGKILL'), GRACE_SECONDS * 1000);
  };
  const ended = once(child, 'exit').then(async () => {
    hasExited = true;
    clearTimeout(killTimer);
    signalGroup(pid, 'SIGKILL');
    dismissGuard();
    // A process that left the group may hold the pipes open for good.
    await Promise.race([reading, sleep(1000, undefined, { ref: false })]);
    child.stdin.destroy();
    child.stdout.destroy();
    child.stderr.destroy();
    return stderr;
  });
  return { pid, stdin: child.stdin, stop, ended, exitCode: () => child.exitCode ?? undefined };
}
