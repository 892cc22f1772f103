import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

test.each([
  ['tandem unin', ['uninstall']],
  ['tandem config un', ['unset']],
  ['tandem install --yes --us', ['--usage-mode']],
  ['tandem install --threads ', ['off', 'basic', 'full']],
  ['tandem install --usage-mode=m', ['max']],
  ['tandem completions z', ['zsh']],
])('bash completes %j', async (line, expected) => {
  const world = createWorld();
  symlinkSync(repoPath('dist', 'tandem.js'), join(world.bin, 'tandem'));
  const script = `eval "$(tandem completions bash)"; COMP_LINE=$1; COMP_POINT=\${#1}; _tandem tandem; echo "\${COMPREPLY[@]}"`;
  expect((await world.run('bash', ['-c', script, 'bash', line])).stdout.split(' ')).toEqual(expected);
});
