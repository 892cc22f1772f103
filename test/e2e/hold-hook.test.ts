// The installed hook that holds Codex's polls, with the real Codex. These tests wait in real time, but side by side.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const start = (shell, args?) => ({ shell, args: { yield_time_ms: 250, ...args } });
const poll = (args?) => (sessions) => ({ poll: sessions[0], args: { yield_time_ms: 5000, ...args } });
const script = (code) => (sessions) => ({ code: code(...sessions) });
const sessionsIn = (body) =>
  [...JSON.stringify(body.input).matchAll(/(?:session ID |session_id\\":)(\d+)/g)].map(([, id]) => Number(id));
const SERVER = 'echo CANARY listening; sleep 100';
const untilExists = (file) => `until [ -e ${file} ]; do sleep 0.2; done`;
/** Makes the file this many seconds into the poll, however long the machine took to get there. */
const pollAndMake = (file, seconds) => (sessions, world) => {
  setTimeout(() => put(join(world.project, file), ''), seconds * 1000);
  return poll()(sessions);
};

/** Each has its steps, and for each step whether the request after it is held for the whole first pause. */
const CASES = {
  'a server that never ends': [
    [start(SERVER), poll(), start('true')],
    [false, true, false],
  ],
  'one of two commands that ends': [
    [start(SERVER), start(untilExists('a')), pollAndMake('a', 7)],
    [false, false, false],
  ],
  'a command that prints progress': [
    [start('while sleep 1; do echo .; done'), poll()],
    [false, false],
  ],
  'a prompt that is answered': [
    [start('stty -echo; read a; sleep 100', { tty: true }), poll({ chars: 'y\n' })],
    [false, false],
  ],
};
const bare = (id) => `text((await tools.write_stdin({ session_id: ${id}, yield_time_ms: 5000 })).output);`;
const inCell = (command) => ({
  code: `// @exec: {"yield_time_ms": 200}\ntext(await tools.exec_command({ cmd: "${command}", login: false, yield_time_ms: 30000 }));`,
});
const SCRIPT_CASES = {
  'a script that prints only the output': [
    [start(SERVER), script(bare)],
    [false, true],
  ],
  'a script whose command ends silently': [
    [start('sleep 3'), script(bare)],
    [false, false],
  ],
  'a script that runs on': [
    [inCell('sleep 100'), { call: { name: 'wait', args: { cell_id: '1', yield_time_ms: 200 } } }],
    [false, true],
  ],
};

async function withHook(options) {
  const world = createWorld();
  const codex = await addCodex(world, options);
  await installWarm(world, '--hold-polls=on');
  const exec = (prompt) =>
    codex.run(['exec', '--json', '--skip-git-repo-check', '-s', 'danger-full-access', prompt], { reject: true });
  return { world, codex, exec };
}

/** For each request that follows a tool's output, the seconds between the two. */
function heldFor(world, { body, at, headers }) {
  const rollout = filesUnder(world.codexPath('sessions')).find((file) => file.includes(headers['thread-id']));
  const id = body.input.findLast(({ type }) => type?.endsWith('_call_output')).call_id;
  const line = readFileSync(rollout, 'utf8')
    .split('\n')
    .find((line) => line.includes(`"${id}","output"`));
  return (at - Date.parse(JSON.parse(line).timestamp)) / 1000;
}

test.each([
  ['gpt-5.5', CASES],
  ['gpt-6-astra', { ...CASES, ...SCRIPT_CASES }],
])('on %s, only the request after an empty poll is held, and no longer than needed', async (model, cases) => {
  const seen = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
  const { world, exec } = await withHook({
    config: `model = "${model}"`,
    answer(request) {
      const name = Object.keys(cases).find((name) => JSON.stringify(request.body.input).includes(`"${name}"`));
      const step = cases[name][0][seen[name].push(request) - 1] ?? {};
      return typeof step === 'function' ? step(sessionsIn(request.body), world) : step;
    },
  });
  await Promise.all(Object.keys(cases).map(exec));
  for (const [name, [, held]] of Object.entries(cases)) {
    expect(
      seen[name].slice(1).map((request) => heldFor(world, request) >= 5),
      name,
    ).toEqual(held);
  }
  const released = seen['one of two commands that ends'].at(-1).at;
  expect(released).toBeGreaterThan(statSync(join(world.project, 'a')).mtimeMs);
  for (const file of filesUnder(world.tandemPath()).filter((file) => !file.includes('/runtime/')))
    expect(readFileSync(file, 'utf8')).not.toContain('CANARY');
});

test.each(ALL_CODEX_VERSIONS)('Codex %s works with the hook, and doctor says whether it runs', async (version) => {
  const { world, codex, exec } = await withHook({ version });
  await exec('hello');
  expect(codex.requests).toHaveLength(1);
  const checks = JSON.parse((await world.tandem(['doctor', '--format=json'])).stdout);
  expect(checks.find(({ name }) => name === 'Hold hook').status).toBe(version === '0.177.4' ? 'ok' : 'warn');
});
