import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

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
