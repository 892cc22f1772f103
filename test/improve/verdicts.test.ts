import { geometricMean } from 'simple-statistics';
import { describe, expect, test } from 'vitest';
import { recordDecision } from '../../src/improve/decisions/ledger.ts';
import { buildReport } from '../../src/improve/report.ts';
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS } from '../../src/system/time.ts';
import { ADVICE, reviews, SKILL } from '../support/reviews.ts';
import { createWorld } from '../support/world.ts';

const APPLIED = Date.now() - 2 * DAY_MS;
const EARLIER = APPLIED - DAY_MS;
const LATER = APPLIED + MINUTE_MS;
const LOWERED = { effort: 'medium', factor: 0.5, inputTokens: 10_000 };
/** Few or uneven threads show no less than this to be more than drift. */
const QUARTERED = { effort: 'medium', factor: 0.25, inputTokens: 5000 };
const found = (blockingFindings, rest = {}) => ({
  verdict: blockingFindings ? 'fail' : 'pass',
  blockingFindings,
  ...rest,
});
const guard = ({ comparisons }, name) => comparisons.find(({ measure }) => measure === name);
const price = (input) => ({ input, cachedInput: input / 10, output: 6 * input });
const UNDO = `tandem suggest --undo=${ADVICE}`;

function decide(ts, candidateId, measure, key, from, to, promised?) {
  const changes = [{ kind: 'setting', key, from, to }];
  recordDecision({
    ts: isoTime(ts),
    decision: 'applied',
    candidateId,
    rule: candidateId.split(':')[0],
    measure,
    changes,
    promised,
  });
}

/** A home in which the effort of a skill was lowered two days ago. */
function afterApply(after, before = reviews(50, EARLIER), promised?) {
  const world = createWorld();
  world.configure({ skills: { [SKILL]: { effort: 'medium' } }, prices: { 'usual-model': price(1) } });
  decide(APPLIED, ADVICE, 'outputTokens', `skills.${SKILL}.effort`, null, 'medium', promised);
  world.addRows([...before, ...after]);
  return world;
}

const verdict = async (options?) => (await buildReport(options)).changes.at(-1);

test('a change is measured, improves, and can be undone', async () => {
  const world = afterApply(reviews(20, LATER, LOWERED));
  const asOf = async (time) => (await world.json(['analyze', `--until=${isoTime(time)}`])).changes[0];
  expect(await asOf(LATER + 2.5 * MINUTE_MS)).toMatchObject({ id: ADVICE, state: 'measuring', needs: 7 });

  const [change] = await world.json(['suggest', '--history']);
  expect(change).toMatchObject({
    state: 'improved',
    basis: 'observational',
    confounders: [],
    needs: 80,
    hasQualityEvidence: false,
  });
  const usualCost = geometricMean(reviews(5, 0).map(({ inputTokens, outputTokens }) => inputTokens + 6 * outputTokens));
  const [{ measure, before, after, interval, threads }, output] = change.comparisons;
  expect([measure, before, after, threads]).toEqual([
    'costUsd',
    expect.closeTo(usualCost / 1e6, 6),
    expect.closeTo(usualCost / 2e6, 5),
    { before: 50, after: 20 },
  ]);
  expect(output).toMatchObject({ measure: 'outputTokens', before: 4000, after: 2000 });
  expect(interval).toEqual([expect.closeTo(-0.74, 2), expect.closeTo(-0.09, 2)]);
  expect((await world.ok(['analyze'])).replace(/\s+/g, ' ')).toMatch(
    /improved \(observational\).*\$0.0444 → \$0.0222 \(-50%, 95% interval -74% to -9%; 50 and 20 threads\).*no evidence on the quality/,
  );

  await world.ok(['suggest', `--undo=${ADVICE}`]);
  expect(await verdict()).toMatchObject({ state: 'undone', stateAtUndo: 'improved', needs: 0 });
  expect((await asOf(APPLIED + DAY_MS)).state).toBe('improved');
});

test('a harmful change leads the report with its undo, and its advice remembers', async () => {
  const world = afterApply(reviews(20, LATER, (index) => ({ ...LOWERED, outcome: index % 2 ? 'tool-error' : 'ok' })));
  for (const command of ['analyze', 'suggest']) {
    const [top] = (await world.ok([command])).split('\n\n');
    expect(top).toMatch(/^Undo this.*failures 0% → 50%/s);
    expect(top).toContain(`$ ${UNDO}`);
  }
  await world.ok(['suggest', `--undo=${ADVICE}`]);
  expect(await world.ok(['analyze'])).not.toContain('Undo this');

  world.addRows(reviews(10, Date.now() - HOUR_MS));
  const { candidates } = await buildReport({ days: 1 });
  expect(candidates.find(({ id }) => id === ADVICE).caveat).toMatch(/the verdict was worse/);
});

describe('a saving does not excuse', () => {
  test('retries', async () => {
    afterApply(reviews(20, LATER, (index) => ({ ...LOWERED, fingerprint: `prompt${index >> 1}` })));
    expect(await verdict()).toMatchObject({ state: 'worse', against: ['retries'], command: UNDO });
  });

  test('bad ratings', async () => {
    const after = reviews(20, LATER, LOWERED);
    const world = afterApply(after);
    for (const { threadId } of after.slice(10)) world.addThread({ threadId, rating: 'bad' });
    expect(await verdict()).toMatchObject({ state: 'worse', against: ['badRatings'] });
    expect(await verdict({ skill: 'codex-fix' })).toEqual(await verdict());
  });

  test('failures that come after it was called improved', async () => {
    afterApply(reviews(100, LATER, (index) => ({ ...LOWERED, outcome: index > 60 ? 'timeout' : 'ok' })));
    expect((await verdict({ until: LATER + HOUR_MS })).state).toBe('improved');
    expect(await verdict()).toMatchObject({ state: 'worse', against: ['failures'] });
  });

  test.each([15, 100])('failures in replies to %d threads, with no new thread', async (threads) => {
    const first = reviews(threads, LATER, LOWERED);
    const reply = (index) => ({ ...LOWERED, threadId: first[index].threadId, newThread: false, outcome: 'tool-error' });
    afterApply([...first, ...reviews(threads, LATER + 3 * HOUR_MS, reply)]);
    expect((await verdict({ until: LATER + 2 * HOUR_MS })).state).toBe('improved');
    const { comparisons, ...change } = await verdict();
    expect(change).toMatchObject({ state: 'worse', against: ['failures'], command: UNDO });
    expect(guard({ comparisons }, 'failures')).toMatchObject({ before: 0, after: 0.5 });
  });

  test('a reviewer that stopped finding anything', async () => {
    afterApply(
      reviews(20, LATER, { ...LOWERED, ...found(0) }),
      reviews(50, EARLIER, (index) => found(index % 3)),
    );
    expect(await verdict()).toMatchObject({ state: 'worse', against: ['blockingFindings'], hasQualityEvidence: true });
  });

  test('findings that nobody acts on, as the repository or the user tells', async () => {
    const after = reviews(20, LATER, (index) => ({
      ...LOWERED,
      ...found(2, index < 10 && { followedFindings: 2, actedFindings: 0 }),
    }));
    const world = afterApply(after, reviews(50, EARLIER, found(2, { followedFindings: 2, actedFindings: 2 })));
    for (const { threadId } of after.slice(9)) world.addThread({ threadId, acted: threadId === after[9].threadId });
    const change = await verdict();
    expect(change).toMatchObject({ state: 'worse', against: ['actedFindings'] });
    expect(guard(change, 'actedFindings')).toMatchObject({ before: 1, after: 0.05, threads: { after: 20 } });
  });

  test('edits that are undone', async () => {
    const after = reviews(30, LATER, (index) => ({ ...LOWERED, edits: ['undone', 'undone', 'open'][index % 3] }));
    afterApply(after, reviews(50, EARLIER, { edits: 'kept' }));
    expect(guard(await verdict(), 'undoneEdits')).toMatchObject({ before: 0, after: 1 });
    expect((await verdict()).state).toBe('worse');
  });

  test('errors that took the place of fallbacks', async () => {
    const before = reviews(50, EARLIER);
    const cutOff = before
      .slice(30)
      .map((row) => ({ ...row, ts: row.startedAt, outcome: 'fallback', fingerprint: undefined }));
    afterApply(
      reviews(100, LATER, (index) => ({ ...LOWERED, outcome: index % 5 ? 'ok' : 'tool-error' })),
      [...cutOff, ...before],
    );
    expect(await verdict()).toMatchObject({ state: 'worse', against: ['failures'] });
  });

  test('a few turns that are so costly that the total rises', async () => {
    const isHuge = (index) => index % 25 === 0;
    const world = afterApply(
      reviews(100, LATER, QUARTERED).map((row, index) => (isHuge(index) ? { ...row, inputTokens: 1_000_000 } : row)),
    );
    const change = await verdict();
    expect(change).toMatchObject({ state: 'inconclusive', against: ['costUsd'] });
    expect(change.comparisons[0].interval[1]).toBeLessThan(0);
    expect((await world.ok(['analyze'])).replace(/\s+/g, ' ')).toContain('a few costly ones have raised the mean');
  });

  test('failures that are only doubtful', async () => {
    afterApply(reviews(10, LATER, (index) => ({ ...QUARTERED, outcome: index < 2 ? 'timeout' : 'ok' })));
    expect(await verdict()).toMatchObject({ state: 'measuring', against: ['failures'] });
  });
});

test.each([
  ['a review of the next diff is no retry', { ...found(1), fingerprint: 'the same' }],
  ["the user's cancel is no failure", (index) => index % 2 && { outcome: 'user-cancelled' }],
  ["Claude's findings on Codex's edits are not Codex's findings", found(0, { sandbox: 'workspace-write' })],
])('%s', async (_, fields) => {
  const after = reviews(40, LATER, (index) => ({
    ...LOWERED,
    ...(typeof fields === 'function' ? fields(index) : fields),
  }));
  afterApply(after, reviews(50, EARLIER, found(1)));
  expect(await verdict()).toMatchObject({ state: 'improved', against: [] });
});

test('a large cut in a small part of the cost is no saving', async () => {
  const before = reviews(50, EARLIER, { inputTokens: 1e6 });
  afterApply(reviews(60, LATER, { ...LOWERED, inputTokens: 1e6 }), before, { share: 0.9, costUsd: null });
  const { state, comparisons } = await verdict();
  expect([state, ...comparisons.slice(0, 2).map(({ change }) => Math.round(100 * change))]).toEqual([
    'no-effect',
    -1,
    -50,
  ]);
});

test("a dearer model's fewer tokens are judged by their price", async () => {
  const world = afterApply(reviews(20, LATER, { ...LOWERED, model: 'dear' }));
  world.configure({ skills: { [SKILL]: { effort: 'medium' } }, prices: { 'usual-model': price(1), dear: price(5) } });
  expect(await verdict()).toMatchObject({ state: 'worse', against: ['costUsd'] });
});

test.each([
  [`skills.${SKILL}.model`, 'dear', 'improved'],
  [`skills.${SKILL}.effort`, 'low', 'improved'],
  ['skills.codex-fix.model', 'dear', 'worse'],
])('after "config set %s %s", later failures leave the verdict %s', async (key, value, state) => {
  const world = afterApply(reviews(20, LATER, LOWERED));
  await world.ok(['config', 'set', key, value]);
  world.addRows(reviews(40, Date.now() + MINUTE_MS, { ...LOWERED, outcome: 'tool-error' }));
  const change = await verdict({ until: Date.now() + HOUR_MS });
  expect(change).toMatchObject({ state, needs: 0 });
  expect(/changed.* on .*measuring is over/.test(change.note)).toBe(state === 'improved');
});

// With no change, the interval reaches down to about -43%.
test.each([
  ['no-effect', 1, 0.9],
  ['inconclusive', 1, 0.8],
  ['inconclusive', 0.93, undefined],
  // Work drifts this far by itself, however many threads show it.
  ['inconclusive', 0.65, undefined],
  ['inconclusive', 1.55, undefined],
  ['worse', 2, undefined],
])('the verdict is %s when tokens change by a factor of %d, and the promise is %s', async (state, factor, share) => {
  const after = reviews(100, LATER, { effort: 'medium', factor, inputTokens: 20_000 * factor });
  afterApply(after, undefined, share && { share, costUsd: null });
  expect(await verdict()).toMatchObject({ state, needs: 0 });
});

test('turns that lack the measure do not show that it stayed the same', async () => {
  afterApply(reviews(100, LATER, { effort: 'medium', outputTokens: undefined, reasoningTokens: undefined }));
  expect(await verdict({ until: LATER + 59.5 * MINUTE_MS })).toMatchObject({ state: 'measuring', needs: 40 });
  expect(await verdict()).toMatchObject({ state: 'done', note: expect.stringContaining('recorded their tokens') });
});

test('only threads that the fix could reach count, and each counts once', async () => {
  const before = reviews(50, EARLIER);
  const unreached = [
    { skill: 'codex-fix' },
    { origin: 'shell' },
    { origin: 'direct' },
    { effort: 'high' },
    { newThread: false },
    { threadId: before[0].threadId },
    { trial: 'another', arm: 'new' },
  ];
  const oneThread = reviews(30, LATER, (index) => ({ ...LOWERED, threadId: 'long', newThread: index === 0 }));
  afterApply([...oneThread, ...unreached.flatMap((fields) => reviews(10, LATER, { ...LOWERED, ...fields }))], before);
  expect(await verdict()).toMatchObject({ state: 'measuring', needs: 9 });
});

test('threads that have grown are named as a confounder', async () => {
  afterApply(
    reviews(36, LATER, (index) => ({ ...LOWERED, threadId: `t${Math.floor(index / 3)}`, newThread: index % 3 === 0 })),
  );
  expect((await verdict()).confounders).toEqual(['threads went from 1.0 to 3.0 turns on average']);
});

test('a new model, a second change and foreign threads are named as confounders', async () => {
  const before = reviews(50, EARLIER, { origin: 'mcp' });
  afterApply(reviews(20, LATER, { ...LOWERED, model: 'next-model' }), before);
  decide(LATER + 5 * MINUTE_MS, `timeout-tuning:${SKILL}`, 'timeouts', `skills.${SKILL}.timeoutMs`, null, HOUR_MS);
  decide(LATER + 6 * MINUTE_MS, 'timeout-tuning:codex-fix', 'timeouts', 'skills.codex-fix.timeoutMs', null, HOUR_MS);
  expect((await verdict()).confounders).toEqual([
    'the model changed from usual-model to next-model',
    expect.stringContaining(`timeout-tuning:${SKILL} was applied on`),
    'Tandem did not run all of the threads before the change',
  ]);
});

test('a timeout reaches replies to older threads, and a global one spares a skill with its own', async () => {
  const world = createWorld();
  world.configure({ timeoutMs: HOUR_MS, skills: { 'codex-fix': { timeoutMs: MINUTE_MS } } });
  decide(APPLIED, 'timeout-tuning', 'timeouts', 'timeoutMs', null, HOUR_MS);
  const before = reviews(20, EARLIER, { outcome: 'timeout' });
  world.addRows([
    ...before,
    ...reviews(10, LATER, (index) => ({ threadId: before[index].threadId, newThread: false })),
    ...reviews(10, LATER, { skill: 'codex-fix', outcome: 'timeout' }),
  ]);
  const { state, comparisons } = await verdict();
  expect(state).toBe('improved');
  expect(comparisons[0]).toMatchObject({
    measure: 'timeouts',
    before: 1,
    after: 0,
    threads: { before: 20, after: 10 },
  });
});

test.each([
  [5, 'inconclusive'],
  [12, 'improved'],
])('the end of a stretch with %d timeouts in 50 threads is %s', async (timeouts, state) => {
  const world = createWorld();
  world.configure({ timeoutMs: HOUR_MS });
  decide(APPLIED, 'timeout-tuning', 'timeouts', 'timeoutMs', null, HOUR_MS);
  const timingOut = (count) => (index) => ({ outcome: index < count ? 'timeout' : 'ok' });
  world.addRows([...reviews(50, EARLIER, timingOut(timeouts)), ...reviews(100, LATER, timingOut(1))]);
  expect((await verdict()).state).toBe(state);
});

test("a comparison's turns are on neither side of a global change", async () => {
  const world = createWorld();
  world.configure({ timeoutMs: HOUR_MS });
  decide(APPLIED, 'timeout-tuning', 'timeouts', 'timeoutMs', null, HOUR_MS);
  for (const skill of [SKILL, 'tandem-compare'])
    world.addRows([...reviews(10, EARLIER, { skill }), ...reviews(12, LATER, { skill })]);
  expect((await verdict()).comparisons[0].threads).toEqual({ before: 10, after: 12 });
});

test('a cap on threads is judged on the turns past it, with a thread and its renewals as one', async () => {
  const world = createWorld();
  world.configure({ freshThreadAfterTurns: 3 });
  decide(APPLIED, 'long-thread', 'inputTokens', 'freshThreadAfterTurns', null, 3);
  const turnsOf = (work, from, cap) =>
    reviews(9, from + work * HOUR_MS, (turn) => ({
      threadId: `${cap}-${work}-${Math.floor(turn / cap)}`,
      inputTokens: 10_000 * (1 + (turn % cap)),
    }));
  for (let work = 0; work < 10; work++) {
    world.addRows([...turnsOf(work, EARLIER, 9), ...turnsOf(work, LATER, 3)]);
    for (const part of [0, 1]) world.addThread({ threadId: `3-${work}-${part}`, continuedAs: `3-${work}-${part + 1}` });
  }
  world.addThread({ threadId: '3-0-2', rating: 'bad' });
  world.addRows([...reviews(50, EARLIER), ...reviews(50, LATER)]);
  const { state, comparisons } = await verdict();
  expect(state).toBe('improved');
  expect(comparisons[1]).toMatchObject({ measure: 'inputTokens', before: 62_652, threads: { before: 10, after: 10 } });
  expect(comparisons.at(-1)).toMatchObject({ measure: 'badRatings', after: 0.1 });
});

test('the threads before a change count even when they are long before the window', async () => {
  afterApply(reviews(10, LATER, QUARTERED), reviews(50, APPLIED - 80 * DAY_MS));
  expect((await verdict({ days: 1 })).state).toBe('improved');
});

test('a setting that the user changed by hand is not offered for undo', async () => {
  const world = afterApply(reviews(20, LATER, { effort: 'medium', factor: 3 }));
  world.configure({ skills: { [SKILL]: { effort: 'low' } } });
  expect(await verdict()).toMatchObject({ state: 'worse', command: undefined });
  world.configure({});
  expect((await verdict()).state).toBe('undone');
});

test('a fix with nothing to measure, or nothing to compare with, is done', async () => {
  afterApply(reviews(20, LATER, LOWERED), reviews(2, EARLIER));
  const changes = [{ kind: 'thread', threadId: 'lost', field: 'fallbackStrategy', from: 'ask', to: 'new' }];
  recordDecision({ ts: isoTime(), decision: 'applied', candidateId: 'resume-fallback', measure: 'failures', changes });
  decide(Date.now(), 'edited', 'tokens', 'no.such.setting', 1, 2);
  expect((await buildReport()).changes.map(({ state }) => state)).toEqual(['done', 'done', 'done']);
});

test('threads that are too old to compare with are not said to be missing from the log', async () => {
  afterApply(reviews(20, LATER, LOWERED), reviews(50, APPLIED - 100 * DAY_MS));
  expect(await verdict()).toMatchObject({
    state: 'done',
    note: 'The 90 days before the change have fewer than 5 threads to compare with.',
  });
});
