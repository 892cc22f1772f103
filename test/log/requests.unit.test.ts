import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { REQUEST_COLUMNS } from '../../src/analyze/tables/request-rows.ts';
import { appendBills, readBills } from '../../src/log/bills.ts';
import { appendRequests, readRequests, requestLines, requestsInLine } from '../../src/log/request-lines.ts';
import { requestFileOf } from '../../src/log/store.ts';
import { tandemPath } from '../../src/system/home.ts';
import { recordedRequest } from '../support/requests.ts';
import { createWorld } from '../support/world.ts';

const time = Date.parse('2026-05-20T10:00:00Z');
const usage = {
  inputTokens: 900,
  cachedInputTokens: 500,
  cacheWriteTokens: 300,
  cacheWrite1hTokens: 100,
  outputTokens: 40,
  reasoningTokens: 0,
};

test('a request keeps all that its cost depends on', () => {
  createWorld();
  const source = { contextId: 'c', role: 'side', region: 'us', branch: 'fix/total' };
  const plain = { id: 'a', time, agent: 'claude', threadId: 't', turnId: 'u', source, usage, seq: 1 };
  const full = { ...plain, id: 'b', seq: 2, idleMs: 0, contextTokens: 450, webSearches: 2, isEstimate: true };
  appendRequests([plain, full].map((request) => ({ ...request, tools: [], toolOutputBytes: 0, largeOutputs: [] })));
  expect([...readRequests('2026-05-20').values()]).toMatchObject([
    { ...plain, contextTokens: undefined, webSearches: undefined, isEstimate: undefined },
    full,
  ]);
});

test('a request keeps which outputs were cut, and which calls failed', () => {
  createWorld();
  const largeOutputs = [
    { tool: 'Read', bytes: 5000 },
    { tool: 'Bash', bytes: 2200, fullBytes: 90_000 },
    { tool: 'Bash', bytes: 8000, isError: true },
  ];
  const source = { contextId: 't', role: 'main' };
  const request = { id: 'a', time, agent: 'claude', threadId: 't', turnId: 'u', source, usage, seq: 1, tools: [] };
  const outputs = { toolOutputBytes: 15_300, largeOutputs, toolErrors: 2, isRefetch: true };
  appendRequests([{ ...request, ...outputs }]);
  expect(readRequests('2026-05-20').get('a')).toMatchObject(outputs);
});

test('a later bill replaces the one with its id, and a torn line is skipped', () => {
  createWorld();
  expect(readBills()).toEqual([]);
  const bill = { id: 'a', time, agent: 'claude', model: 'claude-new', usage, webSearches: 0, costUsd: 1 };
  appendBills([bill, { ...bill, id: 'b' }]);
  appendFileSync(tandemPath('requests', 'bills.jsonl'), '{"id":"c","ti');
  appendBills([{ ...bill, costUsd: 2 }]);
  expect(readBills()).toEqual([
    { ...bill, costUsd: 2 },
    { ...bill, id: 'b' },
  ]);
});

const SHARED = {
  ...{ contextId: 'c', role: 'subagent', subagent: 'Explore', model: 'm', effort: 'low', serviceTier: 'fast' },
  ...{ region: 'us', contextWindow: 9000, branch: 'b' },
};
const START = [
  { kind: 'skill', name: 'pdf', bytes: 70 },
  { kind: 'cutSkill', name: 'long', bytes: 60 },
  { kind: 'server', name: 'docs', bytes: 80 },
  { kind: 'server', name: '', bytes: 90 },
];
const OUTPUTS = [
  { tool: 'Bash', bytes: 2200, fullBytes: 90_000 },
  { tool: 'Read', bytes: 8000, isError: true },
];

/** A run that has every field, and below it the line that docs/log.md describes. */
const RUN = [
  { id: 'a', seq: 5, idleMs: 7, ...usage, start: START, startsContext: true, tools: ['Read', 'Bash', 'Read'] },
  {
    ...{ id: 'b', seq: 6, time: time + 20, idleMs: 20, outputTokens: 8, reasoningTokens: 3, contextTokens: 450 },
    ...{ webSearches: 2, isEstimate: true, polled: 'command', waitMs: 30, toolOutputBytes: 10_300, toolErrors: 1 },
    largeOutputs: OUTPUTS,
  },
  {
    id: 'c',
    seq: 7,
    time: time + 50,
    idleMs: 30,
    inputTokens: 1,
    afterCompaction: true,
    polled: 'subagent',
    isRefetch: true,
  },
].map((fields) => recordedRequest({ startsContext: false, afterCompaction: false, waitMs: 0, ...SHARED, ...fields }));
const NAMES = { ts: '2026-05-20T10:00:00.000Z', agent: 'claude', threadId: 't', turnId: 'u' };
const LINE = {
  ...{ ...NAMES, ...SHARED, seq: 5, idleMs: 7, ids: ['a', 'b', 'c'], at: [0, 20, 50] },
  start: { skill: { pdf: 70 }, cutSkill: { long: 60 }, server: { docs: 80, '': 90 } },
  ...{ uncached: [100, 0, 1], cached: [500, 0, 0], written: [200, 0, 0], written1h: [100, 0, 0] },
  ...{ output: [40, 8, 0], reasoning: [0, 3, 0], context: [0, 450, 0], searches: [0, 2, 0] },
  ...{ flags: [1, 4 + 16, 2 + 8 + 32], waitMs: [0, 30, 0], outputBytes: [0, 10_300, 0], errors: [0, 1, 0] },
  ...{ names: ['Read', 'Bash'], tools: [[0, 1, 0], [], []], large: [[], [1, 2200, 0, 8000], []] },
  ...{ full: [[], [90_000, 0], []], failed: [[], [0, 1], []] },
};
const linesOf = (requests) => [...requestLines(requests).values()].flat().map((line) => JSON.parse(line));

test('a run is stored as one line, and read back whole', () => {
  expect(linesOf(RUN)).toEqual([LINE]);
  expect(requestsInLine(JSON.stringify(LINE))).toEqual(RUN);
});

test('a line leaves out what is usual or nothing', () => {
  const bare = recordedRequest({ largeOutputs: [{ tool: 'Read', bytes: 5000 }] });
  const line = { ...NAMES, seq: 1, ids: ['a'] };
  expect(linesOf([recordedRequest(), bare])).toEqual([line, { ...line, names: ['Read'], large: [[0, 5000]] }]);
  expect(requestsInLine(JSON.stringify(line))).toEqual([
    recordedRequest({ startsContext: false, afterCompaction: false, waitMs: 0 }),
  ]);
});

test('a start of release 0.2.0 has names without sizes, and a kind from a later release is skipped', () => {
  const startIn = (fields) => requestsInLine(JSON.stringify({ ...NAMES, seq: 1, ids: ['a'], ...fields }))[0].start;
  expect(startIn({ skills: ['pdf'], mcpServers: ['docs'] })).toEqual([
    { kind: 'skill', name: 'pdf', bytes: 0 },
    { kind: 'server', name: 'docs', bytes: 0 },
  ]);
  expect(startIn({ start: { unheardOf: { x: 1 } } })).toBeUndefined();
});

const LAST_MS = Date.parse('2026-05-20T23:59:59.999Z');

test.each([
  ['goes on in the next request', {}, 1],
  ['ends at a gap', { seq: 3 }, 2],
  ['ends where the pause is not the time between', { idleMs: 1 }, 2],
  ['ends at midnight', { time: LAST_MS + 1, idleMs: 1 }, 2],
  ['ends with its turn', { turnId: 'v' }, 2],
  ['ends with its model', { model: 'm' }, 2],
  ['ends before a start', { start: START }, 2],
])('a run %s', (_, next, lines) => {
  const requests = [{}, { contextId: 'beside' }, { seq: 2, idleMs: 0, ...next }];
  expect(linesOf(requests.map((fields) => recordedRequest({ time: LAST_MS, ...fields })))).toHaveLength(lines + 1);
});

test('a run has at most 250 requests', () => {
  const requests = Array.from({ length: 251 }, (_, seq) => recordedRequest({ seq, idleMs: 0 }));
  expect(linesOf(requests).map(({ ids }) => ids.length)).toEqual([250, 1]);
});

test('DuckDB reads every field of a line', async () => {
  createWorld();
  appendRequests(RUN);
  const { rows } = await queryTables('from requests');
  const expected = RUN.map(({ id, time, source, usage, start, ...fields }) => ({
    ...{ requestId: id, ts: new Date(time), ...source, ...usage, startParts: start ?? null },
    ...{ contextTokens: usage.inputTokens, webSearches: 0, toolErrors: 0, polled: null },
    ...{ isEstimate: false, isRefetch: false, ...fields, waitMs: fields.waitMs || null },
    largeOutputs: fields.largeOutputs.map((output) => ({ fullBytes: output.bytes, isError: false, ...output })),
  }));
  expect(rows).toMatchObject(expected);
  expect(rows[0]).toMatchObject({ loadedSkills: ['pdf', 'long'], loadedMcpServers: ['docs'] });
});

test('the columns have the types that an export is read with', async () => {
  createWorld();
  appendRequests(RUN);
  const { rows } = await queryTables('describe requests');
  const types = rows.map((row) => [row.column_name, row.column_type.replaceAll('"', '')]);
  expect(Object.fromEntries(types)).toMatchObject(REQUEST_COLUMNS);
});

test("the last entry for an id in a day's file counts, and one with no tokens withdraws it", async () => {
  createWorld();
  const entry = (id, inputTokens, more) => recordedRequest({ id, inputTokens, time: LAST_MS, idleMs: 0, ...more });
  appendRequests([entry('revised', 1), entry('kept', 2, { seq: 2 }), entry('withdrawn', 3, { seq: 3 })]);
  appendRequests([entry('revised', 9), entry('back', 0), entry('withdrawn', 0)]);
  appendFileSync(requestFileOf('2026-05-20'), `{"ids":["kept"],"ts":"${NAMES.ts}"}\n{"ids":["kept"`);
  // Ids are short, and so are unique only within a day.
  appendRequests([entry('revised', 4), entry('back', 5), entry('kept', 6, { time: LAST_MS + 1 })]);

  const tokensOn = (day) => Object.fromEntries([...readRequests(day)].map(([id, one]) => [id, one.usage.inputTokens]));
  expect(['2026-05-20', '2026-05-21', '2026-05-22'].map(tokensOn)).toEqual([
    { kept: 2, revised: 4, back: 5, withdrawn: 0 },
    { kept: 6 },
    {},
  ]);
  const { rows } = await queryTables('select requestId, inputTokens, contextId, role from requests order by 2');
  expect(rows.map((row) => Object.values(row).join(' '))).toEqual(
    ['kept 2', 'revised 4', 'back 5', 'kept 6'].map((counted) => `${counted} t main`),
  );
});
