import { describe, expect, test } from 'vitest';
import { Recorded } from '../../src/import/recorded.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { recordedRequest } from '../support/requests.ts';
import { createWorld } from '../support/world.ts';

const MIDNIGHT = Date.parse('2026-05-21');
const MINUTE = 60_000;
const request = (fields) => recordedRequest({ inputTokens: 100, ...fields });

/** One import, after earlier ones recorded `stored`. */
function importing(stored, sightings = [], { kind = 'partial', mayLeave = () => true, contexts = ['t'] } = {}) {
  createWorld();
  appendRequests(stored.map(request));
  const recorded = new Recorded();
  for (const { agent, threadId, turnId, ...seen } of sightings.map(request))
    recorded.add(seen, { agent, threadId, turnId }, { kind, mayLeave });
  recorded.reconcile(new Set(contexts));
  return recorded;
}

const entriesOf = (fields) => (fields ? [request(fields)] : []);

describe('a request that two files date on either side of midnight', () => {
  test.each([
    ['before', MIDNIGHT - 1, MIDNIGHT + 10 * MINUTE - 1],
    ['after', MIDNIGHT, MIDNIGHT - 10 * MINUTE],
  ])('counts once, in the day of its first sighting, %s midnight', (_, first, second) => {
    const [one, fuller] = [{ time: first }, { time: second, inputTokens: 150 }];
    const counted = [{ time: first, usage: { inputTokens: 150 } }];
    expect(importing([], [one, fuller])).toMatchObject({ added: 1, news: counted });
    expect(importing([one], [fuller])).toMatchObject({ added: 0, news: counted });
    expect(importing([one], [{ time: second }])).toMatchObject({ added: 0, news: [] });
  });

  test('is another request if it is more than ten minutes from that day', () => {
    expect(importing([{ time: MIDNIGHT - 1 }], [{ time: MIDNIGHT + 10 * MINUTE }]).added).toBe(1);
    expect(importing([{ time: MIDNIGHT }], [{ time: MIDNIGHT - 10 * MINUTE - 1 }]).added).toBe(1);
  });

  test('is withdrawn in the day that has it', () => {
    const recorded = importing([{ time: MIDNIGHT - 1 }]);
    recorded.withdraw({ id: 'a', time: MIDNIGHT });
    expect(recorded.news).toMatchObject([{ time: MIDNIGHT - 1, usage: recordedRequest().usage }]);
  });
});

const READ = { tools: ['Read'] };
const NAMED = { role: 'compaction', subagent: 'x' };
const FINISHED = { outputTokens: 9, serviceTier: 'fast', contextTokens: 50, webSearches: 1 };

test.each([
  ['the first stands', { effort: 'low' }, { effort: 'high', serviceTier: 'fast', turnId: 'v' }, { effort: 'low' }],
  ['the larger usage counts, with its tier', READ, { ...FINISHED, turnId: 'v' }, { ...READ, ...FINISHED }],
  ['more calls count, in the first turn', FINISHED, { ...READ, turnId: 'v' }, { ...READ, ...FINISHED }],
  ['the first time stays', { time: MIDNIGHT - 1 }, { ...READ, time: MIDNIGHT }, { ...READ, time: MIDNIGHT - 1 }],
  ['a proved compaction counts', {}, { role: 'compaction' }, { role: 'compaction' }],
  [
    'one proved twice is as first',
    { role: 'compaction' },
    { role: 'compaction', effort: 'low' },
    { role: 'compaction' },
  ],
  ["a subagent's name counts", {}, { subagent: 'x' }, { subagent: 'x' }],
  ['more calls count beside what both have', NAMED, { ...NAMED, ...READ }, { ...NAMED, ...READ }],
  ['the first name stands', { subagent: 'x' }, { subagent: 'y' }, { subagent: 'x' }],
  ['the first stands if each has what the other lacks', READ, { subagent: 'x' }, READ],
  ['a copy in another context adds no calls', {}, { ...READ, contextId: 'c' }, {}],
  ['nor does one at another place', {}, { ...READ, seq: 2 }, {}],
])('of two sightings in one import, %s', (_, first, second, counted) => {
  const { added, news } = importing([], [first, second]);
  expect([added, news]).toEqual([1, entriesOf(counted)]);
});

const [COMPLETE, REPEATED] = [{ kind: 'complete' }, { kind: 'second-hand' }];
const [MORE, LESS, MOVED] = [{ inputTokens: 150 }, { inputTokens: 50 }, { turnId: 'v' }];
const CODEX = { agent: 'codex' };
const ESTIMATE = { ...MORE, isEstimate: true };

test.each([
  ['adds nothing if it is the same', {}, {}, {}, undefined],
  ['corrects its time within the day', { time: MIDNIGHT }, { time: MIDNIGHT + 1 }, {}, { time: MIDNIGHT + 1 }],
  ['raises its tokens', {}, MORE, {}, MORE],
  ['does not lower them from a file that may be cut short', {}, LESS, {}, undefined],
  ['lowers them from a complete one', {}, LESS, COMPLETE, LESS],
  ['does not withdraw it by having no tokens', {}, { inputTokens: 0 }, COMPLETE, undefined],
  ['brings back one that was withdrawn', { inputTokens: 0 }, MOVED, { mayLeave: () => false }, MOVED],
  ['moves it to another turn', {}, MOVED, {}, MOVED],
  ['leaves it in a turn that it may not leave', {}, MOVED, { mayLeave: (turnId) => turnId !== 'u' }, undefined],
  ['leaves it in its turn if the file only repeats it', {}, MOVED, REPEATED, undefined],
  [
    'moves it from a context that was read again',
    { contextId: 'c', ...READ },
    MOVED,
    { ...REPEATED, contexts: ['c'] },
    MOVED,
  ],
  [
    'gives only its tokens to one whose file is gone',
    { contextId: 'c' },
    { ...MOVED, ...MORE },
    {},
    { contextId: 'c', ...MORE },
  ],
  ['needs no reading from the start in its own context', {}, MOVED, { contexts: [] }, MOVED],
  ['keeps counted tokens over an estimate', {}, { ...ESTIMATE, ...READ }, COMPLETE, READ],
  ['revises an estimate', { isEstimate: true }, ESTIMATE, {}, ESTIMATE],
  ['keeps the calls that it lacks', READ, MORE, {}, { ...READ, ...MORE }],
  ["drops calls of Codex's that never were", { ...CODEX, ...READ }, CODEX, {}, CODEX],
  ['keeps its place against a repeat that begins later', { seq: 2 }, {}, REPEATED, undefined],
  ['keeps the outputs that a repeat lacks', { toolOutputBytes: 9 }, {}, REPEATED, undefined],
  ['takes what a repeat with the same past adds', {}, READ, REPEATED, READ],
  ['takes its place from its own file', { seq: 2 }, {}, {}, {}],
])('a sighting of a recorded request %s', (_, stored, seen, standing, appended) => {
  const { added, news } = importing([stored], [seen], standing);
  const asStored = ({ time, turnId, source, usage, tools, seq, toolOutputBytes, isEstimate }) => ({
    time,
    turnId,
    source,
    usage,
    tools,
    seq,
    toolOutputBytes,
    isEstimate,
  });
  expect([added, news.map(asStored)]).toEqual([0, entriesOf(appended).map(asStored)]);
});

test('a copy is withdrawn once, unless this import saw it as a request', () => {
  const recorded = importing([{ id: 'copy' }, { id: 'real' }, { id: 'gone', inputTokens: 0 }], [{ id: 'real' }]);
  const references = ['copy', 'real', 'gone', 'unknown'].map((id) => request({ id }));
  for (const reference of references) recorded.withdraw(reference);
  expect(recorded.news).toMatchObject([{ id: 'copy', usage: recordedRequest().usage }]);
  expect(references.map((reference) => recorded.find(reference)?.id)).toEqual([
    undefined,
    'real',
    undefined,
    undefined,
  ]);
});

test('better evidence adds, lowers or withdraws a request, whatever was known', () => {
  const recorded = importing([{ id: 'lowered' }, { id: 'withdrawn' }]);
  const restated = Object.entries({ lowered: 50, withdrawn: 0, added: 70, neverWas: 0 });
  const requests = restated.map(([id, inputTokens]) => request({ id, inputTokens }));
  for (const one of requests) recorded.restate(one);
  expect([recorded.added, recorded.news]).toEqual([1, requests.slice(0, 3)]);
});

test('a turn is revised if its stored tokens change, and has lost if any request shrank or left', () => {
  const changes = [
    ['same', READ],
    ['grown', MORE],
    ['grown', MORE],
    ['left', MOVED],
    ['mixed', LESS],
    ['mixed', MORE],
  ];
  const stored = changes.map(([turnId], place) => ({ id: `${place}`, turnId }));
  const seen = changes.map(([, change], place) => ({ ...stored[place], ...change }));
  const { revisedTurns } = importing(stored, [...seen, { id: 'new' }], COMPLETE);
  expect(Object.fromEntries(revisedTurns)).toEqual({ grown: false, left: true, mixed: true });
});

describe('a span that ends at midnight', () => {
  const spans = [{ from: MIDNIGHT - MINUTE, to: MIDNIGHT }];
  const DAY = 1440 * MINUTE;
  const at = (id, ms, more) => ({ id, time: MIDNIGHT + ms, ...more });

  test('has the requests of both days, once', () => {
    const recorded = importing([at('early', -DAY - 1), at('first', -DAY), at('last', DAY - 1), at('late', DAY)]);
    expect(recorded.around([...spans, ...spans]).map(({ id }) => id)).toEqual(['first', 'last']);
  });

  test("sums each turn over both days, under the turn's new owner, without what was withdrawn", () => {
    const recorded = importing([
      at('before', -1),
      at('after', 0, MORE),
      at('joined', 0, { turnId: 'old' }),
      at('adopted', 0, { turnId: 'child' }),
      at('withdrawn', 0, { turnId: 'old', inputTokens: 0 }),
      at('late', DAY),
    ]);
    const owners = { old: { threadId: 't', turnId: 'u' }, child: { threadId: 'parent', turnId: 'child' } };
    const sums = recorded.tokensByTurn(spans, new Map(Object.entries(owners)));
    expect(Object.fromEntries(sums)).toMatchObject({ u: { inputTokens: 350 }, child: { inputTokens: 100 } });
    expect(recorded.news).toMatchObject([
      { id: 'joined', ...owners.old },
      { id: 'adopted', ...owners.child },
    ]);
  });
});
