import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { install } from '../support/install.ts';
import { ADVICE, reviews } from '../support/reviews.ts';
import { filesUnder, put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const contents = (world) =>
  filesUnder(world.tandemPath())
    .filter((file) => !file.includes('runtime'))
    .map((file) => [file, readFileSync(file, 'latin1')]);

test('"tandem" alone follows the state of things, without DuckDB and without writing', async () => {
  const world = createWorld();
  expect(await world.ok([])).toMatch(/not installed.*Next:\n +tandem install .*tandem demo/s);
  expect(readdirSync(world.home)).toEqual([]);

  await install(world);
  world.addRows(reviews(40, Date.now() - 3_600_000));
  expect(await world.ok([])).toMatch(/installed in Claude Code.*latest turn is from 2.*Next:\n +tandem analyze/s);
  expect(await world.ok(['suggest'])).toContain(ADVICE);

  const before = contents(world);
  const noAddons = put(join(world.root, 'no-addons.cjs'), 'process.dlopen = () => process.exit(9);');
  const env = { NODE_OPTIONS: `--require ${noAddons}` };
  expect((await world.tandem(['query', 'SELECT 1'], { env })).exitCode).toBe(9);
  expect(await world.ok([], { env })).toMatch(/1 open suggestion, .*Next:\n +tandem suggest/s);
  expect(contents(world)).toEqual(before);

  await world.ok(['suggest', `--reject=${ADVICE}`]);
  expect(await world.ok([])).not.toContain('suggest');
});

test('"tandem" alone offers an analysis until one has been shown, even with turns in the log', async () => {
  const world = createWorld();
  world.addRows(reviews(40, Date.now() - 3_600_000));
  const commands = async () => (await world.ok([])).match(/(?<=^ {2}tandem )\S+/gm);
  expect(await commands()).toEqual(['install', 'analyze', '--help']);
  await world.ok(['analyze']);
  expect(await commands()).toEqual(['install', 'suggest', '--help']);
  expect(await world.ok([])).toMatch(/found \d+s ago/);
});

test('the help has every command in a group, everyday ones first', async () => {
  const help = await createWorld().ok(['--help']);
  expect(help).toMatch(/Everyday:\n {2}analyze .*Set up:.*Plumbing.*\n {2}gate .*Examples:/s);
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
