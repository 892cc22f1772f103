import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';

import { codexListing, install, settingsOf, skillText, userFiles } from '../support/install.ts';
import { filesUnder, put, readJsonFile, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const OWN_HOOK = { matcher: 'Bash', hooks: [{ type: 'command', command: 'my-logger log --from-stdin' }] };
const OWN = {
  model: 'opus',
  hooks: { PostToolUse: [OWN_HOOK], PreToolUse: [] },
  permissions: { deny: ['mcp__codex'] },
};

const reconfigure = (world, ...flags) => world.json(['reconfigure', '--yes', ...flags]);
const namesIn = (folder) => (existsSync(folder) ? readdirSync(folder).sort() : []);
const stateFile = (world) => join(world.home, '.claude.json');
const frontMatter = (text) => parse(text.split('---\n')[1]);

describe("the user's settings", () => {
  test.each([
    ['no file', undefined],
    ['a blank file', '\n'],
    ['an empty object', '{}\n'],
    ['one line', JSON.stringify(OWN)],
    ['a BOM, tabs and CRLF', `\ufeff${JSON.stringify(OWN, null, '\t').replaceAll('\n', '\r\n')}`],
  ])('install, a change of mode and uninstall give back the same bytes: %s', async (_, text) => {
    const world = createWorld({ homeName: "a [1] é's" });
    if (text !== undefined) for (const file of [world.claudePath('settings.json'), stateFile(world)]) put(file, text);
    const before = userFiles(world);
    await install(world, '--usage-mode=none');
    expect(readFileSync(world.claudePath('settings.json'), 'utf8')).toContain('gate --from-stdin');
    await reconfigure(world, '--usage-mode=max', '--improvement-loop=periodic');
    await world.ok(['uninstall']);
    expect(userFiles(world)).toEqual(before);
    expect(namesIn(world.claudePath())).toEqual(text === undefined ? [] : ['settings.json']);
  });

  test('a second install changes nothing', async () => {
    const world = createWorld();
    await install(world, '--usage-mode=none');
    const times = () => filesUnder(world.home).map((file) => [file, statSync(file).mtimeMs]);
    const before = times();
    expect((await world.json(['install', '--yes', '--usage-mode=none'])).steps).toEqual([]);
    expect(times()).toEqual(before);
  });

  test('a symlink and its mode are kept, with the hooks that were there', async () => {
    const world = createWorld();
    const target = put(join(world.home, 'dotfiles', 'settings.json'), OWN);
    chmodSync(target, 0o664);
    put(world.claudePath('CLAUDE.md'), '');
    symlinkSync(target, world.claudePath('settings.json'));
    await install(world);
    expect(lstatSync(world.claudePath('settings.json')).isSymbolicLink()).toBe(true);
    expect(statSync(target).mode & 0o777).toBe(0o664);
    expect(readJsonFile(target).hooks.PostToolUse).toMatchObject([OWN_HOOK, {}, {}, {}]);
  });

  test.each(['{"model":"opus",}', '// note\n{}', '[]', '{"hooks":{"PostToolUse":{}}}'])(
    '%j is refused, and nothing changes',
    async (text) => {
      const world = createWorld();
      put(world.claudePath('settings.json'), text);
      const { exitCode, stderr } = await world.tandem(['install', '--yes', '--threads=basic']);
      expect([exitCode, stderr]).toEqual([1, expect.stringContaining('settings.json is not valid')]);
      expect(userFiles(world)).toEqual({ '.claude/settings.json': text });
      expect(existsSync(world.tandemPath())).toBe(false);
    },
  );

  test('hooks are known by their command after Claude Code and the user have rewritten the file', async () => {
    const world = createWorld();
    await install(world);
    const settings = settingsOf(world);
    settings.hooks.PostToolUse[1].hooks.push(OWN_HOOK.hooks[0]);
    put(world.claudePath('settings.json'), JSON.stringify(settings, null, 4));
    await world.ok(['uninstall']);
    expect(settingsOf(world)).toEqual({ hooks: { PostToolUse: [OWN_HOOK] } });
  });

  test('every Claude Code profile that was set up follows a change, and the uninstall', async () => {
    const world = createWorld();
    const work = (...parts) => join(world.home, 'work', ...parts);
    await install(world);
    await world.ok(['install', '--yes'], { env: { CLAUDE_CONFIG_DIR: work() } });
    await world.ok(['config', 'set', 'usageMode', 'none'], { env: { CLAUDE_CONFIG_DIR: join(world.home, 'other') } });
    expect(readJsonFile(work('settings.json'))).toEqual(settingsOf(world));
    expect(settingsOf(world).permissions.deny).toContain('mcp__codex');
    expect(skillText(world, 'codex-review')).toContain('switched off');
    await world.ok(['uninstall']);
    expect(namesIn(world.home)).toEqual(['.tandem']);
  });

  test('CLAUDE_CONFIG_DIR and TANDEM_HOME are honoured', async () => {
    const world = createWorld();
    Object.assign(world.env, { CLAUDE_CONFIG_DIR: join(world.root, 'cfg'), TANDEM_HOME: join(world.root, 'th') });
    await install(world);
    expect(namesIn(world.home)).toEqual([]);
    expect(namesIn(join(world.root, 'cfg'))).toEqual(['.claude.json', 'agents', 'settings.json', 'skills']);
    await world.ok(['uninstall']);
    expect(namesIn(join(world.root, 'cfg'))).toEqual([]);
  });
});

describe('skills', () => {
  test('each has valid front matter and no template left in it', async () => {
    const world = createWorld({ homeName: 'a: "b" #c' });
    await install(world, '--reviewer-model-primary=some-model[1m]', '--reviewer-reasoning-fallback=low');
    const skills = namesIn(world.claudePath('skills'));
    expect(skills).toHaveLength(10);
    for (const name of skills) {
      expect(frontMatter(skillText(world, name))).toMatchObject({ name, description: expect.any(String) });
      expect(skillText(world, name)).not.toMatch(/\{\{(?!variable)/);
    }
    const agent = (name) => frontMatter(readFileSync(world.claudePath('agents', `${name}.md`), 'utf8'));
    expect(agent('codex-reviewer')).toMatchObject({ name: 'codex-reviewer', model: 'some-model[1m]' });
    expect(agent('codex-reviewer-fallback')).toMatchObject({ name: 'codex-reviewer-fallback', effort: 'low' });
  });

  test('the choices decide which are installed', async () => {
    const world = createWorld();
    await install(world);
    await reconfigure(
      world,
      '--patterns=followup',
      '--context-policy=direct',
      '--improvement-loop=off',
      '--threads=off',
      '--allow-rules=off',
      '--status-line=off',
    );
    expect(namesIn(world.claudePath('skills'))).toEqual(['codex-followup', 'codex-resume']);
    expect(namesIn(world.claudePath())).toEqual(['skills']);
  });

  test('one that the user wrote or edited is named and left alone, until --force', async () => {
    const world = createWorld();
    put(world.claudePath('skills', 'codex-fix', 'SKILL.md'), 'mine');
    expect(await install(world)).toMatch(/keep .*codex-fix.*you wrote it/);
    put(world.claudePath('skills', 'codex-review', 'SKILL.md'), 'edited');
    expect(await install(world, '--usage-mode=max')).toMatch(/keep .*codex-review.*you edited it/);
    expect(await world.ok(['uninstall'])).toMatch(/keep .*codex-review/);
    expect(Object.values(userFiles(world))).toEqual(['mine', 'edited']);

    await install(world, '--force');
    expect(skillText(world, 'codex-fix')).toContain('name: codex-fix');
    const backups = filesUnder(world.tandemPath('backups'))
      .filter((file) => file.endsWith('.md'))
      .map((file) => readFileSync(file, 'utf8'));
    expect(backups.sort()).toEqual(['edited', 'mine']);
  });

  test('a broken link in the place of one is named and left alone', async () => {
    const world = createWorld();
    put(world.claudePath('skills', 'codex-fix', 'notes.md'), '');
    const links = [world.claudePath('skills', 'codex-fix', 'SKILL.md'), world.claudePath('skills', 'codex-log')];
    for (const link of links) symlinkSync(join(world.home, 'dotfiles'), link);
    expect((await install(world)).match(/^keep .* link/gm)).toHaveLength(2);
    await world.ok(['uninstall']);
    expect(links.map((link) => lstatSync(link).isSymbolicLink())).toEqual([true, true]);
  });

  test('viaAgent routes one skill through the subagent, which is then installed', async () => {
    const world = createWorld();
    await install(world, '--context-policy=direct');
    await world.ok(['config', 'set', 'skills.codex-review.viaAgent', 'true']);
    expect(skillText(world, 'codex-review')).toContain('Do not make the call yourself');
    expect(skillText(world, 'codex-fix')).not.toContain('subagent');
    expect(namesIn(world.claudePath('agents'))).toContain('codex-reviewer.md');
    await world.ok(['config', 'set', 'skills.nightly.viaAgent', 'true']);
    expect(skillText(world, 'codex-routine')).toMatch(/always go through .*: nightly\./);
  });
});

describe('the codex server', () => {
  const serverOf = (world) => readJsonFile(stateFile(world)).mcpServers.codex;

  test('a dead "codex mcp-server" is replaced', async () => {
    const world = createWorld();
    put(stateFile(world), { mcpServers: { codex: { command: 'codex', args: ['-m', 'x', 'mcp-server'] } } });
    await install(world);
    expect(serverOf(world)).toEqual({ type: 'stdio', command: world.tandemPath('bin', 'tandem'), args: ['mcp'] });
  });

  test.each([
    ['is slow to start', { command: 'node', args: ['-e', 'process.stdin.resume()', 'codex', 'mcp-server'] }],
    // biome-ignore lint/suspicious/noTemplateCurlyInString: Claude Code's own syntax
    ['names a variable', { command: '${HOME}/bin/codex', args: ['mcp-server'] }],
  ])('one that %s is not taken for dead', async (_, codex) => {
    const world = createWorld();
    put(stateFile(world), { mcpServers: { codex } });
    expect(await world.ok(['install', '--dry-run'])).toMatch(/keep .*--replace-server/);
  });

  test("a project's own is replaced only if it is dead, and uninstall puts it back", async () => {
    const world = createWorld();
    const working = { command: 'node', args: [repoPath('test', 'support', 'mock-codex-mcp.mjs'), 'mcp-server'] };
    const projects = {
      [world.project]: { mcpServers: { codex: { command: 'codex', args: ['mcp-server'] } } },
      [world.bin]: { mcpServers: { codex: working } },
    };
    put(stateFile(world), { projects });
    const before = userFiles(world);
    expect(await install(world)).toMatch(/keep .*bin; it hides Tandem's/);
    expect(readJsonFile(stateFile(world)).projects).toEqual({
      ...projects,
      [world.project]: { mcpServers: { codex: serverOf(world) } },
    });
    expect((await world.json(['status'])).drift).toEqual([]);
    await world.ok(['uninstall']);
    expect(userFiles(world)).toEqual(before);
  });

  test('a working one is replaced only on request, and uninstall puts it back', async () => {
    const world = createWorld();
    const codex = { command: 'node', args: [repoPath('test', 'support', 'mock-codex-mcp.mjs'), 'mcp-server'] };
    put(stateFile(world), JSON.stringify({ mcpServers: { codex }, projects: {} }));
    const before = userFiles(world);
    expect(await install(world)).toContain('--replace-server');
    expect(serverOf(world)).toEqual(codex);
    await install(world, '--replace-server');
    expect(serverOf(world).args).toEqual(['mcp']);
    await world.ok(['uninstall']);
    expect(userFiles(world)).toEqual(before);
  });
});

describe('choices', () => {
  test('a reconfigure keeps whatever it does not name', async () => {
    const world = createWorld();
    const kept = { skills: { 'codex-fix': { maxSandbox: 'read-only' } }, cerberus: 'on', mine: 1 };
    world.configure(kept);
    await install(world, '--threads', 'basic', '--auto-tier2-llm-probe');
    await reconfigure(world, '--usage-mode=auto');
    const { choices } = readJsonFile(world.tandemPath('config.json'));
    expect(choices).toEqual({ ...kept, threads: 'basic', autoTier2LLMProbe: true, usageMode: 'auto' });
  });

  test("models and efforts come from Codex's catalog, and a plan only suggests an effort", async () => {
    const world = createWorld();
    put(join(world.bin, 'codex'), codexListing({ big: ['low', 'high', 'xhigh'], small: ['low'] }));
    const tryOut = (...flags) => world.tandem(['install', '--dry-run', ...flags]);
    expect((await tryOut('--codex-model-primary=gone')).stderr).toContain('Choose from big, small');
    expect((await tryOut('--codex-model-fallback=small', '--codex-reasoning-fallback=high')).stderr).toContain(
      'one of low',
    );

    const primary = async (...flags) => (await reconfigure(world, ...flags)).choices.model.codex.primary;
    expect(await primary('--subscription-codex=pro')).toEqual({ reasoning: 'high' });
    expect(await primary('--subscription-codex=free', '--codex-model-primary=big')).toEqual({
      id: 'big',
      reasoning: 'high',
    });
    expect(await primary('--codex-reasoning-primary=xhigh', '--codex-model-primary=default')).toEqual({
      reasoning: 'xhigh',
    });
  });

  test.each([
    [['--dry-run'], 0, 'Nothing was changed'],
    [[], 1, 'Add --yes'],
    [['--yes', '--patterns=review,nope'], 1, 'Choose from review'],
    [['--yes', '--usage-mode=off'], 1, 'Choose from none'],
  ])('install %j writes nothing', async (flags, exitCode, message) => {
    const world = createWorld();
    expect(await world.tandem(['install', ...flags])).toMatchObject({
      exitCode,
      stderr: expect.stringContaining(message),
    });
    expect(namesIn(world.home)).toEqual([]);
  });

  test('config set takes effect in an installed set-up, and installs nothing otherwise', async () => {
    const world = createWorld();
    await world.ok(['config', 'set', 'bridgeOnly', 'true']);
    expect(userFiles(world)).toEqual({});
    await install(world);
    expect(settingsOf(world).hooks.PreToolUse.map(({ matcher }) => matcher)).toEqual(['Bash', 'PowerShell']);
    await world.ok(['config', 'set', 'usageMode', 'none']);
    expect(settingsOf(world).permissions.deny).toContain('mcp__codex');
    await world.ok(['config', 'set', 'improvementLoop', 'periodic']);
    expect(settingsOf(world).hooks.SessionStart[0].hooks[0].command).toMatch(/ suggest --session-start$/);
  });
});

test('status shows drift, and install repairs it', async () => {
  const world = createWorld();
  await install(world);
  const settings = settingsOf(world);
  put(world.claudePath('settings.json'), { ...settings, hooks: { ...settings.hooks, UserPromptSubmit: undefined } });
  rmSync(world.tandemPath('runtime', 'tandem-loop', 'dist', 'hook.cjs'));
  expect((await world.json(['status'])).drift).toMatchObject([
    { action: 'update' },
    { detail: 'UserPromptSubmit hook' },
  ]);
  await install(world);
  expect(await world.ok(['status'])).toContain('No drift');
});

describe('uninstall', () => {
  test('keeps the data unless --purge', async () => {
    const world = createWorld();
    await install(world, '--threads=basic');
    await world.ok(['log', '--outcome=ok']);
    await world.run(world.tandemPath('bin', 'tandem'), ['uninstall'], { reject: true });
    expect(namesIn(world.tandemPath())).toEqual(['backups', 'config.json', 'logs', 'run']);
    await world.ok(['uninstall', '--purge']);
    expect(namesIn(world.home)).toEqual([]);
  });

  test('works after the Tandem home was deleted', async () => {
    const world = createWorld();
    await install(world);
    rmSync(world.tandemPath(), { recursive: true });
    await world.ok(['uninstall']);
    expect(userFiles(world)).toEqual({ '.claude.json': '{}\n', '.claude/settings.json': '{}\n' });
  });

  test('names the deny rules that a lost record leaves behind', async () => {
    const world = createWorld();
    await install(world, '--usage-mode=none');
    rmSync(world.tandemPath('install.json'));
    expect(await world.ok(['uninstall'])).toMatch(/keep .*deny rule mcp__codex, which blocks Codex/);
    expect(settingsOf(world)).toEqual({
      permissions: { deny: ['mcp__codex', 'Bash(codex exec:*)', 'PowerShell(codex exec:*)'] },
    });
  });

  test("--purge spares what is not Tandem's in a shared folder", async () => {
    const world = createWorld();
    world.env.TANDEM_HOME = world.project;
    put(join(world.project, 'bin', 'mine'), '');
    await install(world, '--threads=basic');
    await world.ok(['uninstall', '--purge']);
    expect(filesUnder(world.project)).toEqual([join(world.project, 'bin', 'mine')]);
  });
});
