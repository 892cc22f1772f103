import {
  chmodSync,
  existsSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { watchWorkspace } from '../../../src/runner/workspace/changes.ts';
import { Shadow } from '../../../src/runner/workspace/shadow.ts';
import { outsideList } from '../../../src/runner/workspace/write-scope.ts';
import { folderIn } from '../../support/repository.ts';
import { filesUnder, put } from '../../support/scratch.ts';
import { createWorld } from '../../support/world.ts';

function setUp() {
  const world = createWorld();
  const folder = folderIn(world);
  const during = async (turn) => {
    const watch = await watchWorkspace(folder.root, 'j1');
    await turn();
    const changes = await watch.finish();
    expect(readdirSync(world.tandemPath('run', 'shadows'))).toEqual([]);
    return { ...changes, list: changes.files.map(({ kind, path }) => `${kind} ${path}`) };
  };
  return { world, ...folder, during };
}

test("reports the turn's changes apart from the user's, and leaves the repository as it was", async () => {
  const { commit, write, git, path, gitState, during } = setUp();
  await commit({ edited: 'one\n', staged: 'one\n', gone: 'one\n', touched: 'one\n', reverted: 'one\n' });
  write({ edited: 'one\nuser\n', staged: 'user\n', draft: 'user\n', notes: 'user\n', reverted: 'user\n' });
  await git('add', 'staged');
  const before = gitState();
  const { list, diff, isDiffCut } = await during(() => {
    write({ edited: 'one\nuser\nturn\n', 'new/file': 'fresh\n', empty: '', notes: 'turn\n', reverted: 'one\n' });
    rmSync(path('gone'));
    utimesSync(path('touched'), 1, 1);
  });
  expect(list).toEqual([
    'modified edited',
    'added empty',
    'deleted gone',
    'added new/file',
    'modified notes',
    'modified reverted',
  ]);
  expect(diff).toContain(' one\n user\n+turn\n');
  expect(diff).toContain('--- /dev/null\n+++ b/new/file\n@@ -0,0 +1 @@\n+fresh\n');
  expect(diff).not.toContain('touched');
  expect(isDiffCut).toBe(false);
  expect(gitState()).toEqual(before);
});

test.each([[[]], [['init']], [['init', '--object-format=sha256']]])(
  'works with no commit, after git %j',
  async (args) => {
    const { write, git, during } = setUp();
    if (args.length > 0) await git(...args);
    expect((await during(() => {})).list).toEqual([]);
    write({ a: 'one\n', b: 'one\n' });
    const { list, diff } = await during(() => write({ a: 'two\n', c: 'new\n' }));
    expect(list).toEqual(['modified a', 'added c']);
    expect(diff).toContain('-one\n+two\n');
  },
);

test('a commit made by the turn hides nothing', async () => {
  const { commit, during } = setUp();
  await commit({ a: 'one\n' });
  expect((await during(() => commit({ a: 'two\n', b: 'new\n' }))).list).toEqual(['modified a', 'added b']);
});

test('lists ignored files without their content, even once they are no longer ignored', async () => {
  const { commit, write, path, during } = setUp();
  await commit({ '.gitignore': '.env\nout/\n' });
  write({ '.env': 'A=1', 'new/.env': 'A=1', 'new/code': 'x', 'out/deep/old': 'x', 'out/same': 'x' });
  const first = await during(() => {
    write({
      '.env': 'A=secret',
      'new/.env': 'A=secret',
      'out/made': 'secret',
      'more/.env': 'secret',
      'more/code': 'x',
    });
    rmSync(path('out/deep'), { recursive: true });
  });
  expect(first.list).toEqual([
    'modified .env',
    'added more/.env',
    'added more/code',
    'modified new/.env',
    'deleted out/deep/old',
    'added out/made',
  ]);
  const second = await during(() => write({ '.gitignore': 'new/\n' }));
  expect(second.list).toEqual(['modified .gitignore']);
  expect(first.diff + second.diff).not.toContain('secret');
});

test('past the bound, an ignored folder stands for its files', async () => {
  const { commit, write, path, during } = setUp();
  await commit({ '.gitignore': 'deps/\n.env\n', 'deps/a/file': '', 'deps/b/file': '' });
  for (let index = 0; index < 20_000; index++) writeFileSync(path(`deps/${index}`), '');
  const { list } = await during(() => {
    write({ 'deps/a/new': '', '.env': '' });
    rmSync(path('deps/7'));
  });
  expect(list).toEqual(['added .env', 'deleted deps/7', 'modified deps/a/']);
});

test('handles odd names, binary and large files, links, modes, and files that become folders', async () => {
  const { commit, write, path, root, during } = setUp();
  const names = ['-rf', ':(top)*', 'a "b"\n\tc', '한글.txt'];
  const latin1 = Buffer.from(`${root}/caf\xe9`, 'latin1');
  await commit({ script: 'x', image: Buffer.from([0, 1]), swap: 'x', 'folder/file': 'x' });
  writeFileSync(latin1, 'one');
  write({ large: Buffer.alloc(3 * 2 ** 20) });
  const { list, diff } = await during(() => {
    for (const name of ['swap', 'folder']) rmSync(path(name), { recursive: true });
    write({ ...Object.fromEntries(names.map((name) => [name, 'x'])), image: Buffer.from([0, 2]) });
    write({ 'swap/inner': 'x', large: 'small' });
    writeFileSync(latin1, 'two');
    chmodSync(path('script'), 0o755);
    symlinkSync('swap', path('folder'));
  });
  const added = [...names, 'folder', 'swap/inner'].map((name) => `added ${name}`);
  const modified = ['caf\ufffd', 'image', 'large', 'script'].map((name) => `modified ${name}`);
  expect(list.sort()).toEqual([...added, ...modified, 'deleted folder/file', 'deleted swap'].sort());
  for (const text of ['new mode 100755', 'Binary files', 'new file mode 120000', '한글.txt'])
    expect(diff).toContain(text);
});

test('sees into submodules and nested repositories, but not into another worktree', async () => {
  const { world, commit, write, git, path, gitState, during } = setUp();
  await folderIn(world, path('module')).commit({ file: 'one\n', same: 'one\n' });
  await commit({ a: 'x' });
  await folderIn(world, path('nested')).commit({ file: 'one\n', '.gitignore': '.env' });
  await git('worktree', 'add', 'side');
  const before = gitState();
  const { list, diff } = await during(async () => {
    write({ 'module/file': 'two\n', 'nested/.env': 'x', 'side/a': 'y' });
    await folderIn(world, path('made')).commit({ file: 'x' });
  });
  expect(list).toEqual(['added made/.git/', 'added made/file', 'modified module/file', 'added nested/.env']);
  expect(diff).toContain('+++ b/module/file\n@@ -1 +1 @@\n-one\n+two\n');
  expect(gitState()).toEqual(before);
});

test('works in a conflicted merge, and on files that git is told to overlook', async () => {
  const { commit, write, git, during } = setUp();
  await commit({ assumed: 'one\n', skipped: 'one\n', conflict: 'base\n' });
  await git('branch', 'other');
  await commit({ conflict: 'ours\n' });
  await git('checkout', 'other');
  await commit({ conflict: 'theirs\n' });
  await expect(git('merge', '-')).rejects.toThrow('CONFLICT');
  await git('update-index', '--assume-unchanged', 'assumed');
  await git('update-index', '--skip-worktree', 'skipped');
  write({ assumed: 'user\n' });
  const { list, diff } = await during(() => write({ assumed: 'turn\n', skipped: 'turn\n', conflict: 'both\n' }));
  expect(list).toEqual(['modified assumed', 'modified conflict', 'modified skipped']);
  expect(diff).toContain('-user\n+turn\n');
});

test("the user's git settings neither shape the diff nor start a program", async () => {
  const { world, commit, write, git, gitState, during } = setUp();
  await commit({ a: 'one\n', 'b.up': 'one\n', '.gitattributes': '*.up filter=up diff=up\n' });
  await git('update-index', '--split-index');
  const ran = join(world.root, 'ran');
  const program = put(join(world.root, 'hooks', 'post-index-change'), `#!/bin/sh\ntouch ${ran}\n`, { mode: 0o755 });
  const settings = { 'color.ui': 'always', 'diff.noprefix': 'true', 'core.hooksPath': join(world.root, 'hooks') };
  for (const key of ['diff.external', 'core.fsmonitor', 'filter.up.clean', 'diff.up.textconv']) settings[key] = program;
  for (const scope of ['--global', '--local']) {
    for (const setting of Object.entries(settings)) await git('config', scope, ...setting);
  }
  vi.stubEnv('GIT_INDEX_FILE', join(world.root, 'other-index'));
  const before = gitState();
  const { diff } = await during(() => write({ a: 'two\n', 'b.up': 'two\n' }));
  for (const name of ['a', 'b.up']) expect(diff).toContain(`+++ b/${name}\n@@ -1 +1 @@\n-one\n+two\n`);
  expect(existsSync(ran)).toBe(false);
  expect(gitState()).toEqual(before);
});

test('caps the diff, lists every file, and stores nothing that the turn wrote', async () => {
  const { world, write, during } = setUp();
  let stored: string[] = [];
  const remove = Shadow.prototype.remove;
  vi.spyOn(Shadow.prototype, 'remove').mockImplementationOnce(function () {
    stored = filesUnder(world.tandemPath()).flatMap((file) => file.match(/objects\/(\w{2}\/\w{5})/)?.[1] ?? []);
    remove.call(this);
  });
  const { list, diff, isDiffCut } = await during(() => write({ a: '한글\n'.repeat(200_000), b: 'x' }));
  expect([list, isDiffCut]).toEqual([['added a', 'added b'], true]);
  expect(64 * 1024 - Buffer.byteLength(diff)).toBeOneOf([0, 1, 2]);
  // Git's ids of the empty tree and the empty file.
  expect(stored).toEqual(['4b/825dc', 'e6/9de29']);
});

test("throws when it cannot compare, and clears a dead process's leftovers", async () => {
  const { world, root } = setUp();
  const leftover = put(
    world.tandemPath('run', 'shadows', `${(await world.run('sh', ['-c', 'echo $$'])).stdout}-x`, 'index'),
    '',
  );
  const watch = await watchWorkspace(root, 'j1');
  expect(existsSync(leftover)).toBe(false);
  rmSync(world.tandemPath('run'), { recursive: true });
  await expect(watch.finish()).rejects.toThrow('removed while in use');
});

test('a file list covers files and folders, however they are named', () => {
  const { world, root, path, write } = setUp();
  write({ 'app/a.ts': '' });
  const alias = join(world.root, 'alias');
  symlinkSync(root, alias);
  symlinkSync(root, path('app/link'));
  const files = ['app/a.ts', 'app/a.tsx', 'app/lib/b', 'app/library', 'docs/c', 'top'].map((path) => ({ path }));
  const allowed = ['./a.ts', 'lib/', join(alias, 'docs'), 'link'];
  expect(outsideList(files, allowed, root, join(alias, 'app'))).toEqual(['app/a.tsx', 'app/library', 'top']);
});

test('a turn hides no file by ignoring it, and shows no secret by no longer ignoring it', async () => {
  const { commit, write, during } = setUp();
  await commit({ 'a/.gitignore': '.env\n' });
  write({ '.git/info/exclude': 'key\n', 'a/.env': 'secret', key: 'secret' });
  const { list, diff } = await during(() => {
    write({ 'a/.gitignore': 'gen\n', '.git/info/exclude': 'out\n', 'a/gen/x': 'made\n', out: 'built\n' });
    write({ 'a/b/.env': 'secret', key: 'new secret' });
  });
  expect(list).toEqual(['modified a/.gitignore', 'added a/b/.env', 'added a/gen/x', 'modified key', 'added out']);
  for (const text of ['+made', '+built']) expect(diff).toContain(text);
  expect(diff).not.toContain('secret');
});

test('a huge change is listed by its folders, and the few edits beside it by name', async () => {
  const { root, write, path, during } = setUp();
  for (let index = 0; index < 900; index++) write({ [`big/${index % 300}/${index}`]: '' });
  const { files, listed } = await during(() => {
    renameSync(path('big'), path('moved'));
    write({ 'src/a/one': '', 'src/a/two': '' });
  });
  expect(files).toHaveLength(1802);
  expect(listed).toEqual([
    { path: 'big/', kind: 'deleted', count: 900 },
    { path: 'moved/', kind: 'added', count: 900 },
    { path: 'src/a/one', kind: 'added' },
    { path: 'src/a/two', kind: 'added' },
  ]);
  expect(outsideList(files, ['big', 'src/a/one'], root, root)).toEqual(['moved/', 'src/a/two']);
});

test('a file list covers a name in either Unicode form, unless the two are different files', () => {
  const { root, write, path } = setUp();
  const [composed, decomposed] = ['caf\u00e9', 'cafe\u0301'];
  write({ [`${decomposed}/a`]: '' });
  const check = () => outsideList([{ path: `${decomposed}/a` }], [composed], root, root);
  expect(check()).toEqual([]);
  const areTwoNames = !existsSync(path(composed));
  write({ [`${composed}/a`]: '' });
  expect(check()).toEqual(areTwoNames ? [`${decomposed}/a`] : []);
});
