// Who is waiting for a watch's next event. While someone is, the watcher resumes no supervisor.
import { rmSync, statSync } from 'node:fs';
import { listFolder, writeText } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { isAlive } from '../../system/process.ts';
import { MINUTE_MS } from '../../system/time.ts';

/** A process id can be reused, so a waiter counts only for this long after it last spoke. */
const SILENT_AFTER_MS = MINUTE_MS;

const waiterPath = (...name: string[]): string => tandemPath('run', 'waiters', ...name);

export function announceWaiter(watchId: string): void {
  writeText(waiterPath(`${watchId}.${process.pid}`), '');
}

export function withdrawWaiter(watchId: string): void {
  rmSync(waiterPath(`${watchId}.${process.pid}`), { force: true });
}

export function hasWaiter(watchId: string): boolean {
  return listFolder(waiterPath()).some((name) => {
    const [, id, pid] = name.match(/^(\w+)\.(\d+)$/) ?? [];
    if (id !== watchId) return false;
    const spokeAt = statSync(waiterPath(name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (isAlive(Number(pid)) && Date.now() - spokeAt < SILENT_AFTER_MS) return true;
    rmSync(waiterPath(name), { force: true });
    return false;
  });
}
