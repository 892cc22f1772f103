// Undo through the built command, with each pinned Codex and a mock of its model.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { treeOf, withFault } from '../support/faults/index.ts';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { folderIn } from '../support/repository.ts';
import { createWorld } from '../support/world.ts';

const RUN = ['run', '--sandbox=workspace-write', 'edit'];

test.each([
  ['before the checkpoint is closed', '^writeFile .*/checkpoints/[0-9a-f]{12}/'],
  ['while it is closed', '^rename .*/checkpoints/[0-9a-f]{12}/snapshot.json'],
  ['just after that', '^rm .*/uncommitted'],
])('a job whose owner is killed %s is undone, with run/ deleted', async (_, only) => {
  const world = createWorld();
  await addCodex(world, { viaNpm: true, script: [{ shell: 'echo codex | tee a b; rm c' }] });
  const { root, commit, write } = folderIn(world);
  await commit({ a: 'committed', c: 'kept' });
  write({ a: 'mine' });
  expect(await withFault(world, { kind: 'kill', only }, RUN)).toMatchObject({ signal: 'SIGKILL' });
  rmSync(world.tandemPath('run'), { recursive: true });
  const [{ jobId, state, checkpoint }] = await world.json(['jobs', 'list']);
  expect([state, await world.json(['collab', 'checkpoints'])]).toMatchObject(['lost', [{ id: checkpoint }]]);
  expect((await world.tandem(['jobs', 'undo', jobId])).stderr).toContain('Restore a\nRemove b\nBring back c\n');
  expect(treeOf(root)).toEqual({ a: 'mine', c: 'kept' });
});

test("after a kill, the turn's deletions are taken back and the user's later ones are not", async () => {
  const world = createWorld();
  await addCodex(world, { viaNpm: true, script: [{ shell: 'echo codex > spoilt; rm -r c old' }] });
  const { root, commit, write, path } = folderIn(world);
  await commit({ c: 'kept', 'old/x': 'kept', 'docs/é': 'unwanted' });
  write({ spoilt: 'mine', draft: 'unwanted' });
  await withFault(world, { kind: 'kill', only: '^writeFile .*/checkpoints/[0-9a-f]{12}/' }, RUN);
  const [{ jobId, checkpoint }] = await world.json(['jobs', 'list']);
  const list = world.tandemPath('checkpoints', checkpoint, 'untouched');
  await expect.poll(() => existsSync(list) && readFileSync(list, 'utf8'), { timeout: 30_000 }).toContain('draft');
  for (const name of ['docs', 'draft', 'spoilt']) rmSync(path(name), { recursive: true });
  const output = await world.ok(['jobs', 'undo', jobId]);
  expect(output.trim().split('\n').slice(1)).toEqual([
    'Not taken back (changed after the job was lost): docs/é, draft',
  ]);
  expect(treeOf(root)).toMatchObject({ c: 'kept', 'old/x': 'kept', spoilt: 'mine' });
  expect(['docs', 'draft'].map(path).filter(existsSync)).toEqual([]);
});

test.each(ALL_CODEX_VERSIONS)('an edit made while Codex %s only reads and patches is not undone', async (version) => {
  const world = createWorld();
  const patch = '*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-one\n+two\n*** End Patch';
  const codex = await addCodex(world, { version, script: [{ shell: 'cat a' }, { patch }, { hang: true }] });
  const { root, commit, write } = folderIn(world);
  await commit({ a: 'one\n', mine: 'one\n' });
  const { jobId } = await world.json([...RUN, '--background']);
  await expect.poll(() => codex.requests.length, { timeout: 30_000 }).toBe(3);
  write({ mine: 'user\n' });
  await world.ok(['jobs', 'cancel', jobId]);
  expect(await world.ok(['jobs', 'undo', jobId])).toContain('Not taken back (not written by the turn): mine');
  expect(treeOf(root)).toEqual({ a: 'one\n', mine: 'user\n' });
});

test.each(ALL_CODEX_VERSIONS)(
  'what a command wrote before the sandbox of Codex %s stopped it is undone',
  async (version) => {
    const world = createWorld();
    await addCodex(world, { version, script: [{ shell: 'cat a' }, { shell: 'echo codex > a; touch .git/refused' }] });
    const { root, commit } = folderIn(world);
    await commit({ a: 'one\n' });
    const { jobId, fileChanges } = await world.json(RUN);
    expect(fileChanges).toEqual([{ path: 'a', kind: 'modified' }]);
    await world.ok(['jobs', 'undo', jobId]);
    expect(treeOf(root)).toEqual({ a: 'one\n' });
  },
);
