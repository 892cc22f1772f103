import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requestFileOf } from '../../src/log/store.ts';
import { install, userFiles } from '../support/install.ts';
import { put, readJsonFile, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const OWN = { hooks: [{ type: 'command', command: 'mine' }] };
const groupsOf = (world) => readJsonFile(world.codexPath('hooks.json')).hooks.PreModelRequest;
const configOf = (world) => readFileSync(world.codexPath('config.toml'), 'utf8');

test.each([
  ['no files', {}],
  [
    'files as people save them',
    {
      'hooks.json': `\ufeff{\r\n\t"hooks": {"PreModelRequest": [${JSON.stringify(OWN)}], "Stop": []}\r\n}`,
      'config.toml': '# mine\r\n[hooks.state."other"]\r\ntrusted_hash = "sha256:00" # kept',
    },
  ],
])('with %s, the hook is added only when chosen, and an uninstall gives back the same bytes', async (_, files) => {
  const world = createWorld();
  for (const [name, text] of Object.entries(files)) put(world.codexPath(name), text);
  const before = userFiles(world);
  await install(world);
  expect(JSON.stringify(userFiles(world))).not.toContain('pre_model_request');

  await world.ok(['reconfigure', '--yes', '--hold-polls=on']);
  expect(configOf(world)).toContain(`hooks.json:pre_model_request:${'hooks.json' in files ? 1 : 0}:0`);
  await world.ok(['reconfigure', '--yes', '--target=both']);
  expect(await world.json(['status'])).toMatchObject({ choices: { holdPolls: true }, drift: [] });
  await world.ok(['uninstall', '--yes']);
  expect(userFiles(world)).toEqual(before);
});

test("trust follows the hook to a new place, and the user's hooks keep theirs when it goes", async () => {
  const world = createWorld();
  await install(world, '--hold-polls=on');
  put(world.codexPath('hooks.json'), { hooks: { PreModelRequest: [OWN, ...groupsOf(world), OWN] } });
  expect((await world.json(['status'])).drift).toMatchObject([{ detail: 'trust in the PreModelRequest hook' }]);
  await install(world);
  expect(configOf(world).match(/pre_model_request:\d:\d/g)).toEqual(['pre_model_request:1:0']);
  await world.ok(['config', 'set', 'holdPolls', 'false']);
  expect(groupsOf(world)).toEqual([OWN, { hooks: [] }, OWN]);
});

test('the launcher needs Node only just after a poll', async () => {
  const world = createWorld();
  await install(world, '--hold-polls=on');
  rmSync(world.tandemPath('runtime'), { recursive: true });
  const exitAfter = async (record) => {
    const input = JSON.stringify({ transcript_path: put(join(world.root, 'a rollout'), record) });
    return (await world.run('/bin/sh', ['-c', groupsOf(world)[0].hooks[0].command], { input })).exitCode;
  };
  expect(await exitAfter('{"name":"exec_command"}\n')).toBe(0);
  expect(await exitAfter('{"name":"write_stdin"}\n')).toBe(1);
});

test('advice that sets both the hook and the waits is undone byte for byte, with no install', async () => {
  const world = createWorld();
  put(world.codexPath('config.toml'), '# mine\n[features]\napps = false\n');
  const before = userFiles(world);
  const folder = repoPath('fixtures', 'analyze-rules', 'polling');
  const [build, subagent] = ['polls-a-build', 'polls-a-subagent'].map((name) =>
    readFileSync(join(folder, name, 'requests.jsonl'), 'utf8'),
  );
  put(requestFileOf('2026-05-19'), build + subagent.replaceAll(/(?<=thread-)a|a(?=-\d)/g, 'b'));
  await world.ok(['suggest', '--apply=polling:codex', '--until=2026-05-20']);
  expect(configOf(world)).toMatch(/min_wait_timeout_ms.*trusted_hash/s);
  await world.ok(['suggest', '--undo=polling:codex']);
  expect(userFiles(world)).toEqual(before);
});
