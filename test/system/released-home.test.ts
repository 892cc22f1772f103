// A home that release 0.1.0 wrote must keep working. Change the code, or add a migration, but never the fixture.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { settingsOf, userFiles } from '../support/install.ts';
import { releasedHome } from '../support/released-home.ts';
import { readJsonFile, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const { stored, fixturePath, open: releasedWorld } = releasedHome('0.1.0');
const { ids } = stored;

// The mock model reported 20,000 and 4,000 tokens for 27 turns, and a few for six more.
const TOTALS = {
  total: 35,
  ok: 34,
  failed: 1,
  inputTokens: 540_700,
  cachedInputTokens: 135_000,
  outputTokens: 108_080,
};

test('the log gives its totals, and an import counts no turn again', async () => {
  const world = await releasedWorld();
  expect(await world.json(['import'])).toMatchObject({ found: { turns: 4 }, added: { turns: 0 }, problems: [] });
  expect(await world.json(['analyze'])).toMatchObject({ summary: TOTALS, skippedLines: 0, problems: [] });
  expect(await world.query('SELECT skill, elapsedMs, notes FROM turns WHERE notes IS NOT NULL')).toEqual([
    { skill: 'by-hand', elapsedMs: 1500, notes: 'Asked in the browser' },
  ]);
});

test('its exports give the same totals, alone and together', async () => {
  const world = createWorld();
  const files = ['export.csv', 'export.jsonl', 'export.parquet'].map(fixturePath);
  for (const from of [...files.map((file) => [file]), files]) {
    const report = await world.json(['analyze', `--until=${stored.recordedAt}`, '--from', ...from]);
    expect(report).toMatchObject({ summary: TOTALS, skippedLines: 0 });
  }
});

test('a thread keeps its notes, and a removed one stays removed though its history is there', async () => {
  const world = await releasedWorld();
  await world.ok(['import']);
  expect(await world.json(['threads', 'show', ids.noted])).toMatchObject({
    title: 'Parser review',
    tags: ['parser'],
    rating: 'good',
    turnCount: 1,
    summaries: [
      { kind: 'goal', text: 'Find the overflow' },
      { kind: 'note', text: 'It is in the lexer' },
    ],
  });
  const listed = (await world.json(['threads', 'list', '--limit=100'])).map(({ threadId }) => threadId);
  expect(listed).toHaveLength(31);
  expect(listed).not.toContain(ids.removed);
  expect(await world.query(`SELECT outcome FROM turns WHERE threadId = '${ids.removed}'`)).toEqual([{ outcome: 'ok' }]);
});

test('decisions stand, the trial runs on, and an applied change can be undone', async () => {
  const world = await releasedWorld();
  expect(await world.json(['suggest', '--history'])).toMatchObject([
    { id: 'effort-too-high:codex-review', decision: 'trial', state: 'measuring', needs: 97 },
    { id: 'effort-too-high:codex-fix', decision: 'applied', state: 'measuring', reason: 'Fixes are simple' },
    { id: 'effort-too-high:codex-fix', decision: 'trial', state: 'undone' },
    { id: expect.stringMatching(/^routine-candidate:/), decision: 'rejected', reason: 'Not for us' },
  ]);
  expect(JSON.stringify((await world.json(['analyze'])).candidates)).not.toContain('routine-candidate');
  const skills = async () => (await world.json(['status'])).choices.skills;
  expect(await skills()).toEqual({ 'codex-fix': { effort: 'medium' } });
  await world.ok(['suggest', '--undo=effort-too-high:codex-fix']);
  expect((await skills())['codex-fix']?.effort).toBeUndefined();
});

test('the routine, the companion and the consensus run are there', async () => {
  const world = await releasedWorld();
  expect(await world.ok(['routines', 'render', 'explain', '--var=file=a.txt'])).toBe('Explain a.txt briefly');
  expect(await world.json(['companion', 'status'])).toMatchObject({
    threadId: ids.companion,
    turns: 1,
    lastJob: { state: 'ok' },
  });
  expect(await world.json(['consensus', 'list'])).toMatchObject([
    { runId: ids.consensus, result: { score: 1, label: 'high' } },
  ]);
});

test('jobs keep their outcomes, and a repeated request is answered from its receipt', async () => {
  const world = await releasedWorld();
  expect(await world.json(['jobs', 'list'])).toHaveLength(34);
  expect(await world.json(['jobs', 'result', ids.answered])).toMatchObject({ outcome: 'ok', content: 'Forty-two.' });
  const failed = await world.tandem(['jobs', 'result', ids.failed, '--format=json']);
  expect(JSON.parse(failed.stdout)).toMatchObject({ outcome: 'tool-error', errorKind: 'server' });
  // This machine has no Codex, so the answer cannot come from a new turn.
  expect(await world.json(['run', `--thread=${ids.asked}`, '--request-id=once', 'Count the files'])).toMatchObject({
    jobId: ids.answered,
    content: 'Forty-two.',
    replayed: true,
  });
});

test('the watch is followed again, and its open event completes it', async () => {
  const world = await releasedWorld();
  const eventId = `${ids.watchId}-1`;
  expect(await world.json(['watch', 'service', 'start'])).toMatchObject({ state: 'running', activeWatches: 1 });
  expect(await world.json(['watch', 'list'])).toMatchObject([
    { watchId: ids.watchId, threadId: ids.watched, state: 'active', goal: 'The tests pass', openEvents: [eventId] },
  ]);
  expect(await world.json(['watch', 'handle', eventId])).toMatchObject({
    event: { kind: 'ended', state: 'delivered' },
    preview: 'The tests pass now.',
  });
  expect(await world.json(['watch', 'delivery', ids.watchId])).toMatchObject([{ state: 'answered' }]);
  await world.ok(['watch', 'ack', eventId, 'complete']);
  expect(await world.json(['watch', 'list'])).toMatchObject([{ state: 'complete', openEvents: [] }]);
  await vi.waitUntil(async () => (await world.json(['watch', 'service', 'status'])).state === 'idle', 60_000);
});

test('the checkpoint brings back committed, uncommitted and untracked files', async () => {
  const world = await releasedWorld();
  // The project as Codex left it.
  world.write({ 'a.txt': 'two\n', stray: 'x\n' });
  rmSync(world.path('b.txt'));
  const { undo } = await world.json(['collab', 'restore', ids.collab]);
  expect(['a.txt', 'b.txt', 'notes/draft.txt'].map(world.read)).toEqual([
    'uncommitted\n',
    'committed\n',
    'untracked\n',
  ]);
  expect(existsSync(world.path('stray'))).toBe(false);
  await world.ok(['collab', 'undo', undo]);
  expect(['a.txt', 'stray'].map(world.read)).toEqual(['two\n', 'x\n']);
});

/** Codex's histories are not the installer's. */
const settingsFiles = (world) =>
  Object.fromEntries(Object.entries(userFiles(world)).filter(([path]) => !path.startsWith('.codex/sessions/')));

test("uninstall puts the user's own bytes back", async () => {
  const world = await releasedWorld();
  expect(settingsFiles(world)['.claude.json']).not.toContain('my-server.js');
  await world.ok(['uninstall']);
  expect(settingsFiles(world)).toEqual(stored.userFiles);
});

test('install upgrades it, keeps the choices, and can still be taken back', async () => {
  const world = await releasedWorld();
  const { version } = readJsonFile(repoPath('package.json'));
  expect(await world.json(['install', '--yes'])).toMatchObject({ previousVersion: '0.1.0', version });
  expect(settingsOf(world).hooks.Stop[0].hooks).toMatchObject([{ asyncRewake: true }]);
  expect(await world.json(['status'])).toMatchObject({
    installedVersion: version,
    choices: { target: 'both', patterns: ['review', 'fix'], threads: 'full' },
    drift: [],
    kept: [],
  });
  const { command } = readJsonFile(join(world.home, '.claude.json')).mcpServers.codex;
  expect((await world.run(command, ['--version'])).stdout).toBe(version);
  await world.ok(['uninstall']);
  expect(settingsFiles(world)).toEqual(stored.userFiles);
});
