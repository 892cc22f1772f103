import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { expect, test } from 'vitest';
import { pluginFiles } from '../../src/install/desired/plugin.ts';
import { filesUnder, repoPath } from '../support/scratch.ts';

test('the plugin is what "npm run plugin" generates from the assets', () => {
  const files = ['plugin', '.claude-plugin'].flatMap((folder) => filesUnder(repoPath(folder)));
  const committed = files.map((file) => [relative(repoPath(), file), readFileSync(file, 'utf8')]);
  expect(Object.fromEntries(committed)).toEqual(pluginFiles());
});
