import { chmodSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { watchWorkspace } from '../../../src/runner/workspace/changes.ts';
import { acquireLease } from '../../../src/runner/workspace/lease.ts';
import { restoreCheckpoint } from '../../../src/runner/workspace/restore.ts';
import { undoTurn } from '../../../src/runner/workspace/turn-undo.ts';
import { treeOf } from '../../support/faults/index.ts';
import { folderIn } from '../../support/repository.ts';
import { filesUnder, put } from '../../support/scratch.ts';
import { createWorld } from '../../support/world.ts';

function setUp() {
  const world = createWorld();
  const folder = folderIn(world);
  const turn = async (work) => {
    const watch = await watchWorkspace(folder.root, 'j1');
    await work();
    return watch.finish();
  };
  const kept = () =>
    filesUnder(world.tandemPath())
      .map((file) => readFileSync(file, 'latin1'))
      .join();
  return { world, ...folder, turn, kept, tree: () => treeOf(folder.root) };
}

test("takes back the turn's changes and no others, after git gc, and can itself be undone", async () => {
  const { commit, write, git, path, turn, kept, tree, gitState } = setUp();
  await commit({
    clean: 'one',
    staged: 'one',
    gone: 'one',
    swap: 'one',
    script: 'one',
    other: 'untouched',
    'é*': 'one',
  });
  write({ staged: 'staged' });
  await git('add', 'staged');
  put(path('private'), 'draft', { mode: 0o600 });
  symlinkSync('clean', path('link'));
  const before = tree();
  await turn(() => {
    for (const name of ['gone', 'swap', 'private', 'link']) rmSync(path(name));
    write({
      clean: 'answer',
      staged: 'answer',
      'swap/inner': 'answer',
      'new/deep/file': 'answer',
      link: 'answer',
      'é*': 'answer',
    });
    chmodSync(path('script'), 0o755);
  });
  expect(kept()).toContain('draft');
  expect(kept()).not.toMatch(/answer|untouched/);
  write({ other: 'later' });
  await git('add', '-A');
  await git('gc', '--prune=now');
  const [after, repository] = [tree(), gitState()];

  const { undo, notTakenBack } = await undoTurn('j1');
  expect([tree(), gitState(), notTakenBack]).toEqual([{ ...before, other: 'later' }, repository, undefined]);
  expect(['private', 'script'].map((name) => statSync(path(name)).mode & 0o777)).toEqual([0o600, 0o644]);
  await expect(undoTurn('j1')).rejects.toThrow('has nothing to undo');
  await restoreCheckpoint(undo);
  expect(tree()).toEqual(after);
});

test('committed files and their folders get their permissions back', async () => {
  const { commit, write, path, turn } = setUp();
  const modes = {
    deleted: 0o600,
    replaced: 0o640,
    opened: 0o600,
    tool: 0o700,
    'vault/key': 0o400,
    vault: 0o700,
    untouched: 0o600,
  };
  const names = Object.keys(modes);
  await commit(Object.fromEntries(names.filter((name) => name !== 'vault').map((name) => [name, name])));
  for (const name of names) chmodSync(path(name), modes[name]);
  const { files } = await turn(() => {
    for (const name of ['deleted', 'replaced', 'vault']) rmSync(path(name), { recursive: true });
    write({ replaced: 'answer' });
    for (const name of ['opened', 'tool']) chmodSync(path(name), 0o644);
  });
  await undoTurn('j1');
  expect(Object.fromEntries(names.map((name) => [name, statSync(path(name)).mode & 0o777]))).toEqual(modes);
  expect(files.map(({ path }) => path)).toEqual(['deleted', 'opened', 'replaced', 'tool', 'vault/key']);
});

test('refuses by name the files that were edited since, and while another writer is at work', async () => {
  const { root, write, path, turn, tree } = setUp();
  const names = Array.from({ length: 30 }, (_, index) => `f${index + 10}`);
  write({ a: 'user', b: 'user' });
  await turn(() => write({ a: 'turn', b: 'turn', ...Object.fromEntries(names.map((name) => [name, 'turn'])) }));
  const release = await acquireLease(root, 'codex-fix');
  await expect(undoTurn('j1')).rejects.toThrow('Another writer');
  await release();
  rmSync(path('a'));
  const before = tree();
  await expect(undoTurn('j1')).rejects.toThrow('edited after the turn: a.');
  expect(tree()).toEqual(before);
  for (const name of names) write({ [name]: 'mine' });
  await expect(undoTurn('j1')).rejects.toThrow('f18, f19 and 21 more.');
});

test('names what it cannot take back, and never removes the only copy of a moved file', async () => {
  const { commit, write, path, read, turn, kept } = setUp();
  await commit({ '.gitignore': '.env\n*.key\n', a: 'one' });
  write({ '.env': 'secret', 'a.key': 'secret', large: Buffer.alloc(3 * 2 ** 20) });
  const { diff } = await turn(() => {
    write({ a: 'two', '.env': 'other secret', '.gitignore': '' });
    renameSync(path('large'), path('moved'));
    renameSync(path('a.key'), path('key'));
  });
  expect(await undoTurn('j1')).toMatchObject({ fileCount: 2, notTakenBack: '.env, a.key, key, large, moved' });
  expect([read('a'), read('key'), read('moved').length]).toEqual(['one', 'secret', 3 * 2 ** 20]);
  expect(diff + kept()).not.toContain('secret');
});

test('gives back the line ends that a file had, or says that it cannot', async () => {
  const { commit, write, read, turn } = setUp();
  await commit({ '.gitattributes': '* text\n', crlf: 'a\r\nb\r\n', lf: 'a\nb\n', mixed: 'a\r\nb\n' });
  write({ draft: 'a\r\n' });
  await turn(() => write({ crlf: 'x', lf: 'x', mixed: 'x', draft: 'x' }));
  expect(await undoTurn('j1')).toMatchObject({ notTakenBack: 'mixed' });
  expect(['crlf', 'lf', 'draft', 'mixed'].map(read)).toEqual(['a\r\nb\r\n', 'a\nb\n', 'a\r\n', 'x']);
});

test('keeps nothing of a turn that changed nothing, and reports the changes even if it can keep nothing', async () => {
  const { world, write, turn } = setUp();
  write({ a: 'one' });
  await turn(() => {});
  expect(filesUnder(world.tandemPath())).toEqual([]);
  writeFileSync(world.tandemPath('checkpoints'), '');
  expect(await turn(() => write({ a: 'two' }))).toMatchObject({
    files: [{ path: 'a', kind: 'modified' }],
    warning: expect.stringContaining('The turn cannot be undone'),
  });
});
