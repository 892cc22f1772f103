import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { hasCode } from './errors.ts';

/** A container's first process may never collect a dead child, which then still takes signals. */
function isZombie(pid: number): boolean {
  return process.platform === 'linux' && /\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0) && !isZombie(pid);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}

/** Undefined at the top of the tree, and where the system does not tell. */
export function parentOf(pid: number): number | undefined {
  try {
    if (process.platform === 'linux') {
      return Number(readFileSync(`/proc/${pid}/stat`, 'latin1').match(/\) \S (\d+) [^)]*$/)?.[1]) || undefined;
    }
    return Number(spawnSync('ps', ['-o', 'ppid=', '-p', String(pid)], { encoding: 'utf8' }).stdout) || undefined;
  } catch {
    return undefined;
  }
}

/** Aborts when this process is told to end, which then is up to the caller: stop the turn, record it, exit. */
export function terminationSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => controller.abort());
  return controller.signal;
}
