import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { describeChange } from '../../src/config/change.ts';
import { undoDecision } from '../../src/improve/decisions/decide.ts';
import { recordDecision } from '../../src/improve/decisions/ledger.ts';
import { buildReport } from '../../src/improve/report.ts';
import { startTrial } from '../../src/improve/trials/control.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { applyCandidate } from '../support/decisions.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

// No variable moves the managed folder, since a user could then step around it.
vi.mock('../../src/system/home.ts', async (original) => ({
  ...(await original()),
  claudeManagedPath: (...parts) => join(process.env.HOME, 'managed', ...parts),
}));
afterEach(() => vi.restoreAllMocks());

const [HOUR, DAY] = [3_600_000, 86_400_000];
const iso = (time) => new Date(time).toISOString();
const read = (path) => readFileSync(path, 'utf8');
const change = (agent, key, from, to) => ({ kind: 'agent', agent, path: key.split('.'), from, to });
const LIMIT = change('codex', 'model_auto_compact_token_limit', null, 100_000);
const WINDOW = change('claude', 'autoCompactWindow', null, 150_000);
const WAIT = { kind: 'instruction', agent: 'codex', from: null, to: 'Wait longer.' };
const chosen = (changes, id = 'advice') => ({
  candidate: { id, rule: id, title: 'Advice', skill: null, measure: 'sessionCost', also: [], changes },
  asOf: Date.now(),
});
const apply = (...changes) => applyCandidate(chosen(changes));

function machine() {
  const world = createWorld();
  vi.spyOn(process, 'cwd').mockReturnValue(world.project);
  return { ...world, config: world.codexPath('config.toml'), settings: world.claudePath('settings.json') };
}

describe('apply and undo', () => {
  test('a dry run changes nothing; an apply keeps the link, the comments and a backup; an undo keeps later edits', async () => {
    const world = machine();
    const before =
      '# mine\r\nservice_tier = \'priority\' # fast\r\ndeveloper_instructions = "a secret"\r\n\r\n[mcp_servers.x]\r\ncommand = "x"';
    const target = put(join(world.home, 'dotfiles', 'codex.toml'), before);
    chmodSync(target, 0o640);
    mkdirSync(world.codexPath());
    symlinkSync(target, world.config);
    const changes = [
      LIMIT,
      WAIT,
      change('codex', 'service_tier', 'priority', 'default'),
      change('codex', 'agents.enabled', null, false),
    ];
    await applyCandidate(chosen(changes), { dryRun: true });
    expect([read(target), filesUnder(world.tandemPath('improvements'))]).toEqual([before, []]);

    await apply(...changes);
    expect(read(target)).toBe(
      '# mine\r\nservice_tier = "default" # fast\r\ndeveloper_instructions = "a secret\\n\\nWait longer."\r\nmodel_auto_compact_token_limit = 100000\r\n\r\n[mcp_servers.x]\r\ncommand = "x"\r\n[agents]\r\nenabled = false\r\n',
    );
    expect([lstatSync(world.config).isSymbolicLink(), lstatSync(target).mode & 0o777]).toEqual([true, 0o640]);
    expect(filesUnder(world.tandemPath('backups')).map(read)).toEqual([before]);
    expect(filesUnder(world.tandemPath('improvements')).map(read).join()).not.toContain('secret');

    const later = '\r\n\r\n[projects."/p"]\r\ntrust_level = "trusted"\r\n';
    put(target, later, { flag: 'a' });
    await undoDecision('advice');
    expect(read(target)).toBe(before + later);
  });

  test.each([LIMIT, WAIT, WINDOW])('a file that did not exist is gone after the undo of %j', async (one) => {
    const world = machine();
    const file = one.agent === 'codex' ? world.config : world.settings;
    await apply(one);
    expect(read(file)).toContain(String(one.to));
    await undoDecision('advice');
    expect(existsSync(file)).toBe(false);
  });

  const SKILLS = ['a', 'b'].map((name) => change('claude', `skillOverrides.${name}`, null, 'user-invocable-only'));
  const TTL = change('claude', 'promptCacheTtl', null, '1h');
  const BLANKS = [undefined, '', '\n', '{}', '{}\n', '{ }', '{\n}\n', '{\r\n}\r\n'];
  const FILLED = [
    '{"skillOverrides":{}}',
    '{\n  "model": "opus",\n  "skillOverrides": { }\n}\n',
    '{ "model": "opus" }',
  ];
  test.each([
    ...[...BLANKS, ...FILLED].map((text) => [text, [SKILLS[0], SKILLS[1], WINDOW]]),
    ...BLANKS.map((text) => [text, [WINDOW, TTL, SKILLS[0]]]),
    ...[undefined, '', '# mine', '[tui]\nx = 1\n'].map((text) => [
      text,
      [LIMIT, WAIT, change('codex', 'tool_output_token_limit', null, 2000)],
    ]),
  ])('several pieces of advice, undone in any order, give back %j (%#)', async (before, changes) => {
    const world = machine();
    const file = changes[0].agent === 'codex' ? world.config : world.settings;
    if (before !== undefined) put(file, before);
    for (const order of ['01', '10', '012', '021', '102', '120', '201']) {
      for (const index of [...order].sort()) await applyCandidate(chosen([changes[index]], `${order}-${index}`));
      for (const index of order) await undoDecision(`${order}-${index}`);
      expect([order, existsSync(file) ? read(file) : undefined]).toEqual([order, before]);
    }
  });

  test('an instruction is told as added and removed, since the user may have no text of their own', async () => {
    machine();
    const results = [await apply(WAIT), await undoDecision('advice')];
    expect(results.flatMap(({ changes }) => changes.map(describeChange))).toEqual([
      `developer_instructions in Codex's config.toml: add "Wait longer."`,
      `developer_instructions in Codex's config.toml: remove "Wait longer."`,
    ]);
  });

  test('a new file that has gained other settings stays', async () => {
    const world = machine();
    await apply(change('claude', 'env.BASH_DEFAULT_TIMEOUT_MS', null, '600000'));
    put(world.settings, { ...JSON.parse(read(world.settings)), model: 'opus' });
    await undoDecision('advice');
    expect(JSON.parse(read(world.settings))).toEqual({ model: 'opus' });
  });

  test('a value that has changed is refused, for an apply and for an undo', async () => {
    const world = machine();
    put(world.settings, { autoCompactWindow: 300_000 });
    await expect(apply(WINDOW)).rejects.toThrow('it is now 300000, and was not set');
    await apply({ ...WINDOW, from: 300_000 });
    put(world.settings, { autoCompactWindow: 200_000 });
    await expect(undoDecision('advice')).rejects.toThrow('it is now 200000, and was 150000');
  });

  test("an undo is refused under another of the agent's homes", async () => {
    const world = machine();
    await apply(LIMIT);
    vi.stubEnv('CODEX_HOME', join(world.home, 'other'));
    await expect(undoDecision('advice')).rejects.toThrow(`was made in ${world.config}`);
  });

  test.each([
    [change('codex', 'sandbox_mode', null, 'danger-full-access'), 'does not edit sandbox_mode'],
    [change('codex', 'mcp_servers.x.command', null, 'sh'), 'does not edit'],
    [change('codex', 'developer_instructions', null, 'x'), 'does not edit'],
    [change('claude', 'env.NODE_OPTIONS', null, '1'), 'does not edit'],
    [change('claude', 'autoCompactWindow', null, { a: 1 }), 'does not recognise the old or the new value'],
    [change('codex', 'approvals_reviewer', null, 'auto_review'), 'does not choose "auto_review"'],
    [change('codex', 'agents.enabled', null, true), 'does not choose "true"'],
    [change('codex', 'mcp_servers.x.enabled', null, false), 'does not edit'],
    [{ ...WAIT, to: 'One.\nTwo.' }, 'one line of text'],
  ])('%j is not written', async (one, message) => {
    const world = machine();
    await expect(apply(one)).rejects.toThrow(message);
    expect([world.config, world.settings].filter(existsSync)).toEqual([]);
  });

  test('an edited decision cannot make an undo write another key, and does not stop the report', async () => {
    const world = machine();
    const changes = [change('codex', 'sandbox_mode', 'danger-full-access', null)];
    recordDecision({
      ts: iso(Date.now()),
      candidateId: 'advice',
      decision: 'applied',
      measure: 'sessionCost',
      changes,
    });
    await expect(undoDecision('advice')).rejects.toThrow('does not edit sandbox_mode');
    expect([existsSync(world.config), (await buildReport()).changes.length]).toEqual([false, 1]);
  });

  test.each([
    [
      LIMIT,
      'home/.codex/config.toml',
      'profile = "p"\n[profiles.p]\nmodel_auto_compact_token_limit = 5',
      'the profile "p" in ',
    ],
    [LIMIT, 'project/.codex/config.toml', 'model_auto_compact_token_limit = 5', ''],
    [WAIT, 'used/.codex/config.toml', 'developer_instructions = "theirs"', ''],
    [WINDOW, 'project/.claude/settings.local.json', { autoCompactWindow: 5 }, ''],
    [WINDOW, 'used/.claude/settings.json', { autoCompactWindow: 5 }, ''],
    [WINDOW, 'home/managed/managed-settings.d/1.json', { autoCompactWindow: 5 }, ''],
    [
      WINDOW,
      'home/.claude/settings.json',
      { env: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: '5' } },
      'env.CLAUDE_CODE_AUTO_COMPACT_WINDOW in ',
    ],
    [
      WINDOW,
      'home/.claude/settings.json',
      { modelSettings: { m: { autoCompactWindow: 5 } } },
      'modelSettings.m.autoCompactWindow in ',
    ],
    [WINDOW, 'home/.claude/settings.json', { autoCompactEnabled: false }, 'autoCompactEnabled in '],
    [WINDOW, 'home/.claude.json', { autoCompactEnabled: false }, 'autoCompactEnabled in '],
    [WINDOW, 'used/.claude/settings.json', { env: { DISABLE_COMPACT: 'true' } }, 'env.DISABLE_COMPACT in '],
  ])('%j is refused where %s wins', async (one, file, content, what) => {
    const world = machine();
    mkdirSync(join(world.root, 'used', '.git'), { recursive: true });
    world.addRows([
      { ts: iso(Date.now() - DAY), agent: one.agent, origin: 'direct', cwd: join(world.root, 'used', 'src') },
    ]);
    const path = put(join(world.root, file), content);
    await expect(apply(one)).rejects.toThrow(`would be overridden by ${what}${path}.`);
    expect(filesUnder(world.tandemPath('improvements'))).toEqual([]);
  });

  test('a variable wins, and an unrelated project, an unselected profile or an equal value does not', async () => {
    const world = machine();
    put(join(world.root, 'unused', '.claude', 'settings.json'), { autoCompactWindow: 5 });
    put(join(world.project, '.claude', 'settings.json'), { autoCompactWindow: WINDOW.to });
    put(world.config, '[profiles.p]\nmodel_auto_compact_token_limit = 5');
    vi.stubEnv('CLAUDE_CODE_AUTO_COMPACT_WINDOW', '500000');
    await expect(apply(WINDOW)).rejects.toThrow('the environment variable CLAUDE_CODE_AUTO_COMPACT_WINDOW');
    vi.stubEnv('CLAUDE_CODE_AUTO_COMPACT_WINDOW', '');
    vi.stubEnv('DISABLE_AUTO_COMPACT', '1');
    await expect(apply(WINDOW)).rejects.toThrow('the environment variable DISABLE_AUTO_COMPACT');
    vi.stubEnv('DISABLE_AUTO_COMPACT', '0');
    expect((await apply(WINDOW, LIMIT)).changes).toHaveLength(2);
  });

  test('a trial says why it cannot vary the setting', async () => {
    machine();
    await expect(startTrial(chosen([LIMIT]))).rejects.toThrow("it changes an agent's own setting");
  });

  test('an uninstall names the changes that stay, and how to undo them', async () => {
    const world = machine();
    await apply(WINDOW);
    await applyCandidate(chosen([LIMIT], 'taken-back'));
    await undoDecision('taken-back');
    const printed = await world.ok(['uninstall']);
    expect(printed).toMatch(/keep +~\/.claude\/settings.json: autoCompactWindow.*150000.*--undo=advice/);
    expect(printed).not.toContain('config.toml');
    expect(await world.ok(['uninstall', '--purge'])).toMatch(/not set → 150000. To undo it, put the old value back/);
    expect(read(world.settings)).toContain('150000');
  });

  test('an uninstall gives one line to advice with many changes, unless a purge takes its undo away', async () => {
    const world = machine();
    await apply(
      ...['a', 'b', 'c'].map((name) => change('claude', `skillOverrides.${name}`, null, 'user-invocable-only')),
    );
    const kept = async (...flags) => (await world.ok(['uninstall', ...flags])).match(/^keep.*/gm);
    expect(await kept()).toEqual([expect.stringMatching(/skillOverrides.a .*and 2 more changes.*--undo=advice/)]);
    expect(await kept('--purge')).toHaveLength(3);
  });
});

describe('the verdict', () => {
  const CHANGED = Date.now() - 40 * DAY;
  let serial = 0;

  /** Sessions an hour apart. `contexts` has the size of each request of a turn, and a fall in it is a compaction. */
  function addSessions(world, from, count, { contexts, outcome = 'ok', newThread = true, threadId = '', ...more }) {
    for (let index = 0; index < count; index++) {
      const [start, turnId] = [from + index * HOUR, `turn-${++serial}`];
      const ids = { agent: 'codex', threadId: `${threadId || `thread-${from}`}-${index}`, turnId };
      world.addRows([{ ...ids, ts: iso(start + 60_000), startedAt: iso(start), origin: 'direct', newThread, outcome }]);
      const requests = contexts.map((size, place) => ({
        ...ids,
        id: `${turnId}-${place}`,
        time: start + place,
        seq: place + 1,
        source: { contextId: ids.threadId, role: 'main', model: 'gpt-5.5', serviceTier: more.serviceTier },
        usage: {
          inputTokens: size + (index % 7) * 1000,
          cachedInputTokens: 0,
          cacheWriteTokens: 0,
          cacheWrite1hTokens: 0,
          outputTokens: 10,
          reasoningTokens: 0,
        },
        afterCompaction: size < contexts[place - 1],
        tools: [],
        toolOutputBytes: 0,
        largeOutputs: [],
      }));
      appendRequests(requests);
    }
  }

  const LARGE = { contexts: [90_000, 180_000, 220_000, 230_000] };
  const COMPACTED = { contexts: [90_000, 20_000, 30_000, 40_000] };

  async function verdictOn(one, before, after, { prepare = (_world) => {} } = {}) {
    const world = machine();
    put(world.config, one.to === null ? '' : `${one.path[0]} = ${JSON.stringify(one.to)}`);
    recordDecision({
      ts: iso(CHANGED),
      candidateId: 'advice',
      rule: 'advice',
      decision: 'applied',
      measure: 'sessionCost',
      changes: [one],
    });
    addSessions(world, CHANGED - 5 * DAY, 30, { ...before, threadId: 'old' });
    if (after) addSessions(world, CHANGED + DAY, 30, after);
    prepare(world);
    const [verdict] = (await buildReport()).changes;
    return verdict;
  }

  test.each([
    ['cancels', { ...COMPACTED, outcome: 'user-cancelled' }],
    ['failures', { ...COMPACTED, outcome: 'tool-error' }],
  ])('a rise in %s is worse, however cheap the sessions', async (guard, after) => {
    expect(await verdictOn(LIMIT, LARGE, after)).toMatchObject({
      state: 'worse',
      against: [guard],
      command: 'tandem suggest --undo=advice',
    });
  });

  test('a change that was taken back no longer waits to be seen in force', async () => {
    expect((await verdictOn(LIMIT, LARGE)).inForce).toMatchObject({ state: 'unknown' });
    const verdict = await verdictOn(LIMIT, LARGE, undefined, { prepare: (world) => put(world.config, '') });
    expect([verdict.state, verdict.inForce]).toEqual(['undone', undefined]);
  });

  test('sessions that began before the change are not after it', async () => {
    const prepare = (world) =>
      addSessions(world, CHANGED + DAY, 30, { ...COMPACTED, threadId: 'old', newThread: false });
    expect(await verdictOn(LIMIT, LARGE, undefined, { prepare })).toMatchObject({
      state: 'measuring',
      saved: { sessions: 0 },
      inForce: { state: 'unknown' },
    });
  });

  test.each([
    [LIMIT, {}, { ...COMPACTED }],
    [change('codex', 'service_tier', 'priority', null), { serviceTier: 'priority' }, {}],
  ])('the requests tell whether %j is in force', async (one, before, after) => {
    const stateWith = async (later) =>
      (await verdictOn(one, { ...LARGE, ...before }, { ...LARGE, ...later })).inForce.state;
    expect([await stateWith(after), await stateWith(before)]).toEqual(['yes', 'no']);
  });

  test('a value that was put back by hand is undone', async () => {
    const verdict = await verdictOn(LIMIT, LARGE, COMPACTED, { prepare: (world) => put(world.config, '') });
    expect(verdict.state).toBe('undone');
  });
});
