import { chmodSync, existsSync, readlinkSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createCheckpoint } from '../../../src/runner/workspace/checkpoint.ts';
import { acquireLease } from '../../../src/runner/workspace/lease.ts';
import { restoreCheckpoint } from '../../../src/runner/workspace/restore.ts';
import { connectBridge } from '../../support/mcp-client.ts';
import { folderIn } from '../../support/repository.ts';
import { filesUnder, put } from '../../support/scratch.ts';
import { createWorld } from '../../support/world.ts';

const listOf = ({ files }) => files.map(({ kind, path }) => `${kind} ${path}`).sort();

test('restores tracked and untracked files, can be undone, and leaves index, stash and branch alone', async () => {
  const { root, commit, write, git, path, read, gitState } = folderIn(createWorld());
  await commit({ clean: 'one\n', staged: 'one\n', removed: 'one\n' });
  write({ clean: 'stashed\n' });
  await git('stash');
  write({ staged: 'index\n' });
  await git('add', 'staged');
  write({ staged: 'user\n', 'notes/draft': 'user\n' });
  rmSync(path('removed'));
  const before = [await git('status', '--porcelain'), gitState()];
  const id = await createCheckpoint(root);

  write({ clean: 'turn\n', staged: 'turn\n', removed: 'turn\n', 'new/deep/file': 'turn\n' });
  rmSync(path('notes'), { recursive: true });
  const restored = await restoreCheckpoint(id);
  expect(listOf(restored)).toEqual([
    'added notes/draft',
    'deleted new/deep/file',
    'deleted removed',
    'modified clean',
    'modified staged',
  ]);
  expect(['clean', 'staged', 'notes/draft'].map(read)).toEqual(['one\n', 'user\n', 'user\n']);
  expect(existsSync(path('new'))).toBe(false);
  expect(gitState()).toEqual(before[1]);
  expect(await git('status', '--porcelain')).toBe(before[0]);

  await restoreCheckpoint(restored.undo);
  expect(['clean', 'new/deep/file'].map(read)).toEqual(['turn\n', 'turn\n']);
});

test('gives back exact bytes, modes and links, and never writes through a link', async () => {
  const world = createWorld();
  const { root, commit, write, git, path, read } = folderIn(world);
  await commit({ '.gitattributes': '* text eol=crlf ident\n', mixed: 'a\r\nb\n$Id$\n', 'lib/a': 'x', swap: 'x' });
  await git('config', 'core.autocrlf', 'true');
  put(path('secret'), 'key', { mode: 0o600 });
  symlinkSync('mixed', path('link'));
  const id = await createCheckpoint(root);

  const outside = folderIn(world, join(world.root, 'outside'));
  outside.write({ a: 'outside' });
  for (const name of ['lib', 'swap', 'link', 'secret']) rmSync(path(name), { recursive: true });
  symlinkSync(outside.root, path('lib'));
  write({ mixed: 'turn', 'swap/inner': 'turn', link: 'turn' });
  chmodSync(path('.gitattributes'), 0o755);
  await restoreCheckpoint(id);
  expect(['mixed', 'lib/a', 'swap'].map(read)).toEqual(['a\r\nb\n$Id$\n', 'x', 'x']);
  expect([readlinkSync(path('link')), outside.read('a')]).toEqual(['mixed', 'outside']);
  expect(statSync(path('secret')).mode & 0o777).toBe(0o600);
  expect(statSync(path('.gitattributes')).mode & 0o111).toBe(0);
});

test('a change to the ignore rules loses nothing', async () => {
  const { root, commit, write, read } = folderIn(createWorld());
  await commit({ '.gitignore': '.env\n*.log\n' });
  write({ '.env': 'secret', 'logs/a.log': 'x', draft: 'user' });
  const id = await createCheckpoint(root);
  write({ '.gitignore': 'draft\n', draft: 'turn', 'logs/new.ts': 'x' });
  const restored = await restoreCheckpoint(id);
  expect(listOf(restored)).toEqual(['deleted logs/new.ts', 'modified .gitignore', 'modified draft']);
  await restoreCheckpoint(restored.undo);
  expect(['.env', 'draft'].map(read)).toEqual(['secret', 'turn']);
});

test('works in a plain folder and inside a nested repository', async () => {
  const world = createWorld();
  const { root, write, read, path } = folderIn(world);
  const empty = await createCheckpoint(root);
  await folderIn(world, path('nested')).commit({ a: 'one' });
  const id = await createCheckpoint(root);
  write({ 'nested/a': 'two' });
  await restoreCheckpoint(id);
  expect(read('nested/a')).toBe('one');
  expect(listOf(await restoreCheckpoint(empty))).toEqual(['deleted nested/a']);
});

test('touches nothing while a writer is at work, or when the checkpoint is incomplete or gone', async () => {
  const world = createWorld();
  const { root, write, read, commit } = folderIn(world);
  await commit({ a: 'one' });
  const id = await createCheckpoint(root);
  write({ a: 'two', b: 'new' });
  const release = await acquireLease(root, 'codex-fix');
  await expect(restoreCheckpoint(id)).rejects.toThrow('Another writer');
  await release();
  put(world.tandemPath('checkpoints', id, 'content'), 'on');
  await expect(restoreCheckpoint(id)).rejects.toThrow('has a damaged copy of these files: a.');
  expect(['a', 'b'].map(read)).toEqual(['two', 'new']);
  utimesSync(world.tandemPath('checkpoints', id), 1, 1);
  await createCheckpoint(root);
  await expect(restoreCheckpoint(id)).rejects.toThrow('There is no checkpoint');
});

test('the copies are private, and an old checkpoint goes when the server starts', async () => {
  const world = createWorld();
  const { root, write } = folderIn(world);
  write({ '.env': 'secret' });
  const [old, recent] = [await createCheckpoint(root), await createCheckpoint(root)];
  const modes = filesUnder(world.tandemPath('checkpoints')).map((file) => statSync(file).mode & 0o077);
  expect(new Set(modes)).toEqual(new Set([0]));
  utimesSync(world.tandemPath('checkpoints', old), 1, 1);
  await connectBridge(world);
  expect([old, recent].map((id) => existsSync(world.tandemPath('checkpoints', id)))).toEqual([false, true]);
});
