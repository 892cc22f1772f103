import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, test } from 'vitest';
import { companionWorld } from '../support/companion.ts';
import { addCodex } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';
import { folderIn } from '../support/repository.ts';
import { put, repoPath } from '../support/scratch.ts';
import { createWorld, lacks, locate } from '../support/world.ts';

const ask = (input = {}, prefix = 'mcp__codex') => ({ tool: `${prefix}__codex`, input: { prompt: 'go', ...input } });
const WRITES = { sandbox: 'workspace-write' };

async function setUp(script) {
  const parts = await companionWorld(script);
  const { world } = parts;
  const codex = await addCodex(world);
  await folderIn(world).commit({ 'a.txt': 'one\n' });
  const folders = () => world.rows().flatMap(({ observer, cwd }) => (observer === 'runner' ? cwd : []));
  return { ...parts, codex, folders };
}

test.each([
  ['an install', 'mcp__codex'],
  ['the plugin', 'mcp__plugin_tandem_codex'],
])('with %s, a turn follows an isolated subagent and EnterWorktree', async (way, prefix) => {
  const subagent = (prompt, more = {}) => ({
    tool: 'Agent',
    input: { description: 'help', prompt, run_in_background: false, ...more },
  });
  const { world, claude, codex, folders } = await setUp({
    Isolated: [ask(WRITES, prefix)],
    Beside: [ask({}, prefix)],
    Work: [
      subagent('Isolated', { isolation: 'worktree' }),
      subagent('Beside'),
      ask({}, prefix),
      { tool: 'EnterWorktree', input: { name: 'side' } },
      ask({}, prefix),
    ],
  });
  if (way === 'an install') await installWarm(world);
  else put(join(world.bin, 'tandem'), `#!/bin/sh\nexec node ${repoPath('dist', 'tandem.js')} "$@"`, { mode: 0o755 });
  codex.enqueue({ shell: 'touch made' }, { text: 'done' });
  const plugin = way === 'the plugin' ? [`--plugin-dir=${repoPath('plugin')}`] : [];
  await claude.run(['-p', `--allowedTools=${prefix},Agent,EnterWorktree`, ...plugin], { input: 'Work', reject: true });

  const [isolated, ...rest] = folders();
  expect(isolated).toContain(join(world.project, '.claude/worktrees/agent-'));
  expect(rest).toEqual([world.project, world.project, join(world.project, '.claude/worktrees/side')]);
  expect([isolated, world.project].map((folder) => existsSync(join(folder, 'made')))).toEqual([true, false]);
});

test("neither a shell's cd nor an argument widens where a turn may write", async () => {
  const { world, claude, folders, lastSent } = await setUp(({ root }) => [
    { tool: 'Bash', input: { command: `cd ${root}/other` } },
    ask(WRITES),
    ask({ ...WRITES, cwd: `${root}/other` }),
  ]);
  mkdirSync(join(world.root, 'other'));
  await installWarm(world);
  await claude.run(['-p', '--allowedTools=mcp__codex,Bash', `--add-dir=${world.root}/other`], { input: 'Work' });
  expect(folders()).toEqual([world.project]);
  expect(lastSent()).toMatch(new RegExp(`outside the project.*Called from: ${world.project}`));
});

test.skipIf(lacks('tmux'))('a turn follows /cd', async () => {
  const { world, setState, folders } = await setUp({ Work: [ask()] });
  const other = join(world.root, 'other');
  mkdirSync(other);
  setState({
    projects: Object.fromEntries([world.project, other].map((path) => [path, { hasTrustDialogAccepted: true }])),
  });
  // A status line takes the place of the hint that shows Claude Code to be ready.
  await installWarm(world, '--status-line=off');
  const tmux = async (...args) => (await world.run(locate('tmux'), ['-S', join(world.root, 'tmux'), ...args])).stdout;
  const shows = (text) =>
    expect.poll(() => tmux('capture-pane', '-p'), { timeout: 30_000, interval: 300 }).toContain(text);
  world.cleanups.push(() => tmux('kill-server'));
  await tmux('new-session', '-d', '-x160', 'claude', '--permission-mode=manual', '--allowedTools=mcp__codex');
  await shows('for shortcuts');
  for (const [line, answer] of [
    [`/cd ${other}`, 'Moved to'],
    ['Work', 'done'],
  ]) {
    await tmux('send-keys', '-l', line);
    await shows(line);
    await tmux('send-keys', 'Enter');
    await shows(answer);
  }
  await expect.poll(folders, { timeout: 30_000 }).toEqual([other]);
  // Claude Code writes to its home as it exits, which must be over before the home is removed.
  await tmux('send-keys', '/exit', 'Enter');
  await expect
    .poll(() => tmux('send-keys', 'Enter', ';', 'list-sessions'), { timeout: 30_000, interval: 300 })
    .toBe('');
});

test('reviews that are issued together run together', async () => {
  const review = (focus) => ({ tool: 'mcp__codex__codex-review', input: { focus } });
  const { world, claude, codex } = await setUp([{ tools: ['speed', 'safety', 'style'].map(review) }]);
  put(join(world.project, 'a.txt'), 'two\n');
  await installWarm(world);
  codex.enqueue({ text: '{"findings":[],"question":null}', delayMs: 5000, times: 3 });
  await claude.ask('Work', ['mcp__codex']);
  const rows = world.rows().filter(({ observer }) => observer === 'runner');
  expect(rows.map(({ outcome }) => outcome)).toEqual(['ok', 'ok', 'ok']);
  const lastStart = Math.max(...rows.map(({ startedAt }) => Date.parse(startedAt)));
  expect(lastStart).toBeLessThan(Math.min(...rows.map(({ ts }) => Date.parse(ts))));
});

test("a client that declares roots and never gives them gets the server's folder", async () => {
  const world = createWorld();
  const client = new Client({ name: 'test', version: '0' }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => new Promise(() => {}));
  const env = { LOGNAME: '', SHELL: '', TERM: '', USER: '', ...world.env };
  const args = [repoPath('dist', 'tandem.js'), 'mcp'];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: world.project, env }));
  world.cleanups.push(() => client.close());
  expect((await client.callTool({ name: 'codex-health' })).structuredContent).toMatchObject({
    callerCwd: world.project,
  });
});
