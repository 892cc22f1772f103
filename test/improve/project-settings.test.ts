import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { describeChange } from '../../src/config/change.ts';
import { undoDecision } from '../../src/improve/decisions/decide.ts';
import { applyCandidate } from '../support/decisions.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

afterEach(() => vi.restoreAllMocks());

const read = (path) => readFileSync(path, 'utf8');
const change = (path, to, more) => ({ kind: 'agent', agent: 'claude', path, from: null, to, ...more });
const deny = (tool, more) => change(['permissions', 'deny'], tool, { isElement: true, ...more });
const windowIn = (project) => change(['autoCompactWindow'], 150_000, { project });
const apply = (id, ...changes) =>
  applyCandidate({
    candidate: { id, rule: id, title: id, skill: null, measure: null, also: [], changes },
    asOf: Date.now(),
  });

function machine() {
  const world = createWorld();
  vi.spyOn(process, 'cwd').mockReturnValue(world.project);
  const local = join(world.project, '.claude', 'settings.local.json');
  return {
    git: async (...args) => (await world.run('git', args, { reject: true })).stdout,
    project: world.project,
    settings: world.claudePath('settings.json'),
    config: world.codexPath('config.toml'),
    local,
  };
}

test("a project's change goes into its own file, and the undo leaves no file or folder", async () => {
  const { project, settings, local } = machine();
  const server = change(['deniedMcpServers'], { serverName: 'notes' }, { isElement: true, project });
  const { changes } = await apply('a', windowIn(project), deny('Workflow'), server);
  expect(JSON.parse(read(local))).toEqual({ autoCompactWindow: 150_000, deniedMcpServers: [{ serverName: 'notes' }] });
  expect(JSON.parse(read(settings))).toEqual({ permissions: { deny: ['Workflow'] } });
  expect(changes.slice(0, 2).map(describeChange)).toEqual([
    `autoCompactWindow in Claude Code's settings for ${project}: not set → 150000`,
    `permissions.deny in Claude Code's settings.json: add "Workflow"`,
  ]);
  await undoDecision('a');
  expect([settings, join(project, '.claude')].filter(existsSync)).toEqual([]);
});

test("git ignores a project's personal file, by one line that no commit carries", async () => {
  const { git, project } = machine();
  await git('init');
  const exclude = put(join(project, '.git', 'info', 'exclude'), 'mine');
  await apply('a', windowIn(project));
  await apply('b', deny('Workflow', { project }));
  expect(await git('status', '--porcelain')).toBe('');
  expect(read(exclude)).toBe('mine\n**/.claude/settings.local.json\n');
});

test("a project's personal file wins over the user's and the shared one, but not over a variable", async () => {
  const { project, settings } = machine();
  put(settings, { autoCompactWindow: 300_000 });
  const shared = put(join(project, '.claude', 'settings.json'), { env: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: '200000' } });
  await expect(apply('a', windowIn(project))).rejects.toThrow('would be overridden by env.CLAUDE_CODE_AUTO');
  put(shared, { autoCompactWindow: 200_000, permissions: { deny: ['WebFetch'] } });
  expect((await apply('a', windowIn(project), deny('Workflow'))).changes).toHaveLength(2);
});

test.each([
  '{"permissions":{"deny":["Bash(rm *)"]}}',
  '\ufeff{\r\n\t"permissions": {\r\n\t\t"deny": [ ]\r\n\t}\r\n}',
  '{\n  "permissions": {},\n  "model": "opus"\n}\n',
  '{\n  "permissions": { "allow": ["Read"] }\n}\n',
])('elements come out of %j in any order, and leave its bytes', async (before) => {
  const { settings } = machine();
  put(settings, before);
  await apply('a', deny('Workflow'));
  await apply('b', deny('ScheduleWakeup'));
  await undoDecision('a');
  expect(JSON.parse(read(settings).trim()).permissions.deny.at(-1)).toBe('ScheduleWakeup');
  await undoDecision('b');
  expect(read(settings)).toBe(before);
});

test('an undo keeps the elements that the user added meanwhile', async () => {
  const { settings } = machine();
  await apply('a', deny('Workflow'));
  put(settings, { permissions: { deny: ['Bash(rm *)', 'Workflow', 'WebFetch'] } });
  await undoDecision('a');
  expect(JSON.parse(read(settings))).toEqual({ permissions: { deny: ['Bash(rm *)', 'WebFetch'] } });
});

test('what could widen rights or miss its project is refused', async () => {
  const { project, settings } = machine();
  const before = read(put(settings, { permissions: { deny: ['Workflow'] } }));
  const refusals = [
    [deny(null, { from: 'Workflow' }), 'does not remove'],
    [deny('Workflow'), 'has changed meanwhile'],
    [deny('Bash'), 'does not recognise'],
    [change(['permissions', 'deny'], []), 'does not edit'],
    [change(['permissions', 'allow'], 'Workflow', { isElement: true }), 'does not edit'],
    [windowIn('repo'), 'not an absolute path'],
    [windowIn(join(project, 'gone')), 'is gone'],
    [change(['tool_output_token_limit'], 2000, { agent: 'codex', project }), 'Codex does not trust this project'],
  ];
  for (const [one, message] of refusals) await expect(apply('a', one)).rejects.toThrow(message);
  await expect(apply('a', refusals.at(-1)[0])).rejects.toMatchObject({ hint: expect.stringContaining('trust it') });
  expect(read(settings)).toBe(before);
});

test.each(['model = "m"\n', 'model = "m"\r\n\r\n[[skills.config]] # mine\r\nname = "own"\r\nenabled = false\r\n'])(
  "Codex's list of tables in %j gets its bytes back, although Codex wrote to the file meanwhile",
  async (before) => {
    const { config } = machine();
    const disable = (name) =>
      change(['skills', 'config'], { name, enabled: false }, { agent: 'codex', isElement: true });
    put(config, before);
    await apply('a', disable('one'), disable('two'));
    await apply('b', disable('three'));
    const later = '\n[projects."/p"]\ntrust_level = "trusted"\n';
    put(config, read(config).replace('name = "two"', "name = 'two'") + later);
    await undoDecision('a');
    expect(read(config).match(/one|two|three/g)).toEqual(['three']);
    await undoDecision('b');
    expect(read(config)).toBe(before + later);
  },
);
