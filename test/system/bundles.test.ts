import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { licenceNotices } from '../../scripts/licence-notices.mjs';
import { put, readJsonFile, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

test('every package in the source maps of the bundles has its licence notice', () => {
  const notices = readFileSync(repoPath('dist', 'THIRD-PARTY-NOTICES.txt'), 'utf8');
  const maps = readdirSync(repoPath('dist')).filter((name) => name.endsWith('.map'));
  const sources = maps.flatMap((name) => readJsonFile(repoPath('dist', name)).sources);
  const names = new Set(sources.flatMap((source) => source.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? []));
  expect([...names]).toEqual(expect.arrayContaining(['zod', 'mustache', '@observablehq/plot']));
  expect([...names].filter((name) => !notices.includes(`=\n${name} `))).toEqual([]);
  expect(notices).toContain(readFileSync(repoPath('node_modules', 'zod', 'LICENSE'), 'utf8').trim());
});

test('a bundled package without a licence stops the build', () => {
  const { root } = createWorld();
  put(join(root, 'node_modules', 'bare', 'package.json'), { name: 'bare', version: '1.0.0' });
  const metafile = { outputs: { 'out.js': { inputs: { 'node_modules/bare/index.js': { bytesInOutput: 1 } } } } };
  expect(() => licenceNotices(root, [metafile])).toThrow('bare is bundled');
});

test("a bug's stack names the line in the sources", async () => {
  const world = createWorld();
  const fault = put(join(world.root, 'fault.cjs'), 'process.stdout.write = () => { throw new TypeError("planted"); };');
  const args = ['--require', fault, repoPath('dist', 'tandem.js'), 'config', 'get'];
  // A run that succeeds fills the code cache, from which the next one starts.
  await world.ok(['config', 'get']);
  const { exitCode, stderr } = await world.run(process.execPath, args);
  const [, file, line] = stderr.match(/TypeError: planted\n.*\n.*\((src\/[\w/.-]+):(\d+):\d+\)/) ?? [];
  expect([exitCode, file]).toEqual([1, 'src/cli/output.ts']);
  expect(readFileSync(repoPath(file), 'utf8').split('\n')[line - 1]).toContain('stdout.write');
  expect(stderr).toContain('src/cli/commands/config.ts:');
});
