import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reviewRequest } from '../../src/workflows/review/request.ts';
import { resolveTarget } from '../../src/workflows/review/target.ts';
import { addFakeCodex, completed, said, started } from '../support/fake-codex.ts';
import { folderIn } from '../support/repository.ts';
import { createWorld } from '../support/world.ts';

async function setUp() {
  const world = createWorld();
  const project = folderIn(world);
  await project.git('init', '-q', '-b', 'main');
  /** What a reviewer sees who runs the commands that it is given. */
  const shown = async (target, cwd = world.project) => {
    const { commands } = await resolveTarget(cwd, target);
    return (await world.run('sh', ['-ec', commands.join('\n')], { cwd, reject: true })).stdout;
  };
  return { world, project, shown };
}

test('before the first commit, staged and untracked files are shown', async () => {
  const { project, shown } = await setUp();
  project.write({ a: 'STAGED\n', 'loose.txt': '' });
  await project.git('add', 'a');
  expect(await shown({})).toMatch(/\+STAGED.*loose\.txt/s);
});

test('local work beside a base is part of the review, also from a subfolder and when it is only staged', async () => {
  const { project, shown } = await setUp();
  await project.commit({ 'part/a': 'a\n', b: 'b\n', c: 'c\n' });
  await project.git('checkout', '-qb', 'side');
  await project.commit({ feature: 'COMMITTED\n' });
  project.write({ b: 'EDITED\n', c: 'STAGED\n', loose: '' });
  await project.git('add', 'c');
  project.write({ c: 'c\n' });
  await project.git('config', 'diff.relative', 'true');
  expect(await shown({ base: 'main' }, project.path('part'))).toMatch(/\+EDITED.*\+COMMITTED.*\+STAGED.*^loose$/ms);
});

test('a merge shows what it brought in, and a shallow clone is refused', async () => {
  const { world, project, shown } = await setUp();
  await project.commit({ a: 'FIRST\n' });
  expect(await shown({ commit: 'HEAD' })).toContain('+FIRST');
  await project.git('checkout', '-qb', 'side');
  await project.commit({ f: 'FEATURE\n' });
  await project.git('checkout', '-q', 'main');
  await project.commit({ m: 'MAIN\n' });
  const clone = join(world.root, 'shallow');
  await project.git('clone', '-q', '--depth=1', '--no-single-branch', '-b', 'side', `file://${world.project}`, clone);
  await project.git('merge', '-q', '--no-ff', 'side', '-m', 'merged');
  expect((await shown({ commit: 'HEAD' })).match(/^\+[A-Z]+/gm)).toEqual(['+FEATURE']);
  await expect(shown({ base: 'origin/main' }, clone)).rejects.toThrow('no commit in common in this shallow clone');
  await expect(shown({ commit: 'HEAD' }, clone)).rejects.toThrow('lacks the parent');
});

test('a review of nothing spends nothing, and --fail-on sets the exit status', async () => {
  const { world, project } = await setUp();
  await project.commit({ a: 'a\n' });
  const codex = addFakeCodex(world);
  for (const target of [[], ['--base=main']]) {
    expect(await world.tandem(['review', ...target])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('nothing to review'),
    });
  }
  expect(codex.calls()).toEqual([]);

  project.write({ a: 'b\n' });
  const exitOn = async (answer, ...flags) => {
    codex.play([started(), said(answer), completed]);
    return (await world.tandem(['review', ...flags])).exitCode;
  };
  const found = JSON.stringify({ findings: [{ priority: 'P2', file: 'a', line: 1, explanation: 'Wrong.' }] });
  expect([
    await exitOn(found),
    await exitOn(found, '--fail-on=P1'),
    await exitOn(found, '--fail-on=P2'),
    await exitOn(found, '--fail-on=P3'),
  ]).toEqual([0, 0, 1, 1]);
  expect([await exitOn('{"findings":[]}', '--fail-on=P4'), await exitOn('Looks fine.', '--fail-on=P1')]).toEqual([
    0, 1,
  ]);
});

test("the user's diff tool hides nothing", async () => {
  const { project, shown } = await setUp();
  await project.commit({ a: 'a\n' });
  project.write({ a: 'EDITED\n' });
  await project.git('config', 'diff.external', 'true');
  expect(await shown({})).toContain('+EDITED');
});

test("a submodule's changes are shown as files, and one that cannot be shown is stated or refused", async () => {
  const { world, project, shown } = await setUp();
  await project.commit({ a: 'a\n' });
  await project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', './', 'the lib');
  await project.git('commit', '-qm', 'added');
  await project.git('config', 'diff.ignoreSubmodules', 'all');
  project.write({ 'the lib/loose': 'LOOSE\n' });
  expect(await shown({})).toMatch(/^loose$/m);
  project.write({ 'the lib/a': 'EDITED\n' });
  expect(await shown({})).toContain('+EDITED');
  expect(await resolveTarget(world.project, {})).toMatchObject({ files: 2, untracked: 1 });

  await project.git('config', '--unset', 'diff.ignoreSubmodules');
  await project.git(
    '-C',
    'the lib',
    '-c',
    'user.name=a',
    '-c',
    'user.email=a@example.test',
    'commit',
    '-qam',
    'edited',
  );
  await project.git('commit', '-qam', 'moved');
  expect(await shown({ commit: 'HEAD' })).toContain('+EDITED');
  await project.commit({ b: 'b\n' });
  await project.git('submodule', 'deinit', '-q', '-f', '--all');
  await expect(shown({ commit: 'HEAD~' })).rejects.toThrow('lacks the commits of');
  expect((await reviewRequest(world.project, { base: 'HEAD~2' })).reviewed).toContain('(1 file), without 1 submodule');
});

test("the words that a review's receipt hashes are those of release 0.1.0", async () => {
  const { world, project } = await setUp();
  await project.commit({ a: 'a\n' });
  project.write({ a: 'b\n' });
  const { askedAs } = await reviewRequest(world.project, { requestId: 'one' });
  expect(createHash('sha256').update(askedAs).digest('hex').slice(0, 12)).toBe('83c08daddfe2');
});
