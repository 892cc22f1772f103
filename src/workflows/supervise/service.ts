// Starting, stopping and finding the one process that follows all watches.

import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { UserError } from '../../system/errors.ts';
import { tandemPath } from '../../system/home.ts';
import { lockHolder } from '../../system/lock.ts';
import { tandemCommand } from '../../system/package.ts';
import { pollUntil, SECOND_MS } from '../../system/time.ts';
import { removePath, writeText } from '../../system/write.ts';
import { wakeEnvironment } from './environment.ts';
import { listActiveIds } from './watch.ts';

export const WATCHER_LOCK = 'watcher';
const PATIENCE_MS = 15 * SECOND_MS;

export interface WatcherStatus {
  /** `idle`: there is nothing to follow. `stopped`: on request. `dead`: it should be running. */
  state: 'running' | 'idle' | 'stopped' | 'dead';
  pid?: number;
  activeWatches: number;
}

// A file tells the watcher to stop. A signal could hit a reused process id, and the next command would undo it.
const stopMark = (): string => tandemPath('watches', 'stopped');
export const isToldToStop = (): boolean => existsSync(stopMark());

export function watcherStatus(): WatcherStatus {
  const activeWatches = listActiveIds().length;
  const pid = lockHolder(WATCHER_LOCK)?.pid;
  if (pid !== undefined) return { state: 'running', pid, activeWatches };
  return { state: activeWatches === 0 ? 'idle' : isToldToStop() ? 'stopped' : 'dead', activeWatches };
}

/** Starts the watcher if it should be running, without waiting for it. If two start at once, the second exits. */
export function reviveWatcher(): void {
  if (watcherStatus().state !== 'dead') return;
  const [node, ...args] = tandemCommand('watch', 'service', 'run');
  spawn(node, args, { cwd: homedir(), env: wakeEnvironment(), detached: true, stdio: 'ignore', windowsHide: true })
    // "tandem doctor" reports a watcher that could not start.
    .on('error', () => {})
    .unref();
}

async function leaveState(state: WatcherStatus['state'], failure: UserError): Promise<WatcherStatus> {
  if (await pollUntil(() => watcherStatus().state !== state, PATIENCE_MS)) return watcherStatus();
  throw failure;
}

export function startWatcher(): Promise<WatcherStatus> {
  removePath(stopMark());
  reviveWatcher();
  return leaveState('dead', new UserError('The watcher did not start.', 'Run "tandem watch service run" to see why.'));
}

/** It stays stopped until "watch service start", "watch resume" or a new watch. Turns that are running run on. */
export async function stopWatcher(): Promise<WatcherStatus> {
  const status = watcherStatus();
  if (status.state === 'idle') return status;
  writeText(stopMark(), '');
  return leaveState('running', new UserError('The watcher did not stop.', `End its process, ${status.pid}.`));
}
