import { expect, test } from 'vitest';
import { chooseConfirmed } from '../../src/improve/decisions/confirmed.ts';
import { comparisonStore } from '../../src/improve/paired/record.ts';
import { buildReport } from '../../src/improve/report.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import { applyCandidate } from '../support/decisions.ts';
import { sessions } from '../support/requests.ts';
import { ADVICE, reviews } from '../support/reviews.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const until = Date.parse('2026-05-20T00:00:00Z');
const at = (times) => ({ input: 2 * times, cachedInput: 0.2 * times, output: 12 * times });
const PRICES = { old: at(8), large: at(4), near: at(3.5), middle: at(2), small: at(1) };

/** Codex's sessions with this model, some days before the report. */
const ranOn = (model, daysAgo, source = {}, change = (request) => request) =>
  sessions({ from: until - daysAgo * DAY_MS, seed: `${model} ${source.role}`, count: 3, pollRate: 0 }).map((request) =>
    change({ ...request, source: { ...request.source, model, ...source } }),
  );

function machine(offered = ['large', 'near', 'middle', 'small']) {
  const world = createWorld();
  world.configure({ prices: PRICES });
  const models = offered.map((slug, priority) => ({
    slug,
    priority,
    visibility: 'list',
    supported_reasoning_levels: [],
  }));
  put(`${world.bin}/codex`, `#!/bin/sh\necho '${JSON.stringify({ models })}'`);
  return world;
}

test('the next clearly cheaper model is worth testing, and is in no total', async () => {
  machine();
  appendRequests(ranOn('large', 2));
  const { experiments, totalSavings, candidates, usage } = await buildReport({ until });
  expect(experiments).toMatchObject([{ id: 'model:codex', saving: { share: 0.5 } }]);
  expect(experiments[0].saving.costUsd).toBeCloseTo(usage.total.costUsd / 2, 0);
  expect(experiments[0].command).toMatch(/^tandem compare --agent=codex model=middle --check=/);
  expect([candidates, totalSavings]).toEqual([[], []]);
});

test('the premium of a model that is no longer used is not promised', async () => {
  machine();
  appendRequests([...ranOn('old', 40), ...ranOn('large', 2)]);
  const { experiments, usage } = await buildReport({ until, days: 60 });
  const costOf = (name) => usage.models.find(({ model }) => model === name).costUsd;
  const saved = costOf('old') / 4 + costOf('large') / 2;
  expect(experiments[0].saving.share).toBeCloseTo(saved / usage.total.costUsd, 3);
});

test("an earlier model that cost more in all is not taken for today's", async () => {
  machine();
  appendRequests([...ranOn('old', 40), ...ranOn('old', 3, { role: 'main' }).slice(0, 1), ...ranOn('large', 2)]);
  const { experiments } = await buildReport({ until, days: 60 });
  expect(experiments[0].command).toContain('model=middle');
});

test("subagents get a test of their own, and without the agent the log's models serve", async () => {
  machine([]);
  appendRequests([...ranOn('small', 2), ...ranOn('large', 3, { role: 'subagent' })]);
  const { experiments } = await buildReport({ until });
  expect(experiments.map(({ command }) => command.split(' ')[3])).toEqual(['subagent-model=small']);
});

test('a high effort is tested one step lower, for a third of the reasoning', async () => {
  machine();
  const thinking = (request) => ({ ...request, usage: { ...request.usage, outputTokens: 900, reasoningTokens: 600 } });
  const requests = ranOn('small', 2, { effort: 'xhigh' }, thinking);
  appendRequests(requests);
  const { experiments, usage } = await buildReport({ until });
  expect(experiments.map(({ command }) => command.split(' ')[3])).toEqual(['effort=high']);
  expect(experiments[0].saving.share).toBeCloseTo((requests.length * 200 * 12e-6) / usage.total.costUsd, 2);
});

test('only lone calls in a row could have been batched', async () => {
  const batching = async (toolsAt) => {
    machine();
    appendRequests(ranOn('small', 2, {}, (request) => ({ ...request, tools: toolsAt(request.seq) })));
    return (await buildReport({ until })).experiments.find(({ id }) => id === 'instruction:codex');
  };
  expect((await batching(() => ['apply_patch'])).command).toContain("instruction='Make all tool calls");
  expect(await batching((seq) => [seq % 2 ? 'apply_patch' : 'exec_command'])).toBeUndefined();
  expect(await batching(() => ['apply_patch', 'update_plan'])).toBeUndefined();
});

function recordComparison(changes, state) {
  const ts = isoTime(until - DAY_MS);
  comparisonStore.write('one', {
    ...{ id: 'one', candidateId: 'compared', title: '', startedAt: ts, measure: 'cost', agent: 'codex', changes },
    ...{ repository: '/app', arms: { old: {}, new: {} }, askedPairs: 0, tasks: [] },
    end: { ts, state, comparisons: [], against: [] },
  });
}

test.each([
  ['confirmed', 'middle', 0],
  ['worse', 'middle', 0],
  ['undone', 'middle', 1],
  ['confirmed', 'near', 1],
])('after a comparison that ended as %s, of the model %s, %d is worth testing', async (state, to, offered) => {
  machine();
  appendRequests(ranOn('large', 2));
  recordComparison([{ kind: 'agent', agent: 'codex', path: ['model'], from: null, to }], state);
  expect((await buildReport({ until })).experiments).toHaveLength(offered);
});

test('a model that the user has since chosen is not worth testing', async () => {
  put(machine().codexPath('config.toml'), 'model = "middle"');
  appendRequests(ranOn('large', 2));
  expect((await buildReport({ until })).experiments).toEqual([]);
});

test('advice that was compared no longer asks for that first', async () => {
  machine().addRows(reviews(12, until - 2 * DAY_MS));
  const advice = async () => (await buildReport({ until })).candidates.find(({ id }) => id === ADVICE);
  const { changes, compareCommand } = await advice();
  recordComparison(changes, 'confirmed');
  expect([compareCommand, (await advice()).compareCommand]).toEqual([`tandem compare ${ADVICE}`, undefined]);
});

test('a confirmed instruction is one change once it is applied, and is not offered again', async () => {
  machine();
  recordComparison([{ kind: 'instruction', agent: 'codex', from: null, to: 'Batch.' }], 'confirmed');
  await applyCandidate(chooseConfirmed('compared'));
  expect((await buildReport()).changes).toMatchObject([{ decision: 'applied', state: 'confirmed' }]);
  expect(chooseConfirmed('compared')).toBeUndefined();
});
