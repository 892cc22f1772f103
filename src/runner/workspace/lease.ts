import { hash } from 'node:crypto';
import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { acquireLock, type Release, withLock } from '../../system/lock.ts';
import { Store } from '../../system/store.ts';
import { tryWriting } from '../../system/write.ts';
import { isWorktreeWithin, realFolder } from './git.ts';

// A lease is a lock named after the root, and a note of that root by which a folder above or below finds it.

const leases = new Store('run/leases', /^workspace-\w+$/, z.object({ root: z.string() }));

function nameOf(root: string): string {
  // Where both Unicode forms name one folder, they must name one lock.
  const spelling = isInside(root.normalize(), root) ? root.normalize() : root;
  return `workspace-${hash('sha256', spelling).slice(0, 32)}`;
}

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
    tryWriting(() => leases.remove(name));
    return unlock();
  };
}

/** Makes the caller the only writer in a workspace, or fails at once, naming the one who is. */
export function acquireLease(root: string, purpose: string): Promise<Release> {
  const folder = realFolder(root);
  return withLock('leases', async () => {
    const leased = leases.list().items.map((lease) => lease.root);
    for (const other of leased.filter((other) => covers(other, folder) || covers(folder, other))) {
      // This fails while the holder lives, and otherwise clears what it left.
      const release = await take(other, purpose);
      await release();
    }
    leases.write(nameOf(folder), { root: folder });
    return take(folder, purpose);
  });
}
