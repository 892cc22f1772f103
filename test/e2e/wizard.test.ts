import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addCodex } from '../support/hosts.ts';
import { install, settingsOf, userFiles } from '../support/install.ts';
import { put, readJsonFile } from '../support/scratch.ts';
import { openTerminal } from '../support/terminal.ts';
import { createWorld, lacks } from '../support/world.ts';

const REVIEW = 'Set Tandem up like this?';
const storedSettings = (world) => readJsonFile(world.tandemPath('config.json')).choices;

describe.skipIf(lacks('tmux'))('the wizard in tmux', () => {
  test('one Enter installs the recommended set-up, after the preflight', async () => {
    const world = createWorld();
    const terminal = await openTerminal(world, 'install');
    expect(await terminal.answer(REVIEW)).toMatch(
      /ok +Node.*Recommended set-up.*synergy: Codex when you ask.*settings\.json: 10 hooks.*allow rule mcp__codex__codex-wait.*--allow-rules=off.*Apply.*Edit.*Cancel/s,
    );
    await terminal.waitFor('exit 0');
    expect(settingsOf(world).hooks.PostToolUse).toHaveLength(3);
  });

  test("reconfigure preselects the earlier answers, and offers the real Codex's models", async () => {
    const world = createWorld();
    const codex = await addCodex(world);
    const { models } = JSON.parse((await codex.run(['debug', 'models'])).stdout);
    const [first] = models.filter(({ visibility }) => visibility === 'list').sort((a, b) => a.priority - b.priority);
    await install(world, '--usage-mode=auto', '--threads=basic');

    const terminal = await openTerminal(world, 'reconfigure');
    for (const question of ['Figures only', 'Status line', 'Improvement loop', "Hold Codex's polls", 'Install into'])
      await terminal.answer(question);
    await terminal.answer('Skills', 'Space');
    expect(await terminal.answer('Usage mode', 'Down')).toContain('● auto');
    for (const question of ['Context policy', 'Thread catalog', 'Allow rules']) await terminal.answer(question);
    await terminal.answer('ChatGPT plan', 'Down', 'Down');
    await terminal.answer('Codex model', 'Down');
    expect(await terminal.answer('Codex effort')).toContain('● medium');
    for (const question of ['Codex fallback model', 'Codex fallback effort', 'Claude plan'])
      await terminal.answer(question);
    await terminal.answer('Reviewer model', 'my-model');
    for (const question of ['Reviewer effort', 'Reviewer fallback model', 'Reviewer fallback effort', 'Cerberus']) {
      await terminal.answer(question);
    }
    expect(await terminal.answer(REVIEW)).toMatch(/Usage mode +max/);
    await terminal.waitFor('exit 0');
    expect(storedSettings(world)).toEqual({
      patterns: ['followup', 'fix', 'routine', 'supervise'],
      usageMode: 'max',
      threads: 'basic',
      subscription: { codex: 'plus' },
      model: { codex: { primary: { id: first.slug, reasoning: 'medium' } }, reviewer: { primary: { id: 'my-model' } } },
    });
  });

  test('with one agent, it starts from the figures alone', async () => {
    const world = createWorld();
    rmSync(join(world.bin, 'codex'));
    put(world.claudePath('settings.json'), {});
    const terminal = await openTerminal(world, 'install');
    expect(await terminal.answer(REVIEW)).toContain('figures-only set-up is recommended');
    await terminal.waitFor('exit 0');
    expect(Object.keys(userFiles(world))).toEqual(['.claude/settings.json']);
  });

  test('Cancel, and Ctrl-C during Edit, change nothing', async () => {
    const [cancelled, interrupted] = [createWorld(), createWorld()];
    const first = await openTerminal(cancelled, 'install', '--threads=basic');
    await first.answer(REVIEW, 'Down', 'Down');
    const second = await openTerminal(interrupted, 'install');
    await second.answer(REVIEW, 'Down');
    await second.waitFor('◆  Figures only');
    await second.press('C-c');
    for (const terminal of [first, second]) await terminal.waitFor('exit 1');
    for (const world of [cancelled, interrupted])
      expect([userFiles(world), existsSync(world.tandemPath())]).toEqual([{}, false]);
  });

  test('it asks before it replaces another server, and before a purge', async () => {
    const world = createWorld();
    const state = put(join(world.home, '.claude.json'), { mcpServers: { codex: { command: 'mine' } } });
    const terminal = await openTerminal(world, 'install');
    expect(await terminal.answer('Another MCP server', 'Left')).toContain('● No');
    await terminal.answer(REVIEW);
    await terminal.waitFor('exit 0');
    expect(readJsonFile(state).mcpServers.codex.args).toEqual(['mcp']);

    const leaving = await openTerminal(world, 'uninstall', '--purge');
    await leaving.answer('Delete your logs');
    await leaving.waitFor('exit 1');
    expect(existsSync(world.tandemPath('install.json'))).toBe(true);
  });
});
