// Who is waiting for a watch's next event. While someone is, the watcher resumes no supervisor.
import { rmSync } from 'node:fs';
import { listFolder, writeText } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { isAlive } from '../system/process.ts';

const waiterPath = (...name: string[]): string => tandemPath('run', 'waiters', ...name);

/** Call the result when the wait is over. */
export function announceWaiter(watchId: string): () => void {
  const path = waiterPath(`${watchId}.${process.pid}`);
  writeText(path, '');
  return () => rmSync(path, { force: true });
}

export function hasWaiter(watchId: string): boolean {
  return listFolder(waiterPath()).some((name) => {
    const [id, pid] = name.split('.');
    if (id !== watchId) return false;
    if (isAlive(Number(pid))) return true;
    rmSync(waiterPath(name), { force: true });
    return false;
  });
}
