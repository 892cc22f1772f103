// Corrections at either end of a turn, and subagents that outlast it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addFakeCodex, completed, item, said, started } from '../support/fake-codex.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const heard = item('completed', { type: 'userMessage' });
const corrected = { awaits: 'turn/steer' };
const sub = { threadId: 'sub', turnId: 'its turn' };
const subTurn = (phase) => ({
  method: `turn/${phase}`,
  params: { threadId: 'sub', turn: { id: sub.turnId, status: 'completed' } },
});
const subCommand = (phase) => ({
  method: `item/${phase}`,
  params: { ...sub, item: { type: 'commandExecution', command: 'make' } },
});

async function steered(steps) {
  const world = createWorld();
  addFakeCodex(world, steps);
  const jobId = await world.ok(['run', '--background', 'go']);
  const steer = await world.tandem(['jobs', 'steer', jobId, 'stop']);
  const job = () => JSON.parse(readFileSync(world.tandemPath('jobs', `${jobId}.json`), 'utf8'));
  await expect.poll(() => job().outcome, { timeout: 30_000 }).toBe('ok');
  return { steer, warnings: job().warnings };
}

test('a correction that Codex accepts and then drops is refused', async () => {
  const { steer, warnings } = await steered([
    started(),
    heard,
    said('one'),
    { ...completed, method: undefined },
    corrected,
    heard,
    { ...completed, usage: undefined },
  ]);
  expect(steer).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Send it as a reply') });
  expect(warnings).toEqual([expect.stringContaining('before Codex answered its last correction')]);
});

test('a correction that is answered at once is not refused', async () => {
  const { steer, warnings } = await steered([
    started(),
    heard,
    said('one'),
    corrected,
    heard,
    said('two'),
    completed,
    { sleep: 500 },
  ]);
  expect([steer.exitCode, warnings]).toEqual([0, []]);
});

test.runIf(process.platform !== 'win32')(
  'a correction waits for a turn that is still looking over its workspace',
  async () => {
    const world = createWorld();
    addFakeCodex(world, [started(), heard, corrected, heard, said('two'), completed, { sleep: 500 }]);
    const gate = join(world.root, 'gate');
    const git = (await world.run('sh', ['-c', 'command -v git'])).stdout;
    const slow = `#!/bin/sh\nif [ -n "$(ls ${world.tandemPath('jobs')})" ]; then until [ -e ${gate} ]; do sleep 0.1; done; fi\nexec ${git} "$@"\n`;
    put(join(world.root, 'slow', 'git'), slow, { mode: 0o755 });
    const PATH = `${join(world.root, 'slow')}:${world.env.PATH}`;
    const running = world.tandem(['run', '--sandbox=workspace-write', 'go'], { env: { ...world.env, PATH } });
    await expect.poll(() => world.json(['jobs', 'list']), { timeout: 30_000 }).toHaveLength(1);
    const [{ jobId }] = await world.json(['jobs', 'list']);
    setTimeout(() => put(gate, ''), 1500);
    await world.ok(['jobs', 'steer', jobId, 'stop']);
    expect(await running).toMatchObject({ exitCode: 0, stdout: 'two' });
  },
);

test('a reply says when a subagent was still at work', async () => {
  const world = createWorld();
  const codex = addFakeCodex(world, [started(), subTurn('started'), said('done'), completed]);
  expect((await world.json(['run', 'go'])).warnings).toEqual([
    expect.stringContaining('without waiting for 1 subagent'),
  ]);
  codex.play([started(), subTurn('started'), subTurn('completed'), said('done'), completed]);
  expect((await world.json(['run', 'go'])).warnings).toEqual([]);
});

test("a subagent's quiet command is no stall, but silence after it is", async () => {
  const world = createWorld();
  await world.ok(['config', 'set', 'stallTimeoutMs', '1000']);
  const begun = [started(), subTurn('started'), subCommand('started')];
  const end = [{ sleep: 2000 }, subTurn('completed'), said('done'), completed];
  const codex = addFakeCodex(world, [...begun, ...end]);
  expect(await world.ok(['run', 'go'])).toBe('done');
  codex.play([...begun, subCommand('completed'), ...end]);
  expect((await world.tandem(['run', 'go'])).stderr).toContain('silent');
});
