import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createCheckpoint } from '../../../src/runner/workspace/checkpoint.ts';
import { listAndFixRules, listUntracked } from '../../../src/runner/workspace/listing.ts';
import { restoreCheckpoint } from '../../../src/runner/workspace/restore.ts';
import { Shadow } from '../../../src/runner/workspace/shadow.ts';
import { treeOf, withFault } from '../../support/faults/index.ts';
import { folderIn } from '../../support/repository.ts';
import { filesUnder, put } from '../../support/scratch.ts';
import { createWorld } from '../../support/world.ts';

function setUp() {
  const world = createWorld();
  const folder = folderIn(world);
  const isCopied = (text) => filesUnder(world.tandemPath()).some((file) => readFileSync(file).includes(text));
  return { world, ...folder, isCopied, tree: () => treeOf(folder.root) };
}

test('a file, a folder and a link can each have become any other, and the restore can be undone', async () => {
  const { world, root, write, path, tree } = setUp();
  const outside = put(join(world.root, 'outside', 'inner'), 'outside');
  const makers = {
    file: (name, text) => write({ [name]: text }),
    folder: (name, text) => write({ [`${name}/inner`]: text, [`${name}/deep/er`]: text }),
    link: (name) => symlinkSync('../outside', path(name)),
    nothing: () => {},
  };
  const pairs = Object.keys(makers).flatMap((from) => Object.keys(makers).map((to) => [from, to]));
  for (const [from, to] of pairs) makers[from](`${from}-${to}`, 'user');
  const before = tree();
  const id = await createCheckpoint(root);
  for (const name of readdirSync(root)) rmSync(path(name), { recursive: true });
  for (const [from, to] of pairs) makers[to](`${from}-${to}`, 'turn');
  const after = tree();
  mkdirSync(path('file-folder/empty/too'), { recursive: true });

  const { undo } = await restoreCheckpoint(id);
  expect(tree()).toEqual(before);
  await restoreCheckpoint(undo);
  expect([tree(), readFileSync(outside, 'utf8')]).toEqual([after, 'outside']);
  expect(existsSync(world.tandemPath('checkpoints', undo))).toBe(false);
});

test.each([
  ['an ignored file in a folder', 'rm config; mkdir config; mv .env config', 'config/.env'],
  ['an ignored file in place of a folder', 'rm -r out; echo secret > out', 'out'],
  ['an ignored file that was moved over another', 'mv .env config', 'config'],
  ['a nested repository', 'rm config; git init -q config; echo x > config/x', 'config/.git'],
  ['a pipe', 'rm config; mkfifo config', 'config'],
])('%s stops the restore before any change', async (_, script, name) => {
  const { world, root, commit, write, read, isCopied } = setUp();
  await commit({ a: 'one', config: 'one', 'out/kept': 'one' });
  write({ '.gitignore': '.env\nout\n', '.env': 'secret' });
  const id = await createCheckpoint(root);
  await world.run('sh', ['-c', `${script}; echo two > a; echo new > b`], { reject: true });
  await expect(restoreCheckpoint(id)).rejects.toThrow(`keeps no copy of them: ${name}.`);
  expect([read('a'), read('b'), isCopied('secret')]).toEqual(['two\n', 'new\n', false]);
});

test('what is ignored is judged as of the checkpoint, wherever the rule stood', async () => {
  const { world, root, commit, write, git, path, read, isCopied } = setUp();
  await commit({ '.gitignore': '/top\n/moved\n', 'a/b/.gitignore': 'deep\n' });
  await folderIn(world, path('nested')).commit({ file: 'x' });
  const global = put(join(world.home, '.config/git/ignore'), 'global\n');
  write({
    '.git/info/exclude': 'excluded\n',
    'nested/.git/info/exclude': 'inner\n',
    'venv/.gitignore': '*\n',
    moved: 'secret',
  });
  const secrets = ['top', 'a/b/c/deep', 'excluded', 'nested/inner', 'venv/key', 'global'];
  write(Object.fromEntries(secrets.map((name) => [name, 'secret'])));
  const id = await createCheckpoint(root);

  for (const name of ['.gitignore', 'a/b/.gitignore', '.git/info/exclude', 'nested/.git/info/exclude'])
    write({ [name]: 'gen\n' });
  for (const file of [global, path('venv/.gitignore')]) rmSync(file);
  write({
    'gen/x': 'x',
    'a/b/gen/x': 'x',
    'own/.gitignore': '*',
    'own/x': 'x',
    'a/b/deep': 'secret',
    top: 'new secret',
  });
  renameSync(path('moved'), path('renamed'));
  await git('add', '-f', 'top');
  expect(await restoreCheckpoint(id)).toMatchObject({ notTakenBack: 'renamed' });
  expect(['gen', 'a/b/gen', 'own'].filter((name) => existsSync(path(name)))).toEqual([]);
  for (const name of [...secrets, 'a/b/deep', 'renamed']) expect(read(name)).toContain('secret');
  expect(isCopied('secret')).toBe(false);
});

test('the fixed rules ignore just what git does', async () => {
  const { root, write } = setUp();
  const folders = ['', 'a/', 'a/b/', '[a]*/', '#!/'];
  for (const folder of folders)
    write({ [`${folder}x`]: '', [`${folder}y.log`]: '', [`${folder}c/x`]: '', [`${folder}#`]: '' });
  const patterns = [
    'x',
    '/x',
    'c/',
    'c/ ',
    '/c',
    'c/x',
    '*',
    '*/',
    '*.log',
    '**/x',
    'b/**',
    '**',
    'b',
    'x ',
    '\\#',
    '#',
    '/',
    '',
  ];
  const line = fc.tuple(fc.constantFrom('', '', '!'), fc.constantFrom(...patterns), fc.constantFrom('\n', '\r\n'));
  const file = fc.array(line, { maxLength: 3 }).map((lines) => lines.flat().join(''));
  const agrees = fc.asyncProperty(fc.tuple(...folders.map(() => file)), (texts) => {
    write(Object.fromEntries(folders.map((folder, index) => [`${folder}.gitignore`, texts[index]])));
    return Shadow.during(root, async (shadow) => {
      const { visible } = await listAndFixRules(shadow);
      expect((await listUntracked(shadow)).visible).toEqual(visible);
    });
  });
  await fc.assert(agrees, { numRuns: 60 });
});

test('a checkpoint needs nothing from the repository, and gives a private folder back private', async () => {
  const { root, commit, write, path, read } = setUp();
  await commit({ a: 'committed' });
  mkdirSync(path('keys'), 0o700);
  write({ 'keys/b': 'draft' });
  const id = await createCheckpoint(root);
  for (const name of ['.git', 'a', 'keys']) rmSync(path(name), { recursive: true });
  await restoreCheckpoint(id);
  expect([read('a'), read('keys/b'), statSync(path('keys')).mode & 0o777]).toEqual(['committed', 'draft', 0o700]);
  expect(await restoreCheckpoint(id)).toMatchObject({ fileCount: 0, undo: undefined });
});

test('an interrupted restore is listed, and finishing it keeps the first undo and what was edited meanwhile', async () => {
  const { world, root, write, read } = setUp();
  write({ a: 'user', b: 'user' });
  const id = await createCheckpoint(root);
  write({ a: 'turn', b: 'turn' });
  const { stderr } = await withFault(world, { kind: 'full', only: '^rename .*/project/b' }, ['collab', 'restore', id]);
  const [{ id: undo }] = await world.json(['collab', 'checkpoints']);
  expect(stderr).toContain(`"tandem collab restore ${id}" finishes it, and "tandem collab undo ${undo}" takes it back`);
  expect(await world.ok(['collab', 'checkpoints'])).toContain(`Finish it with "tandem collab restore ${id}"`);
  expect(['a', 'b'].map(read)).toEqual(['user', 'turn']);

  write({ b: 'later', c: 'later' });
  const finished = await world.json(['collab', 'restore', id]);
  expect([finished.undo, treeOf(root)]).toEqual([undo, { a: 'user', b: 'user' }]);
  await restoreCheckpoint(undo);
  expect(treeOf(root)).toEqual({ a: 'turn', b: 'turn' });
  await restoreCheckpoint(finished.laterEdits);
  expect(treeOf(root)).toEqual({ a: 'turn', b: 'later', c: 'later' });
});

test('an edit made just after the undo was saved is not overwritten', async () => {
  const { root, write, read } = setUp();
  write({ a: 'user' });
  const id = await createCheckpoint(root);
  write({ a: 'turn' });
  await expect(restoreCheckpoint(id, { onPlan: () => write({ a: 'editor' }) })).rejects.toThrow(
    'a was changed during the restore',
  );
  expect(read('a')).toBe('editor');
});

test('a checkpoint that borrows its objects from the repository still restores', async () => {
  const { world, root, commit, write, git, path, tree, isCopied } = setUp();
  await commit({ '.gitignore': '.env\n', a: 'committed' });
  write({ draft: 'user', '.env': 'secret' });
  const before = tree();
  const id = '0123456789ab';
  const objects = world.tandemPath('checkpoints', id, 'objects');
  put(join(objects, 'info', 'alternates'), path('.git/objects'));
  const files = [];
  for (const entry of ['.gitignore', 'a', 'draft']) {
    const { stdout } = await world.run('git', ['hash-object', '-w', entry], { env: { GIT_OBJECT_DIRECTORY: objects } });
    files.push({ entry, blob: stdout, mode: statSync(path(entry)).mode });
  }
  put(join(objects, '..', 'snapshot.json'), { root, tree: await git('write-tree'), files, ignored: ['.env'] });
  write({ '.gitignore': 'gen\n', a: 'turn', draft: 'turn', 'gen/x': 'x' });
  expect(await world.json(['collab', 'checkpoints'])).toMatchObject([{ id, root }]);

  renameSync(path('.git'), join(world.root, 'away'));
  await expect(restoreCheckpoint(id)).rejects.toThrow('no longer has: .gitignore, a.');
  renameSync(join(world.root, 'away'), path('.git'));
  await restoreCheckpoint(id);
  expect([tree(), isCopied('secret')]).toEqual([before, false]);
});
