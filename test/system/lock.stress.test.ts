import { mkdirSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { withLock } from '../../src/system/lock.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

function leaveLock(world, silentSeconds, pid?) {
  const path = world.tandemPath('run', 'locks', 'shared');
  const time = Date.now() / 1000 - silentSeconds;
  mkdirSync(`${path}.lock`, { recursive: true });
  utimesSync(`${path}.lock`, time, time);
  if (pid) put(`${path}.holder`, { pid, purpose: 'test' });
}

test("waiters that all find a dead holder's lock enter one at a time", async () => {
  const world = createWorld();
  const dead = world.run('true', []);
  await dead;
  leaveLock(world, 3, dead.pid);
  let count = 0;
  const increment = async () => {
    const before = count;
    await sleep(2);
    count = before + 1;
  };
  await Promise.all(Array.from({ length: 32 }, () => withLock('shared', increment)));
  expect(count).toBe(32);
});

test.each([
  ['is alive', process.pid, 601],
  ['has not named itself yet', undefined, 11],
])('a stalled holder that %s keeps its lock, but not for ever', async (_, pid, abandonedAfter) => {
  const world = createWorld();
  leaveLock(world, 3, pid);
  const waiter = withLock('shared', () => 'entered');
  expect(await Promise.race([waiter, sleep(300, 'waiting')])).toBe('waiting');
  leaveLock(world, abandonedAfter, pid);
  expect(await waiter).toBe('entered');
});
