// Windows is simulated: the platform's name and the refusals of `rename` are stand-ins, and the rest is real.
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { replaceFile } from '../../src/system/write.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, renameSync: vi.fn(fs.renameSync) };
});

function heldFile(platform, refusals) {
  const { project } = createWorld();
  const real = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value: platform });
  onTestFinished(() => {
    Object.defineProperty(process, 'platform', real);
    renameSync.mockReset();
  });
  for (let index = 0; index < refusals; index++) {
    renameSync.mockImplementationOnce(() => {
      throw Object.assign(new Error('held'), { code: 'EBUSY' });
    });
  }
  const path = put(join(project, 'file'), 'old');
  return { path, state: () => [readdirSync(project), readFileSync(path, 'utf8')] };
}

test('on Windows, a rename waits for a reader to let go', () => {
  const { path, state } = heldFile('win32', 3);
  replaceFile(path, 'new');
  expect(state()).toEqual([['file'], 'new']);
});

test.each([
  ['win32', 1000],
  ['linux', 1],
])('on %s, it gives up with the cause and leaves the file whole', (platform, refusals) => {
  const { path, state } = heldFile(platform, refusals);
  expect(() => replaceFile(path, 'new')).toThrow('another program holds it');
  expect(state()).toEqual([['file'], 'old']);
});
