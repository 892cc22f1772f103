import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createRun, saveRun } from '../../src/workflows/collab/run.ts';
import { resolveSettings } from '../../src/workflows/collab/settings.ts';
import { addFakeCodex, THREAD } from '../support/fake-codex.ts';
import { withFault } from '../support/faults/index.ts';
import { folderIn } from '../support/repository.ts';
import { createWorld } from '../support/world.ts';

test('a lock whose holder file cannot be written is released', async () => {
  const world = createWorld();
  const { exitCode, stderr } = await withFault(world, { kind: 'full', only: '\\.holder$' }, ['threads', 'new', THREAD]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('the disk is full')]);
  expect(readdirSync(world.tandemPath('run', 'locks'))).toEqual([]);
  await world.ok(['threads', 'new', THREAD]);
});

test('a job that cannot be written does not cost the answer', async () => {
  const world = createWorld();
  addFakeCodex(world);
  const { exitCode, stdout, stderr } = await withFault(world, { kind: 'full', at: 1, only: '^rename .*/jobs/' }, [
    'run',
    'go',
  ]);
  expect([exitCode, stdout]).toEqual([0, 'fine']);
  expect(stderr).toMatch(/The job could not be saved: .* the disk is full/);
});

test('Codex does not write before the checkpoint is on the disk, and a killed run keeps its checkpoint', async () => {
  const world = createWorld();
  const { write, read } = folderIn(world);
  write({ a: 'user' });
  const codex = addFakeCodex(world);
  const settings = resolveSettings(world.project, { workflow: 'claude-leads' }, world.project).settings;
  const { id } = saveRun({ ...createRun({ cwd: world.project, settings }), hasPlan: true });
  const implement = ['collab', 'implement', id, '--files=a', 'go'];
  const { exitCode, stderr } = await withFault(world, { kind: 'short', only: '^writeFile .*/checkpoints/' }, implement);
  expect([exitCode, stderr, codex.calls()]).toEqual([1, expect.stringContaining('the disk is full'), []]);
  expect(readdirSync(world.tandemPath('checkpoints'))).toEqual([]);

  expect(await withFault(world, { kind: 'kill', only: '/jobs/' }, implement)).toMatchObject({ signal: 'SIGKILL' });
  write({ a: 'turn' });
  await world.ok(['collab', 'restore', id]);
  expect(read('a')).toBe('user');
});
