// The wall clock jumps, as when a laptop wakes or its time is corrected.
import { mkdirSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { beginsNow } from '../../src/runner/job.ts';
import { toResult } from '../../src/runner/result.ts';
import { withLock } from '../../src/system/lock.ts';
import { addFakeCodex, completed, failed, said, started } from '../support/fake-codex.ts';
import { withFault } from '../support/faults/index.ts';
import { put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = 86_400_000;

/** A running job that the test's own process owns. */
function addJob(world, fields = {}) {
  const job = { jobId: 'j0123456789', agent: 'codex', isBackground: true, newThread: true, cwd: world.project };
  const rest = { sandbox: 'read-only', turnIds: [], warnings: [], ...beginsNow(600_000), ...fields };
  const path = put(world.tandemPath('jobs', `${job.jobId}.json`), { ...job, ...rest });
  const listed = async (shiftMs) =>
    JSON.parse((await withFault(world, { shiftMs }, ['jobs', 'list', '--format=json'])).stdout);
  return { listed, stored: () => readJsonFile(path) };
}

async function deadPid(world) {
  const child = world.run('true', []);
  await child;
  return child.pid;
}

test.each([DAY, -DAY])('a live job survives "jobs list" after a jump of %i ms', async (shiftMs) => {
  const { listed, stored } = addJob(createWorld());
  const before = stored();
  expect(await listed(shiftMs)).toMatchObject([{ state: 'running' }]);
  expect(stored()).toEqual(before);
});

test.runIf(process.platform === 'linux')(
  'a job of another pid namespace is never marked lost, and a dead one here is',
  async () => {
    const world = createWorld();
    const [pid, { birth }] = [await deadPid(world), beginsNow(0)];
    const { listed, stored } = addJob(world, { pid, birth: birth.replace(/\.\d+\./, '.1.') });
    for (const shiftMs of [0, DAY]) expect(await listed(shiftMs)).toMatchObject([{ state: 'running' }]);
    expect([stored().outcome, world.rows()]).toEqual([undefined, []]);
    await addJob(world, { pid }).listed(0);
    expect(stored().outcome).toBe('lost');
  },
);

test('a hold that is dated tomorrow does not block, and one of today does', async () => {
  const world = createWorld();
  const codex = addFakeCodex(world);
  const afterLimit = async (shiftMs) => {
    codex.play([started(), failed("You've hit your usage limit.")]);
    await withFault(world, { shiftMs }, ['run', 'go']);
    codex.play([started(), said('fine'), completed]);
    return world.tandem(['run', 'go']);
  };
  expect(await afterLimit(DAY)).toMatchObject({ exitCode: 0, stdout: 'fine' });
  expect(await afterLimit(0)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('holds its turns') });
});

test("a dead holder's lock that is dated tomorrow is taken over", async () => {
  const world = createWorld();
  const path = world.tandemPath('run', 'locks', 'shared');
  mkdirSync(`${path}.lock`, { recursive: true });
  utimesSync(`${path}.lock`, new Date(Date.now() + DAY), new Date(Date.now() + DAY));
  put(`${path}.holder`, { pid: await deadPid(world), purpose: 'test' });
  expect(await withLock('shared', () => 'entered')).toBe('entered');
});

test('a job keeps its own duration, whatever the wall clock did meanwhile', async () => {
  const world = createWorld();
  addFakeCodex(world);
  const { jobId, elapsedMs } = await world.json(['run', 'go']);
  const job = readJsonFile(world.tandemPath('jobs', `${jobId}.json`));
  expect(toResult({ ...job, endedAt: new Date(Date.now() - DAY).toISOString() }).elapsedMs).toBe(elapsedMs);
});
