// The records have the shapes that Codex 0.177.4 writes. test/e2e/hold-hook.test.ts runs the real one.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { emptyPollsAtEnd } from '../../src/agents/codex/rollout/tools.ts';
import { holdMs, LONGEST_HOLD_MS } from '../../src/config/poll-waits.ts';
import { put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const item = (payload) => ({ type: 'response_item', payload });
const event = (payload) => ({ type: 'event_msg', payload });
const call = (name, args, id = 'a') =>
  item({ type: 'function_call', call_id: id, name, arguments: JSON.stringify(args) });
const script = (input) => item({ type: 'custom_tool_call', call_id: 'a', name: 'exec', input });
const reply = (output, id = 'a') => item({ type: 'function_call_output', call_id: id, output });
const running = (printed) =>
  `Chunk ID: 1f\nWall time: 5.0013 seconds\nProcess running with session ID 7\nOriginal token count: ${printed.length}\nOutput:\n${printed}`;
const completed = (seconds, text) =>
  [`Script completed\nWall time ${seconds} seconds\nOutput:\n`, text].map((text) => ({ text }));
const POLL = call('write_stdin', { session_id: 7, chars: '' });
const EMPTY = [POLL, reply(running('')), event({ type: 'token_count' })];
const IN_SCRIPT = 'text(await tools.write_stdin({ session_id: 7 }));';
const RESULT = '{"chunk_id":"1f","wall_time_seconds":5.1,"session_id":7,"original_token_count":0,"output":""}';

test.each([
  [
    'polls in a row, with thoughts between',
    2,
    [item({ type: 'reasoning' }), item({ type: 'message', role: 'assistant' }), ...EMPTY],
  ],
  [
    'two polls in one request',
    2,
    [POLL, call('write_stdin', { session_id: 8 }, 'b'), reply(running('')), reply(running(''), 'b')],
  ],
  ['a poll from a script', 2, [script(IN_SCRIPT), reply(completed(5.1, RESULT))]],
  ['an empty poll after one with output', 1, [POLL, reply(running('.')), ...EMPTY]],
  ['a poll with output', 0, [POLL, reply(running('Go on? '))]],
  ['a poll that types', 0, [call('write_stdin', { session_id: 7, chars: 'y' }), reply(running(''))]],
  ['the start of a silent command', 0, [call('exec_command', { cmd: 'make' }), reply(running(''))]],
  ['a poll beside other work', 0, [call('exec_command', {}, 'b'), POLL, reply(running(''), 'b'), reply(running(''))]],
  ['a script that does more', 0, [script(`${IN_SCRIPT} tools.apply_patch("")`), reply(completed(5.1, RESULT))]],
  ['a script that finds its command over', 0, [script(IN_SCRIPT), reply(completed(0, ''))]],
  ['a reply with an image', 0, [script(IN_SCRIPT), reply([...completed(5.1, ''), { type: 'input_image' }])]],
  ['a wait for a subagent', 0, [call('wait_agent', {}), reply('')]],
  ['a message from the user', 0, [item({ type: 'message', role: 'user' })]],
  ['the end of a command', 0, [event({ type: 'item_completed', item: { type: 'CommandExecution' } })]],
  ['a compaction', 0, [{ type: 'compacted' }]],
  ['a new turn', 0, [event({ type: 'task_started' })]],
  ['a poll after an interrupted call', 1, [call('exec_command', {}, 'b'), event({ type: 'task_started' }), ...EMPTY]],
])('after an empty poll, %s leaves a count of %i', (_, count, records) => {
  expect(emptyPollsAtEnd([...EMPTY, ...records])).toBe(count);
});

test('the pause grows, and is bounded', () => {
  expect([1, 2, 3, 5000].map(holdMs)).toEqual([5000, 10_000, 20_000, LONGEST_HOLD_MS]);
});

const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
/** The timeout is shorter than the pause, so a run that is not released fails. */
function runHook(world, fields) {
  const rollout = put(join(world.root, 'rollout.jsonl'), lines(Array(5).fill(EMPTY).flat()));
  const payload = JSON.stringify({ kind: 'sampling', attempt_number: 1, transcript_path: rollout, ...fields });
  return world.run(process.execPath, [repoPath('dist', 'hook.cjs'), 'hold', payload], { timeout: 25_000 });
}
const QUIET = { exitCode: 0, stdout: '', stderr: '' };

test.each([{ kind: 'compaction' }, { attempt_number: 2 }, { transcript_path: null }, { transcript_path: '/missing' }])(
  'a request with %j goes ahead, and nothing is printed',
  async (fields) => expect(await runHook(createWorld(), fields)).toMatchObject(QUIET),
);

test("a message that is sent in Codex's terminal ends the hold", async () => {
  const world = createWorld();
  const hook = runHook(world, {});
  const isOver = (ms) => Promise.race([hook.then(() => true), sleep(ms, false)]);
  expect(await isOver(1000)).toBe(false);
  while (!(await isOver(200))) put(world.codexPath('history.jsonl'), '{}\n', { flag: 'a' });
  expect(await hook).toMatchObject(QUIET);
});
