import { existsSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createCheckpoint } from '../../src/runner/workspace/checkpoint.ts';
import { processTag } from '../../src/system/process.ts';
import { addFakeCodex } from '../support/fake-codex.ts';
import { withFault } from '../support/faults/index.ts';
import { folderIn } from '../support/repository.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const LONG_AGO = new Date(Date.now() - 60 * 86_400_000);

test.each(['threads list', 'jobs list', 'status'])(
  '"%s" removes what has expired, and keeps receipts',
  async (command) => {
    const world = createWorld();
    addFakeCodex(world);
    folderIn(world).write({ draft: 'uncommitted' });
    const checkpoints = [await createCheckpoint(world.project), await createCheckpoint(world.project)];
    const [oldCheckpoint, checkpoint] = checkpoints.map((id) => world.tandemPath('checkpoints', id));
    const [oldJob, receipt] = ['j0123456789', 'r0123456789abcdef'].map((id) =>
      put(world.tandemPath('jobs', `${id}.json`), {}),
    );
    await withFault(world, { kind: 'kill', only: '^rm .*/shadows/' }, ['run', '--sandbox=workspace-write', 'go']);
    const copies = filesUnder(world.tandemPath('run', 'shadows'));
    const recentJobs = filesUnder(world.tandemPath('jobs')).filter((path) => path !== oldJob && path !== receipt);
    expect([copies.length > 0, recentJobs.length]).toEqual([true, 1]);
    for (const path of [oldCheckpoint, oldJob, receipt]) utimesSync(path, LONG_AGO, LONG_AGO);

    await world.tandem(command.split(' '));
    const all = [oldCheckpoint, oldJob, ...copies, checkpoint, receipt, ...recentJobs];
    expect(all.filter((path) => existsSync(path))).toEqual([checkpoint, receipt, ...recentJobs]);
  },
);

test('a record that a live process is still writing is not swept', async () => {
  const world = createWorld();
  const draft = put(world.tandemPath('run', 'agents', `.tandem-draft-${processTag()}`), '');
  await world.ok(['jobs', 'list']);
  expect(existsSync(draft)).toBe(true);
});
