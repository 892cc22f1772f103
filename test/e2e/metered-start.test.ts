// What the advice on a session's start promises, against the bill of the real agents on a mock that charges.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectProved, predictAndMeasure } from '../support/metered.ts';
import { filesUnder, put, repoPath } from '../support/scratch.ts';

const DAY = 86_400_000;
const steps = [2000, 2000, 2000];
const range = (length, prefix) => Array.from({ length }, (_, n) => `${prefix}${n}`);
const addSkills = (folder, names) => {
  for (const name of names)
    put(
      join(folder, name, 'SKILL.md'),
      `---\nname: ${name}\ndescription: ${'Helps a lot. '.repeat(23)}\n---\nSteps of ${name}.\n`,
    );
};

/** Makes five sessions of the one that ran, with ids of their own and a day between them. */
function repeatSession(user) {
  const [file] = [user.claudePath('projects'), user.codexPath('sessions')]
    .flatMap(filesUnder)
    .filter((path) => path.endsWith('.jsonl'));
  for (let days = 1; days < 5; days++) {
    const mark = randomUUID().slice(-6);
    const renamed = (text) =>
      text
        .replace(/(?<=-[\da-f]{4}-[\da-f]{6})[\da-f]{6}\b/g, (end) => end.slice(0, 3) + mark.slice(3))
        .replace(/"(msg|req|toolu|resp|call)_/g, `$&${mark}`);
    const earlier = (iso) => new Date(Date.parse(iso) - days * DAY).toISOString();
    const text = renamed(readFileSync(file, 'utf8'))
      .replace(/(?<="timestamp":")[\dT:.-]+Z/g, earlier)
      .replace(/(?<="(?:started|completed)_at":)\d{10}\b/g, (seconds) => seconds - (days * DAY) / 1000)
      .replace(/^\{"type":"cost-state".*\n/gm, '');
    put(renamed(file), text);
  }
}

/** Holds the advice against the bill, and takes it back. */
async function prove(work, settingsOf) {
  let settings: string;
  function meanwhile(user) {
    repeatSession(user);
    settings = readFileSync(settingsOf(user), 'utf8');
  }
  const id = `startup-context:${work.agent}`;
  const result = await predictAndMeasure(id, { steps, meanwhile, ...work });
  const { user, before, after } = result;
  await user.ok(['suggest', `--undo=${id}`]);
  expect(readFileSync(settingsOf(user), 'utf8')).toBe(settings);
  return { ...result, sent: [before, after].map(({ lastBody }) => JSON.stringify(lastBody)) };
}

const claude = { agent: 'claude', model: 'claude-opus-5-5' };
const claudeSettings = (user) => user.claudePath('settings.json');

test('Claude Code loses its unused skills, tools and server, and keeps what is used', async () => {
  const server = { command: process.execPath, args: [repoPath('test', 'support', 'mock-codex-mcp.mjs')] };
  const result = await prove(
    {
      ...claude,
      steps: [{ raw: { tool: 'Skill', input: { skill: 'used' } } }, ...steps],
      prepare(world) {
        addSkills(world.claudePath('skills'), ['used', 'preloaded', ...range(10, 'idle')]);
        put(
          world.claudePath('agents', 'tester.md'),
          '---\nname: tester\ndescription: Tests\nskills:\n  - preloaded\n---\nTest.',
        );
        put(join(world.project, 'CLAUDE.md'), 'Keep to the style of the project. '.repeat(500));
        put(join(world.home, '.claude.json'), { mcpServers: { notes: server } });
      },
    },
    claudeSettings,
  );
  expectProved(result, ['deniedMcpServers', 'permissions.deny', 'skillOverrides']);
  expect(result.advice[0].evidence).toMatch(/built-in tools .*project:CLAUDE\.md 4\.\dk.* unexplained/);
  const hasEach = (texts) => result.sent.map((body) => texts.filter((text) => body.includes(text)));
  const [gone, kept] = [
    [
      '- idle0:',
      'mcp__notes__',
      '"name":"Workflow"',
      '"name":"ScheduleWakeup"',
      '"name":"ReportFindings"',
      '"name":"ListAgents"',
    ],
    ['- used:', '- preloaded:', '- workflow-authoring:'],
  ];
  expect(hasEach([...gone, ...kept])).toEqual([[...gone, ...kept], kept]);
});

test('no skill is hidden while the list would stay over its budget', async () => {
  function prepare(world) {
    addSkills(world.claudePath('skills'), range(30, 'idle'));
    for (const name of range(150, 'c'))
      put(
        world.claudePath('commands', 'kit', `${name}.md`),
        `---\ndescription: ${'Helps a lot. '.repeat(23)}\n---\nSteps.\n`,
      );
  }
  expectProved(await prove({ ...claude, prepare }, claudeSettings), ['permissions.deny']);
});

test('Codex loses its unused skills and subagents', async () => {
  const prepare = (world) => addSkills(world.codexPath('skills'), range(30, 'idle'));
  const result = await prove({ agent: 'codex', model: 'gpt-6-astra', prepare }, (user) =>
    user.codexPath('config.toml'),
  );
  expectProved(result, ['agents.enabled', 'skills.config']);
  expect(result.sent.map((body) => ['- idle0:', 'spawn_agent'].filter((text) => body.includes(text)).length)).toEqual([
    2, 0,
  ]);
});
