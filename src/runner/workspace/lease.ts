import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { UserError } from '../../system/errors.ts';
import { listFolder, readText, writeText } from '../../system/files.ts';
import { isInside, tandemPath } from '../../system/home.ts';
import { acquireLock, type Release, withLock } from '../../system/lock.ts';
import { isWorktreeWithin, realFolder } from './root.ts';

// A lease is a lock named after the root, and a note of that root by which a folder above or below finds it.

const notePath = (...name: string[]): string => tandemPath('run', 'leases', ...name);
const nameOf = (root: string): string => `workspace-${createHash('sha256').update(root).digest('hex').slice(0, 32)}`;
const covers = (outer: string, inner: string): boolean => isInside(inner, outer) && !isWorktreeWithin(inner, outer);

async function take(root: string, purpose: string): Promise<Release> {
  const name = nameOf(root);
  const unlock = await acquireLock(name, {
    purpose,
    whenHeld: (holder) =>
      new UserError(
        `Another writer is at work in ${root}: ${holder.purpose} (pid ${holder.pid}).`,
        'Wait for it or cancel it, or work in a separate git worktree.',
      ),
  });
  return () => {
    rmSync(notePath(name), { force: true });
    return unlock();
  };
}

/** Makes the caller the only writer in a workspace, or fails at once, naming the one who is. */
export function acquireLease(root: string, purpose: string): Promise<Release> {
  const folder = realFolder(root);
  return withLock('leases', async () => {
    const leased = listFolder(notePath()).flatMap((name) => readText(notePath(name)) || []);
    for (const other of leased.filter((other) => covers(other, folder) || covers(folder, other))) {
      // This fails while the holder lives, and otherwise clears what it left.
      const release = await take(other, purpose);
      await release();
    }
    writeText(notePath(nameOf(folder)), folder);
    return take(folder, purpose);
  });
}
