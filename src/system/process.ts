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
