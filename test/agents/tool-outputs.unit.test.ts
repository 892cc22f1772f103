import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readTranscript } from '../../src/agents/claude/transcript/reader.ts';
import { isRefetch, subjectsOf, toOutput } from '../../src/agents/codex/rollout/calls.ts';
import { readRollout } from '../../src/agents/codex/rollout/reader.ts';
import { Rollout, Session, toLines } from '../support/history.ts';
import { createWorld } from '../support/world.ts';

const x = (bytes) => 'x'.repeat(bytes);
const near = (bytes) => expect.closeTo(bytes, -2.7);
const script = (state, text) =>
  [`Script ${state}\nWall time 0.1 seconds\nOutput:\n`, text].map((text) => ({ type: 'input_text', text }));
const cut = (note) => `Total output lines: 9\nOutput:\n${x(5000)}…${note} truncated…${x(5000)}`;

test.each([
  ['a script over the default limit', script('completed', x(90_000)), near(48_000), near(90_000), undefined],
  ['a script that cut its own output', script('completed', cut('9000 tokens')), near(10_000), undefined, undefined],
  [
    'a script that is large only when escaped',
    script('completed', '\n'.repeat(30_000)),
    near(60_000),
    undefined,
    undefined,
  ],
  ['a failed script', script('failed', 'Script error'), near(100), undefined, true],
  ['a printed failure', script('completed', '{"wall_time_seconds":1e-6,"exit_code":2}'), near(100), undefined, true],
  ['an image', [{ type: 'input_image', image_url: x(90_000) }], near(0), undefined, undefined],
  ['an old shell', `Exit code: 2\nWall time: 0 seconds\n${cut('30000 chars')}`, near(10_000), near(40_000), true],
  [
    'the oldest shell',
    JSON.stringify({ output: cut('1000 tokens'), metadata: { exit_code: 1 } }),
    near(10_000),
    near(14_000),
    true,
  ],
  [
    'a command that quotes these notes',
    `Exit code: 0\nOutput:\na\nExit code: 1\n${cut('9 tokens')}`,
    near(10_000),
    undefined,
    undefined,
  ],
  ['a patch that does not apply', 'apply_patch verification failed: no', 35, undefined, true],
])("Codex's output of %s", (_, output, bytes, fullBytes, isError) => {
  const line = Buffer.from(JSON.stringify({ payload: { type: 'function_call_output', output } }));
  expect(toOutput(line, { tool: 'a' })).toEqual({ tool: 'a', bytes, fullBytes, isError });
});

test.each([
  ['npm test', 'npm test 2>&1 | tail -50', true],
  ['cat src/a.ts src/b.ts', "nl -ba ./src/b.ts | sed -n '90,200p'", true],
  ['cat src/a.ts', 'rg -n "x|y" src/a.ts', true],
  ['cd app && git diff', 'cd app && git status', false],
  ['rg "a|b" src', 'rg "a|c" src', false],
  ['cat src/a.ts', 'cat src/a.ts; cat src/c.ts', false],
  ['cat src/a.ts', 'sed -i s/a/b/ src/a.ts', false],
  ['cd app && cat Makefile', 'cd app && cat LICENSE', false],
  ['cat src/a.ts', `echo ${'$('.repeat(1900)}`, false],
  ['cat src/a.ts', 'node src/a.ts', false],
])('after %s was cut, is this a refetch (case %#)', (first, next, expected) => {
  const inScript = `text(await tools.exec_command({ cmd: ${JSON.stringify(first)} }))`;
  expect(isRefetch(['exec_command'], JSON.stringify({ cmd: next }), subjectsOf(inScript))).toBe(expected);
});

/** The requests of a file that is read in two parts, for each place at which it can be parted. */
function* readings(world, history, read) {
  const path = history.save(world).path(world);
  for (let count = 1; count <= history.records.length; count++) {
    const first = read(path, Buffer.byteLength(toLines(history.records.slice(0, count))));
    const saved = JSON.stringify(first.position);
    expect(saved).not.toContain('secret');
    const turns = [...first.turns, ...read(path, statSync(path).size, JSON.parse(saved)).turns];
    yield [...new Map(turns.flatMap(({ requests }) => requests).map((request) => [request.id, request])).values()];
  }
}

test('a rollout has the same refetches and failures wherever a reading stops', () => {
  const rollout = new Rollout().begin();
  for (const [cmd, bytes, status] of [
    ['cat secret.txt', 60_000, 'completed'],
    ['head secret.txt', 10, 'completed'],
    ['tail secret.txt', 10, 'completed'],
    ['make secret', 10, 'failed'],
    ['tail secret.txt', 10, 'completed'],
  ]) {
    const input = `text((await tools.exec_command({cmd: '${cmd}'})).output)`;
    rollout.add('response_item', { type: 'custom_tool_call', name: 'exec', input }).record(100, 10);
    rollout.event('item_completed', { item: { type: 'CommandExecution', status } });
    rollout.add('response_item', { type: 'custom_tool_call_output', output: script('completed', x(bytes)) });
  }
  for (const requests of readings(createWorld(), rollout, (path, end, from) => readRollout(path, { end, from }))) {
    expect(requests.map(({ isRefetch = false }) => isRefetch)).toEqual([false, true, true, false, false]);
    expect(requests.map(({ toolErrors = 0 }) => toolErrors)).toEqual([0, 0, 0, 0, 1]);
  }
});

test('a transcript has the same cut reads and refetches wherever a reading stops', () => {
  const read = (input) => ['Read', { file_path: '/secret.txt', ...input }];
  const session = new Session().prompt().respond(100, 10, { calls: [read({ offset: 5 })] });
  session.result().respond(200, 10, { calls: [read()] });
  const banner = '[Truncated: PARTIAL view — /secret.txt: showing the first 2000 of 9000 characters (3000 tokens)';
  const attachment = { type: 'read_truncation_notice', banner, toolUseID: session.callIds[0] };
  session.result(x(2000)).add({ attachment, type: 'attachment' });
  session.respond(300, 10, { calls: [read({ allow_large: true })] }).result();
  session.respond(400, 10, { calls: [read({ offset: 5 }), ['Bash', { command: 'make' }]] });
  for (const requests of readings(createWorld(), session, readTranscript)) {
    expect(requests.map(({ isRefetch = false }) => isRefetch)).toEqual([false, false, true, false]);
    expect(requests[2].largeOutputs).toMatchObject([{ tool: 'Read', bytes: 2000, fullBytes: 9000 }]);
  }
});
