import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { removeSuperseded } from '../../src/import/superseded.ts';
import { appendRequests, requestsInLine } from '../../src/log/request-lines.ts';
import { logFileOf, requestFileOf } from '../../src/log/store.ts';
import { recordedRequest } from '../support/requests.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const request = (id, seq, fields) => recordedRequest({ id, seq, idleMs: 0, inputTokens: 100, ...fields });

test("a replaced request's entry leaves the disk, a withdrawn one's names do, and all else stays", () => {
  const world = createWorld();
  const file = requestFileOf('2026-05-20');
  const cache = put(world.tandemPath('cache', 'month'), 'secret');
  appendRequests([request('a', 1, { tools: ['secret'] }), request('b', 2, { tools: ['lïst'] })]);
  appendFileSync(file, Buffer.from('{"torn\xff', 'latin1'));
  appendRequests([
    request('a', 1, { inputTokens: 150 }),
    request('c', 4, { inputTokens: 0, tools: ['secret'], largeOutputs: [{ tool: 'secret', bytes: 5000 }] }),
    request('d', 6, { inputTokens: 0, largeOutputs: [{ tool: 'secret', bytes: 5000 }] }),
    request('e', 8, { inputTokens: 0 }),
  ]);
  removeSuperseded();

  const entries = readFileSync(file, 'utf8').split('\n').flatMap(requestsInLine);
  expect(
    entries.map(({ id, usage, tools, largeOutputs }) => [id, usage.inputTokens, ...tools, ...largeOutputs]),
  ).toEqual([
    ['b', 100, 'lïst'],
    ['a', 150],
    ['c', 0],
    ['d', 0],
    ['e', 0],
  ]);
  expect([readFileSync(file, 'latin1').includes('\n{"torn\xff\n'), existsSync(cache)]).toEqual([true, false]);

  const { ino } = statSync(file);
  removeSuperseded();
  expect(statSync(file).ino).toBe(ino);
});

test('a skill that a later row of the history corrects is blanked, and no other byte of the log changes', () => {
  createWorld();
  const row = (turnId, skill, observer = 'history') => `${JSON.stringify({ observer, cwd: '/é', turnId, skill })}\n`;
  const first = row('same', 'kept') + row('changed', 'wrong') + row('dropped', 'wrong') + row('changed', 'own', 'hook');
  const second = row('same', 'kept') + row('changed', 'right') + row('dropped') + row('same', 'other', 'hook');
  const files = [put(logFileOf('2026-05-20'), first), put(logFileOf('2026-05-21'), second)];
  removeSuperseded();
  const blanked = first.replaceAll(',"skill":"wrong"', ' '.repeat(16));
  expect(files.map((file) => readFileSync(file, 'utf8'))).toEqual([blanked, second]);
});
