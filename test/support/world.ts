import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createScratch } from './scratch.ts';

/** A scratch machine for one test. Code imported from `src/` sees its home too. */
export function createWorld(options?) {
  const world = createScratch(options);
  vi.stubEnv('HOME', world.home);
  vi.stubEnv('PATH', world.env.PATH);
  onTestFinished(() => world.dispose());
  return world;
}

/** For `test.skipIf(lacks('tmux'))`. CI allows no skip, so there a missing program is a failure. */
export function lacks(program) {
  if (locate(program)) return false;
  if (process.env.TANDEM_TEST_NO_SKIP) throw new Error(`${program} is not installed, and CI allows no skipped test`);
  return true;
}

export function locate(program) {
  return process.env.TANDEM_TEST_PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
}

/** Only `Date` stands still, until the test ends. */
export function stopClockAt(now) {
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ['Date'], now });
  onTestFinished(() => vi.useRealTimers());
}
