// A home that a release wrote must keep working. Change the code, or add a migration, but never the fixture.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { settingsOf, userFiles } from '../support/install.ts';
import { RELEASES, releasedHome } from '../support/released-home.ts';
import { filesUnder, readJsonFile, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

// The mock model reported 20,000 and 4,000 tokens for 27 turns, and a few for the others. The later home adds a write
// turn and six reviews of a comparison.
const HELD = {
  '0.1.0': {
    totals: { total: 35, ok: 34, failed: 1, inputTokens: 540_700, cachedInputTokens: 135_000, outputTokens: 108_080 },
    turnsInHistories: 4,
    threads: 31,
    jobs: 34,
    decisions: 4,
    agentSettings: [],
  },
  '0.2.0': {
    totals: { total: 42, ok: 41, failed: 1, inputTokens: 570_900, cachedInputTokens: 135_000, outputTokens: 110_500 },
    turnsInHistories: 6,
    threads: 34,
    jobs: 41,
    decisions: 7,
    agentSettings: ['large-tool-output:codex', 'large-tool-output:claude'],
  },
};

/** The agents' histories are not the installer's. */
const settingsFiles = (world) =>
  Object.fromEntries(
    Object.entries(userFiles(world)).filter(([path]) => !/^\.(codex\/sessions|claude\/projects)\//.test(path)),
  );

describe.each(RELEASES)('the home of %s', (release) => {
  const { stored, fixturePath, open } = releasedHome(release);
  const { ids } = stored;
  const held = HELD[release];

  async function undoAgentSettings(world) {
    for (const id of held.agentSettings) await world.ok(['suggest', `--undo=${id}`]);
  }

  test('the log gives its totals, and an import counts no turn again', async () => {
    const world = await open();
    expect(await world.json(['import'])).toMatchObject({
      found: { turns: held.turnsInHistories },
      added: { turns: 0 },
      problems: [],
    });
    expect(await world.json(['analyze'])).toMatchObject({ summary: held.totals, skippedLines: 0, problems: [] });
    expect(await world.query('SELECT skill, elapsedMs, notes FROM turns WHERE notes IS NOT NULL')).toEqual([
      { skill: 'by-hand', elapsedMs: 1500, notes: 'Asked in the browser' },
    ]);
  });

  test('its exports give the same totals, alone and together', async () => {
    const world = createWorld();
    const files = ['export.csv', 'export.jsonl', 'export.parquet'].map(fixturePath);
    for (const from of [...files.map((file) => [file]), files]) {
      const report = await world.json(['analyze', `--until=${stored.recordedAt}`, '--from', ...from]);
      expect(report).toMatchObject({ summary: held.totals, skippedLines: 0 });
    }
  });

  test('a thread keeps its notes, and a removed one stays removed though its history is there', async () => {
    const world = await open();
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
    expect(listed).toHaveLength(held.threads);
    expect(listed).not.toContain(ids.removed);
    expect(await world.query(`SELECT outcome FROM turns WHERE threadId = '${ids.removed}'`)).toEqual([
      { outcome: 'ok' },
    ]);
  });

  test('decisions stand, the trial runs on, and an applied change can be undone', async () => {
    const world = await open();
    const history = await world.json(['suggest', '--history']);
    expect(history).toHaveLength(held.decisions);
    expect(history.filter(({ id }) => /^(effort-too-high|routine-candidate):/.test(id))).toMatchObject([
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
    const world = await open();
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
    const world = await open();
    expect(await world.json(['jobs', 'list'])).toHaveLength(held.jobs);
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
    const world = await open();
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
    const world = await open();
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

  test("uninstall puts the user's own bytes back", async () => {
    const world = await open();
    expect(settingsFiles(world)['.claude.json']).not.toContain('my-server.js');
    await undoAgentSettings(world);
    await world.ok(['uninstall']);
    expect(settingsFiles(world)).toEqual(stored.userFiles);
  });

  test('install upgrades it, keeps the choices, and can still be taken back', async () => {
    const world = await open();
    const { version } = readJsonFile(repoPath('package.json'));
    await undoAgentSettings(world);
    expect(await world.json(['status'])).toMatchObject({ installedVersion: release });
    expect(await world.json(['install', '--yes'])).toMatchObject({
      ...(release !== version && { previousVersion: release }),
      version,
    });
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
});

describe('what 0.2.0 added', () => {
  const { stored, fixturePath, open } = releasedHome('0.2.0');
  // Each agent's own session made 11 requests. Codex's other 41 are of the delegations.
  const REQUESTS = [
    { agent: 'claude', requests: 11, input: 299_055, cached: 268_000, output: 220 },
    { agent: 'codex', requests: 52, input: 869_800, cached: 403_000, output: 110_700 },
  ];
  const requestsOf = (world) =>
    world.query(`
      SELECT agent, count(*) AS requests, sum(inputTokens) AS input, sum(cachedInputTokens) AS cached,
        sum(outputTokens) AS output
      FROM requests GROUP BY agent ORDER BY agent`);

  test('the requests keep their tokens, with their histories and without', async () => {
    const world = await open();
    await world.ok(['import']);
    expect(await requestsOf(world)).toEqual(REQUESTS);
    for (const folder of [world.codexPath('sessions'), world.claudePath('projects'), world.tandemPath('cache')]) {
      rmSync(folder, { recursive: true });
    }
    await world.ok(['import']);
    expect(await requestsOf(world)).toEqual(REQUESTS);
  });

  test.each(['csv', 'jsonl', 'parquet'])('its %s export of requests gives the same tokens', async (format) => {
    const analyze = (...names) =>
      createWorld().json(['analyze', `--until=${stored.recordedAt}`, '--from', ...names.map(fixturePath)]);
    const agents = REQUESTS.map(({ agent, requests, input, output }) => ({ agent, requests, tokens: input + output }));
    const { usage, skippedLines } = await analyze(`requests.${format}`);
    expect(usage.agents.toSorted((a, b) => a.agent.localeCompare(b.agent))).toMatchObject(agents);
    expect(skippedLines).toBe(0);
    // The companion's turn has 120 tokens and no requests.
    expect(await analyze(`requests.${format}`, `export.${format}`)).toMatchObject({
      summary: HELD['0.2.0'].totals,
      usage: { total: { requests: 63, tokens: agents[0].tokens + agents[1].tokens + 120 } },
    });
  });

  test.each([
    ['codex', '.codex/config.toml', 'tool_output_token_limit = 2500'],
    ['claude', '.claude/settings.json', '"bashOutputMaxChars": 10000'],
  ])('the setting of %s is applied, and its undo gives back the same bytes', async (agent, path, setting) => {
    const world = await open();
    const id = `large-tool-output:${agent}`;
    const read = () => readFileSync(join(world.home, path), 'utf8');
    const decided = async () => (await world.json(['suggest', '--history'])).find((change) => change.id === id);
    expect(read()).toContain(setting);
    expect(await decided()).toMatchObject({ decision: 'applied' });
    await world.ok(['suggest', `--undo=${id}`]);
    expect(read()).toBe(stored.beforeAdvice[path].replaceAll('{{root}}', world.root));
    expect(await decided()).toMatchObject({ state: 'undone' });
  });

  test('the comparison keeps its verdict', async () => {
    const world = await open();
    const { changes } = await world.json(['analyze']);
    expect(changes.find(({ id }) => id === 'compare:skills.codex-review.model=gpt-5.4')).toMatchObject({
      state: 'inconclusive',
      note: expect.stringContaining('caught 3 bugs'),
      changes: [{ key: 'skills.codex-review.model', to: 'gpt-5.4' }],
    });
  });

  test('undoing the write turn brings back committed, uncommitted and untracked files', async () => {
    const { workspace, ok } = await open();
    const files = () =>
      Object.fromEntries(
        filesUnder(workspace.root)
          .map((file) => relative(workspace.root, file))
          .filter((path) => !path.startsWith('.git/'))
          .map((path) => [path, workspace.read(path)]),
      );
    expect(files()).toMatchObject({ 'src/part0.js': 'turn\n', 'new.txt': 'turn\n' });
    await ok(['jobs', 'undo', stored.ids.undoable]);
    expect(files()).toEqual(stored.workspace.filesBeforeJob);
    expect(files()).toMatchObject({ 'src/part0.js': 'uncommitted\n', 'draft.txt': 'untracked\n' });
  });
});
