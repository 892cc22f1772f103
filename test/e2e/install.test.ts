import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addClaude, addCodex, holdImports } from '../support/hosts.ts';
import { install, settingsOf } from '../support/install.ts';
import { put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const bash = (command) => ({ tool: 'Bash', input: { command } });
const review = (prefix = 'mcp__codex__') => ({
  tool: `${prefix}codex`,
  input: { prompt: 'Review a.js', skill: 'codex-review', sandbox: 'read-only' },
});
/** A phrase of the review skill's text: the mock plays its steps only if Claude Code loaded the skill. */
const REVIEW_SKILL = 'Have Codex review this: a.js';

/** What the tools answered, as the model saw it in its last request. */
const toolResults = (claude) =>
  claude.requests
    .findLast(({ body }) => body.tools?.length)
    .body.messages.flatMap(({ content }) => content)
    .filter(({ type }) => type === 'tool_result')
    .map(({ content, is_error }) => ({ text: JSON.stringify(content), failed: is_error === true }));

async function hostsIn(world, script) {
  const codex = await addCodex(world, { viaNpm: true, script: [{ text: 'Line 3 divides by zero.', times: 'always' }] });
  return { codex, claude: await addClaude(world, script) };
}

test('after "install --yes" alone, /codex-review runs through Codex and shows in analyze', async () => {
  const world = createWorld({ homeName: 'a b' });
  const route = bash(`'${world.tandemPath('bin', 'tandem')}' route 'Review a.js'`);
  const latest = { tool: 'mcp__codex__codex-thread', input: { action: 'latest' } };
  const { codex, claude } = await hostsIn(world, { [REVIEW_SKILL]: [route, review(), latest] });
  await install(world);
  await claude.ask('/codex-review a.js');
  expect(toolResults(claude)).toMatchObject([
    { failed: false },
    { text: expect.stringContaining('divides by zero') },
    { text: expect.stringContaining(world.rows()[0].threadId), failed: false },
  ]);
  await world.ok(['rate', '--acted=yes']);
  expect(codex.requests).toHaveLength(1);
  expect((await world.json(['analyze'])).summary).toMatchObject({ total: 1, ok: 1 });
  expect(await world.ok(['analyze'])).toMatch(/^ *codex-review +1 /m);
  expect(await world.query('select acted from threads')).toEqual([{ acted: true }]);
  expect((await world.tandem(['doctor'])).exitCode).toBe(0);
});

test('a dead server that "claude mcp add" registered for the project gives way', async () => {
  const world = createWorld();
  const { claude } = await hostsIn(world, { [REVIEW_SKILL]: [review()] });
  await claude.run(['mcp', 'add', 'codex', '--', 'codex', 'mcp-server'], { reject: true });
  await install(world);
  await claude.ask('/codex-review a.js');
  expect(toolResults(claude)).toMatchObject([{ text: expect.stringContaining('divides by zero') }]);
});

test('the reviewer subagent reaches Codex on its own model, and the turn is attributed to it', async () => {
  const world = createWorld();
  const agent = {
    tool: 'Agent',
    input: { subagent_type: 'codex-reviewer', description: 'review', prompt: 'Call the tool' },
  };
  const { claude } = await hostsIn(world, { [REVIEW_SKILL]: [agent], 'Call the tool': [review()] });
  await install(world, '--context-policy=summarize', '--reviewer-model-primary=haiku');
  await claude.ask('/codex-review a.js');
  expect(await world.query('select skill, subagent, outcome from turns')).toEqual([
    { skill: 'codex-review', subagent: 'codex-reviewer', outcome: 'ok' },
  ]);
  const own = claude.requests.find(({ body }) => JSON.stringify(body.system ?? '').includes('at most 200 words'));
  expect(own.body.model).toContain('haiku');
});

test('under mode none, Claude Code reaches Codex by neither MCP nor Bash', async () => {
  const world = createWorld();
  const exec = 'codex exec --skip-git-repo-check hi';
  const attempts = [review(), bash(exec), bash(`sh -c "${exec}"`), bash(`${world.tandemPath('bin', 'tandem')} run hi`)];
  const { codex, claude } = await hostsIn(world, [...attempts, bash('codex --version')]);
  await install(world, '--usage-mode=none');
  await claude.ask('go', ['Bash', 'mcp__codex']);
  const results = toolResults(claude);
  expect(results.map(({ failed }) => failed)).toEqual([true, true, true, true, false]);
  for (const { text } of results.slice(1, 4)) expect(text).toContain('hook error: Codex is switched off');
  expect(codex.requests).toEqual([]);
});

test('a shell delegation is logged, and unrelated tools start no process', async () => {
  const world = createWorld();
  const read = { tool: 'Read', input: { file_path: put(join(world.project, 'codex.md'), 'notes') } };
  const { claude } = await hostsIn(world, [
    bash('echo hi'),
    read,
    bash('codex exec --json --skip-git-repo-check hi </dev/null'),
  ]);
  await install(world);
  const [launcher, starts] = [world.tandemPath('bin', 'tandem'), join(world.root, 'starts')];
  put(launcher, readFileSync(launcher, 'utf8').replace('\n', `\necho "$*" >> '${starts}'\n`));
  await claude.ask('go', ['Bash', 'Read']);
  expect(readFileSync(starts, 'utf8').trim().split('\n').sort()).toEqual([
    'import --session-start',
    'log --from-stdin',
    'log --from-stdin --if-pending',
    'mcp',
    'watch listen',
  ]);
  expect(world.rows()).toMatchObject([{ origin: 'shell', outcome: 'ok' }]);
});

test('under periodic, one start of Claude Code mentions new advice, and the next does not', async () => {
  const world = createWorld();
  const { claude } = await hostsIn(world, []);
  await install(world, '--improvement-loop=periodic');
  const ts = new Date(Date.now() - 60_000).toISOString();
  world.addRows(Array(6).fill({ ts, skill: 'codex-review', outcome: 'ok', viaAgent: false, responseChars: 20_000 }));
  async function startOutput() {
    const { stdout } = await claude.run(['-p', '--output-format=stream-json', '--verbose'], { input: 'hi' });
    const events = stdout.split('\n').map((line) => JSON.parse(line));
    return events.find(({ subtype, hook_event }) => subtype === 'hook_response' && hook_event === 'SessionStart')
      .stdout;
  }
  expect(JSON.parse(await startOutput())).toEqual({ systemMessage: expect.stringContaining('"tandem suggest"') });
  expect(await startOutput()).toBe('');
});

test('the plugin is valid, and runs /tandem:codex-review', async () => {
  const world = createWorld();
  const { claude } = await hostsIn(world, { [REVIEW_SKILL]: [review('mcp__plugin_tandem_codex__')] });
  symlinkSync(repoPath('dist', 'tandem.js'), join(world.bin, 'tandem'));
  const plugin = (...args) => claude.run(['plugin', ...args], { reject: true });
  for (const folder of [repoPath('plugin'), repoPath()]) await plugin('validate', '--strict', folder);
  await plugin('marketplace', 'add', repoPath());
  await plugin('install', 'tandem@tandem');
  await claude.ask('/tandem:codex-review a.js');
  expect(
    world
      .rows()
      .map(({ observer }) => observer)
      .sort(),
  ).toEqual(['hook', 'runner']);
  expect(await world.query('select skill, outcome from turns')).toEqual([{ skill: 'codex-review', outcome: 'ok' }]);
});

test("hooks outlive Claude Code's own rewrite of its settings", async () => {
  const world = createWorld();
  const { claude } = await hostsIn(world, []);
  await install(world, '--usage-mode=none', '--improvement-loop=periodic', '--cerberus=on');
  await claude.run(['plugin', 'validate', '--strict', world.claudePath()], { reject: true });
  await claude.run(['plugin', 'marketplace', 'add', repoPath()], { reject: true });
  expect((await world.json(['status'])).drift).toEqual([]);
  await world.ok(['uninstall']);
  expect(Object.keys(settingsOf(world))).toEqual(['extraKnownMarketplaces']);
});

test('the figures-only set-up adds nothing to a request, and a start of Claude Code imports', async () => {
  const world = createWorld();
  const claude = await addClaude(world, [{ text: 'Hello.', times: 'always' }]);
  const sent = async () => {
    await claude.ask('hi');
    const { system, tools, messages } = claude.requests.findLast(({ body }) => body.tools?.length).body;
    return { system, tools, messages };
  };
  const plain = await sent();
  await install(world, '--figures-only', '--improvement-loop=periodic');
  const ts = new Date(Date.now() - 60_000).toISOString();
  world.addRows(Array(6).fill({ ts, skill: 'codex-review', outcome: 'ok', viaAgent: false, responseChars: 20_000 }));
  rmSync(holdImports(world));
  expect(await sent()).toEqual(plain);
  await expect.poll(() => existsSync(world.tandemPath('cache', 'today.json')), { timeout: 60_000 }).toBe(true);
  expect(world.rows()).toContainEqual(expect.objectContaining({ agent: 'claude', observer: 'history' }));
});
