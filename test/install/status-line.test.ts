import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { editStatusLine } from '../../src/install/planners/status-line.ts';
import { JsonDocument } from '../../src/system/documents/json-document.ts';
import { install, settingsOf, userFiles } from '../support/install.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

function edit(text, isWanted, notes) {
  const document = new JsonDocument(text);
  editStatusLine(document, isWanted, notes);
  return document.text;
}

test.each([
  '{"model":"opus"}',
  String.raw`{ "statusLine" : {"command":"~\/caf\u00e9.sh 'a b'",  "type":"command"} }`,
  '{\r\n\t"statusLine": {\r\n\t\t"type": "command",\r\n\t\t"command": "line",\r\n\t\t"refreshInterval": 5\r\n\t}\r\n}',
  '{"statusLine":{"type":"command","command":""}}',
  '{"statusLine":{"type":"command","command":"~/.tandem/bin/tandem statusline"}}',
  '{"statusLine":null}',
])('the line is added once, and %j comes back byte for byte', (text) => {
  createWorld();
  const notes = {};
  const installed = edit(text, true, notes);
  expect(edit(installed, true, notes)).toBe(installed);
  expect(edit(installed, false, notes)).toBe(text);
});

test("the user's command comes back without the record too, and their later edits stay", () => {
  createWorld();
  const notes = {};
  const own = { type: 'command', command: "echo 'it''s'" };
  const { statusLine } = JSON.parse(edit(JSON.stringify({ statusLine: own }), true, notes));
  const edited = JSON.stringify({ statusLine: { ...statusLine, padding: 2 } });
  for (const known of [notes, {}])
    expect(JSON.parse(edit(edited, false, known)).statusLine).toMatchObject({ ...own, padding: 2 });
});

test("with one agent, the recommended set-up has only the figures, and runs the user's line first", async () => {
  const world = createWorld({ homeName: "a b's" });
  rmSync(join(world.bin, 'codex'));
  world.env.PATH = world.bin;
  put(world.claudePath('settings.json'), { statusLine: { type: 'command', command: `read -r x; echo "got $x"` } });
  const before = userFiles(world);
  // A script gets what it always did, with the advice.
  const { notices, choices } = await world.json(['install', '--dry-run']);
  expect([notices[0], choices.figuresOnly]).toEqual([
    expect.stringMatching(/no Codex on PATH.*--figures-only/s),
    false,
  ]);
  await install(world, '--figures-only');
  expect(Object.keys(userFiles(world))).toEqual(['.claude/settings.json']);
  const { statusLine, hooks, ...rest } = settingsOf(world);
  expect([Object.keys(hooks), rest]).toEqual([['SessionStart'], {}]);
  const input = '{"context_window":{"used_percentage":7}}';
  expect((await world.run('/bin/sh', ['-c', statusLine.command], { input })).stdout).toBe(`got ${input} · context 7%`);
  expect((await world.tandem(['doctor'])).exitCode).toBe(0);

  await install(world, '--figures-only=off');
  expect(readFileSync(world.claudePath('skills', 'codex-review', 'SKILL.md'), 'utf8')).toContain('Codex');
  await world.ok(['uninstall']);
  expect(userFiles(world)).toEqual(before);
});

test('with Codex alone, nothing asks for an install, and one adds the status line only once Claude Code is there', async () => {
  const world = createWorld();
  rmSync(join(world.bin, 'claude'));
  world.env.PATH = world.bin;
  expect(await world.ok([])).not.toContain('tandem install');
  expect(await world.ok(['doctor'])).not.toContain('Claude Code');
  expect((await world.tandem(['install', '--dry-run'])).stderr).toContain('need no install');
  expect((await world.tandem(['install', '--yes', '--figures-only'])).stderr).toContain('Restart Codex');
  expect(userFiles(world)).toEqual({});

  put(world.claudePath('settings.json'), {});
  await install(world);
  expect(settingsOf(world).statusLine).toBeDefined();
});
