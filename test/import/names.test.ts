import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { appendRequests, readRequests } from '../../src/log/request-lines.ts';
import { appendRows, requestFileOf } from '../../src/log/store.ts';
import { iso, Rollout, Session, T0 } from '../support/history.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = iso(T0).slice(0, 10);
const LISTING = `<skills_instructions>
- deploy: Ships - canary: x (file: a/SKILL.md) (file: /s/ship it/SKILL.md)
- lint: (file: r0/lint/SKILL.md)
</skills_instructions>`;

const message = (rollout, role, text) =>
  rollout.add('response_item', { type: 'message', role, content: [{ type: 'input_text', text }] });
const exec = (rollout, input) => rollout.add('response_item', { type: 'custom_tool_call', name: 'exec', input });
const shell = (cmd) => `await tools.exec_command(${JSON.stringify({ cmd })})`;
const attach = (session, listing) =>
  session.add({ attachment: { type: 'skill_listing', ...listing }, type: 'attachment' });
const leaks = (world) => filesUnder(world.tandemPath()).filter((file) => readFileSync(file).includes('canary'));

async function imported(query) {
  await importHistory();
  return (await queryTables(query)).rows.map(Object.values);
}

test.each([
  [shell('cat "/s/ship it/SKILL.md" /s/lint/SKILL.md'), ['exec_command', 'Skill(deploy)', 'Skill(lint)']],
  [shell('cd /s/lint && cat SKILL.md'), ['exec_command', 'Skill(lint)']],
  [shell('type C:\\s\\lint\\SKILL.md'), ['exec_command', 'Skill(lint)']],
  [shell('cat /s/canary/SKILL.md'), ['exec_command']],
  ['await tools.apply_patch("*** Update File: /s/lint/SKILL.md")', ['apply_patch']],
  ['await tools.apply_patch(`+x = `tools.canary(1)``)', ['apply_patch', 'unknown']],
])('the script %s used %j', async (script, tools) => {
  const rollout = message(new Rollout().begin(), 'developer', LISTING);
  message(rollout, 'user', '<skills_instructions>\n- canary: (file: /s/canary/SKILL.md)');
  message(rollout, 'user', '<skill>\n<name>canary</name>');
  exec(rollout, script).respond(10, 1).end().save(createWorld());
  expect(await imported('select tools from requests')).toEqual([[tools]]);
});

test.each([
  ['names', { names: ['deploy', 'kit:lint'] }, ['deploy', 'kit:lint']],
  ['only text', { content: '- deploy: Ships\n- kit:lint', skillCount: 2 }, ['deploy', 'kit:lint']],
  ['text with a list in a description', { content: '- deploy: Ships\n- canary: x', skillCount: 1 }, null],
])('a listing with %s loads the right skills', async (_, listing, loaded) => {
  attach(new Session().prompt(), listing).respond(10, 1).save(createWorld());
  expect(await imported('select loadedSkills from requests')).toEqual([[loaded]]);
});

test("Claude Code's skills count once they are listed, however they are called", async () => {
  const world = createWorld();
  const session = new Session().prompt('<command-message>a</command-message>\n<command-name>/canary</command-name>');
  attach(session, { names: ['deploy', 'kit:lint'] });
  attach(session.respond(10, 1), { names: ['later'], isInitial: false });
  const calls = ['/deploy', 'lint', 'later', 'canary'].map((skill) => ['Skill', { skill }]);
  session.respond(10, 1, { calls }).save(world);
  expect(await imported('select tools from requests')).toEqual([
    [[]],
    [['Skill(deploy)', 'Skill(kit:lint)', 'Skill(later)', 'Skill']],
  ]);
  expect(leaks(world)).toEqual([]);
});

test('false names that an older reader stored leave the disk, and all else stays', async () => {
  const world = createWorld();
  const rollout = new Rollout().begin().respond(5, 1);
  exec(exec(rollout, shell('ls')).respond(10, 1), shell('ls'))
    .respond(20, 1)
    .save(world);
  new Session().turn(30, 1).save(world);
  const [requests, turns] = [await imported('from requests'), await imported('from turns')];

  const stored = [...readRequests(DAY).values()];
  const [first] = stored;
  rmSync(requestFileOf(DAY));
  appendRequests([
    ...stored.map((request) => (request.tools[0] ? { ...request, tools: [...request.tools, 'canary'] } : request)),
    {
      ...first,
      id: 'withdrawn',
      tools: ['canary'],
      usage: Object.fromEntries(Object.keys(first.usage).map((key) => [key, 0])),
    },
  ]);
  const damaged = Buffer.from('{"ts":"\xff\n', 'latin1');
  appendFileSync(requestFileOf(DAY), damaged);
  appendRows([{ ...world.rows().find(({ agent }) => agent === 'claude'), skill: 'canary' }]);
  rmSync(world.tandemPath('cache'), { recursive: true });
  put(world.tandemPath('cache', 'requests-2026-05.parquet'), 'canary');
  expect(leaks(world)).toHaveLength(3);

  expect([await imported('from requests'), await imported('from turns')]).toEqual([requests, turns]);
  expect(leaks(world)).toEqual([]);
  expect(readFileSync(requestFileOf(DAY)).includes(damaged)).toBe(true);
  expect(readRequests(DAY).has('withdrawn')).toBe(true);
});
