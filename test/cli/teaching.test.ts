import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

test('the help has every command in a group, everyday ones first', async () => {
  const help = await createWorld().ok(['--help']);
  expect(help).toMatch(/Everyday:\n {2}usage .*Set up:.*Plumbing.*\n {2}gate .*Examples:/s);
  expect(help).not.toContain('Commands:');
  for (const file of readdirSync(repoPath('src', 'cli', 'commands')))
    expect(help).toContain(`\n  ${file.replace('.ts', '')} `);
});

test.each([
  ['threds', 'threads'],
  ['threads serch stripe', 'search'],
  ['jobs lst', 'list'],
  ['config st threads off', 'set'],
  ['watch service statu', 'status'],
])('"tandem %s" suggests %s', async (line, meant) => {
  const { exitCode, stderr } = await createWorld().tandem(line.split(' '));
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(`Did you mean .*${meant}`)]);
});

test('"tandem log" writes nothing until it is told of a turn', async () => {
  const world = createWorld();
  const { exitCode, stderr } = await world.tandem(['log']);
  expect([exitCode, stderr, readdirSync(world.home)]).toEqual([1, expect.stringContaining('--skill='), []]);
  await world.ok(['log', '--skill=audit']);
  expect(world.rows()).toMatchObject([{ skill: 'audit', outcome: 'ok' }]);
});

test('the command that a saved routine offers has its variables', async () => {
  const { stderr } = await createWorld().tandem([
    'routines',
    'save',
    'audit',
    '--template=Audit {{path}} for {{risk}}.',
  ]);
  expect(stderr).toContain('"tandem run --routine audit --var path=VALUE --var risk=VALUE"');
});
