import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codexListing, install, settingsOf, skillText, userFiles } from '../support/install.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const THREAD = '019e1000-0000-7000-8000-000000000001';
const ts = '2026-05-20T10:00:00Z';
const hook = (command) => ({ type: 'command', command });

function oldWorld() {
  const world = createWorld();
  const old = (...parts) => world.claudePath('codex-on-claude', ...parts);
  put(join(world.bin, 'codex'), codexListing({ current: ['medium', 'high'] }));
  put(old('config.json'), {
    choices: {
      patterns: ['review'],
      contextPolicy: 'sometimes',
      improvementLoop: 'on-demand',
      usageMode: 'max',
      autoTier2LLMProbe: true,
      cerberusConfig: { costCapTokens: 1000 },
      model: {
        codex: { primary: { id: 'current', reasoning: 'high' }, fallback: { id: 'retired', reasoning: 'medium' } },
      },
    },
    installed: { skills: ['codex-review', 'codex-fix', '../../x'], agents: ['codex-reviewer.md'] },
  });
  const row = JSON.stringify({ ts, skill: 'codex-review', outcome: 'ok' });
  put(old('logs', 'usage-2026-05-20.jsonl'), `\ufeff${row}\r\n${row}\r\n`);
  put(old('logs', 'auto-probe.jsonl'), `${JSON.stringify({ ts, event: 'success' })}\n`);
  put(old('threads', `${THREAD}.json`), { threadId: THREAD, title: 'Login bug' });
  put(old('threads', 'index.json'), { threads: [] });
  put(old('improvements', 'a.json'), { ts, candidateId: 'timeout-tuning', decision: 'rejected' });
  put(old('improvements', 'b.json'), { ts, candidateId: 'frequent-fallback', decision: 'applied' });
  for (const name of ['codex-review', 'codex-fix']) put(world.claudePath('skills', name, 'SKILL.md'), `old ${name}`);
  put(world.claudePath('agents', 'codex-reviewer.md'), 'old reviewer');
  const hooks = [
    hook('node /lib/codex-on-claude/install/install.mjs log --from-stdin'),
    hook('mine'),
    { ...hook('node /src/install.mjs log --from-stdin'), _coc: { marker: 'codex-on-claude:auto-log' } },
  ];
  put(world.claudePath('settings.json'), { hooks: { PostToolUse: [{ matcher: 'mcp__codex__codex', hooks }] } });
  return world;
}

const oldFiles = (world) => Object.entries(userFiles(world)).filter(([path]) => path.includes('codex-on-claude'));

test('its choices become the defaults, but not a retired model or an invalid value', async () => {
  const { choices, notices } = await oldWorld().json(['install', '--yes', '--usage-mode=auto']);
  expect(choices).toMatchObject({
    patterns: ['review'],
    contextPolicy: 'mixed',
    improvementLoop: 'manual',
    usageMode: 'auto',
    autoTier2LLMProbe: false,
    cerberusConfig: { costCapTokens: 1000 },
  });
  expect(choices.model.codex).toEqual({
    primary: { id: 'current', reasoning: 'high' },
    fallback: { reasoning: 'medium' },
  });
  expect(notices).toEqual([
    expect.stringContaining('"sometimes"'),
    expect.stringMatching(/"retired".*no longer lists/),
    expect.stringContaining('3 new allow rules'),
  ]);
});

test('the paid probe stays on for someone who was using it', async () => {
  const world = oldWorld();
  put(world.claudePath('codex-on-claude', 'config.json'), { choices: { usageMode: 'auto', autoTier2LLMProbe: true } });
  expect((await world.json(['install', '--dry-run'])).choices.autoTier2LLMProbe).toBe(true);
});

test('its logs, threads and rejections come over once, and its folder stays as it is', async () => {
  const world = oldWorld();
  const before = oldFiles(world);
  await install(world);
  await world.ok(['uninstall']);
  await install(world);
  expect(await world.query('select skill from turns')).toEqual([{ skill: 'codex-review' }, { skill: 'codex-review' }]);
  expect(await world.query('select title from threads')).toEqual([{ title: 'Login bug' }]);
  expect(filesUnder(world.tandemPath('improvements'))).toEqual([world.tandemPath('improvements', 'a.json')]);
  expect(oldFiles(world)).toEqual(before);
});

test('its hooks and skills are replaced, with backups', async () => {
  const world = oldWorld();
  const before = userFiles(world);
  expect(await world.ok(['install', '--dry-run'])).toContain("codex-on-claude's PostToolUse hook");
  expect(userFiles(world)).toEqual(before);

  await install(world);
  expect(settingsOf(world).hooks.PostToolUse[0].hooks).toEqual([hook('mine')]);
  expect(skillText(world, 'codex-review')).toContain('name: codex-review');
  expect(existsSync(world.claudePath('skills', 'codex-fix'))).toBe(false);
  const backups = filesUnder(world.tandemPath('backups')).map((file) => readFileSync(file, 'utf8'));
  expect(backups).toEqual(expect.arrayContaining(['old codex-review', 'old codex-fix', 'old reviewer']));
});

test('an install into Codex alone leaves its hooks and skills until Claude Code is set up too', async () => {
  const world = oldWorld();
  await world.ok(['install', '--yes', '--target=codex']);
  expect([skillText(world, 'codex-review'), settingsOf(world).hooks.PostToolUse[0].hooks.length]).toEqual([
    'old codex-review',
    3,
  ]);
  await world.ok(['install', '--yes', '--target=both']);
  expect(skillText(world, 'codex-review')).toContain('name: codex-review');
  expect(settingsOf(world).hooks.PostToolUse[0].hooks).toEqual([hook('mine')]);
});
