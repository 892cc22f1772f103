import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

test('set reads each type, keeps unknown keys, and moves the time of the mode only with the mode', async () => {
  const world = createWorld();
  const updatedAt = '2026-05-01T00:00:00.000Z';
  const file = put(
    world.tandemPath('config.json'),
    `\ufeff${JSON.stringify({ updatedAt, mine: 1, choices: { theirs: 2 } })}\r\n`,
  );
  await world.ok(['config', 'set', 'skills.team:v1.2.timeoutMs', '90s']);
  await world.ok(['config', 'set', 'lockSandbox', 'on']);
  await world.ok(['config', 'set', 'patterns', 'review, fix']);
  expect(readJsonFile(file)).toMatchObject({
    mine: 1,
    usageModeSetAt: updatedAt,
    choices: {
      theirs: 2,
      skills: { 'team:v1.2': { timeoutMs: 90_000 } },
      lockSandbox: true,
      patterns: ['review', 'fix'],
    },
  });
  await world.ok(['config', 'set', 'usageMode', 'max']);
  expect(readJsonFile(file).usageModeSetAt).not.toBe(updatedAt);
  await world.ok(['config', 'unset', 'lockSandbox']);
  expect(await world.json(['config', 'get', 'lockSandbox'])).toBe(false);
});

test.each([
  [['config', 'set', 'usageMode', 'lots'], 'synergy'],
  [['config', 'set', 'usagemode', 'max'], 'There is no setting'],
  [['config', 'set', 'timeoutMs', '3h'], 'timeoutMs'],
  [['config', 'set', 'model.codex', 'x'], 'group of settings'],
  [['config', 'set', 'skills.__proto__.effort', 'low'], 'There is no setting'],
  [['log', '--outcome=great'], 'session-not-found'],
  [['log', '--elapsed-ms=-4'], 'whole number'],
  [['log', '--thread-id=../x'], 'is not a thread id'],
])('%j is refused and writes nothing', async (args, message) => {
  const world = createWorld();
  const file = world.configure({ threads: 'basic' });
  const before = readFileSync(file, 'utf8');
  const { exitCode, stderr } = await world.tandem(args);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(message)]);
  expect([readFileSync(file, 'utf8'), world.rows()]).toEqual([before, []]);
});

test('a config that cannot be parsed is reported and left alone', async () => {
  const world = createWorld();
  const file = put(world.tandemPath('config.json'), '{"choices": {,}}');
  expect((await world.tandem(['config', 'set', 'threads', 'off'])).stderr).toContain(`${file} is not valid JSON`);
  expect(readFileSync(file, 'utf8')).toBe('{"choices": {,}}');
});

test('a turn logged by hand reaches the turns table', async () => {
  const world = createWorld();
  await world.ok([
    'log',
    '--skill=codex-review',
    '--outcome',
    'timeout',
    '--elapsed-ms=900',
    '--via-agent',
    '--notes=slow',
  ]);
  expect(
    await world.query('select skill, outcome, elapsedMs, viaAgent, notes, origin, inputTokens from turns'),
  ).toEqual([
    {
      skill: 'codex-review',
      outcome: 'timeout',
      elapsedMs: 900,
      viaAgent: true,
      notes: 'slow',
      origin: 'manual',
      inputTokens: null,
    },
  ]);
});
