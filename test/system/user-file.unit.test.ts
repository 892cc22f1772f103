import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { readSettings } from '../../src/system/documents/settings-document.ts';
import {
  clearLeftLock,
  lockUserFile,
  readExactly,
  refuseReadOnly,
  rewriteUserFile,
} from '../../src/system/documents/user-file.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld, stopClockAt } from '../support/world.ts';

const backups = (world) =>
  filesUnder(world.tandemPath('backups')).map((path) => [basename(path), readFileSync(path, 'utf8')]);

test.each([
  ['replaced', 'new'],
  ['removed', null],
])('a file is backed up before it is %s, and a link to it stays', (_, text) => {
  const world = createWorld();
  stopClockAt(Date.parse('2026-05-20T10:00:00Z'));
  const [target, link] = [put(join(world.home, 'dotfiles', 'mine'), '\ufeffold'), join(world.project, 'link')];
  symlinkSync(target, link);
  rewriteUserFile(link, text);
  expect([readExactly(target), lstatSync(link).isSymbolicLink()]).toEqual([text ?? undefined, true]);
  expect(backups(world)).toEqual([['2026-05-20T10-00-00-000Z-project-link', '\ufeffold']]);
});

test('a new file needs no backup', () => {
  const world = createWorld();
  rewriteUserFile(join(world.project, 'new'), '');
  expect([readExactly(join(world.project, 'new')), backups(world)]).toEqual(['', []]);
});

test('a file is read with its byte order mark, and refused if saving it would change its bytes', () => {
  const path = join(createWorld().project, 'settings');
  expect(readExactly(put(path, '\ufeffé'))).toBe('\ufeffé');
  expect(() => readExactly(put(path, Buffer.from('é', 'latin1')))).toThrow(`${path} is not UTF-8.`);
});

test('settings that are missing, unreadable or damaged are unknown, and not empty', () => {
  const { project } = createWorld();
  const path = join(project, 'settings');
  expect([readSettings(path, 'json'), readSettings(project, 'json')]).toEqual([undefined, undefined]);
  expect(readSettings(put(path, '{'), 'json')).toBeUndefined();
  expect(readSettings(put(path, 'a = 1'), 'toml')).toEqual({ a: 1 });
});

test('a file that cannot be written is refused, and a missing one is not', () => {
  const path = join(createWorld().project, 'settings');
  expect(() => refuseReadOnly(path)).not.toThrow();
  expect(() => refuseReadOnly(put(path, ''))).not.toThrow();
  expect(() => refuseReadOnly(join(path, 'below'))).toThrow('ENOTDIR');
  chmodSync(path, 0o444);
  // Root may write any file.
  if (process.getuid?.() !== 0) expect(() => refuseReadOnly(path)).toThrow('permission is denied');
});

test('the lock of a file that does not exist yet waits for its holder', async () => {
  const path = join(createWorld().project, 'settings');
  const events = [];
  const release = await lockUserFile(path);
  const waiting = clearLeftLock(path).then(() => events.push('cleared'));
  await new Promise((resolve) => setTimeout(resolve, 30));
  events.push('released');
  await release();
  await waiting;
  expect([events, existsSync(`${path}.lock`)]).toEqual([['released', 'cleared'], false]);
});

test('the lock that a killed run left is removed, and none is taken where there was none', async () => {
  const path = join(createWorld().project, 'settings');
  await clearLeftLock(join(path, 'in no folder'));
  mkdirSync(`${path}.lock`);
  utimesSync(`${path}.lock`, 0, 0);
  await clearLeftLock(path);
  expect(existsSync(`${path}.lock`)).toBe(false);
});
