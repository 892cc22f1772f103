import { expect, test } from 'vitest';
import { buildReport } from '../../src/improve/report.ts';
import { rowsBy, spentOn, totalsOf } from '../../src/report/html/sums.ts';
import { syntheticHistory } from '../support/synthetic.ts';
import { createWorld } from '../support/world.ts';

const until = Date.parse('2026-05-20T00:00:00Z');
const close = (figures) =>
  Object.fromEntries(
    Object.entries(figures).map(([key, value]) => [key, typeof value === 'number' ? expect.closeTo(value, 6) : value]),
  );

test("the page's sums are the report's, with gaps in the log and more threads than it lists", async () => {
  const fault = (index) => ({
    threadId: `thread-${index}`,
    model: `model-${index % 3}`,
    ...(index % 5 === 0 && { cachedInputTokens: undefined }),
    ...(index % 7 === 0 && { elapsedMs: undefined, inputTokens: undefined, outputTokens: undefined }),
  });
  createWorld().addRows(syntheticHistory({ turns: 2500, until, fault }));
  const { detail, usage, summary, days } = await buildReport({ until, withDetail: true, rules: [] });

  expect(detail.threads).toHaveLength(2000);
  expect(new Set(detail.uses.map(({ thread }) => thread))).toEqual(
    new Set([null, ...detail.threads.map(({ threadId }) => threadId)]),
  );
  expect(usage.total).toMatchObject(close(spentOn(detail.uses)));

  const groups = rowsBy(detail.delegations, ({ day }) => day, totalsOf);
  const expected = [summary, ...days];
  for (const [index, { name, cells, elapsedMs, failures, ...figures }] of [
    totalsOf(detail.delegations),
    ...groups,
  ].entries()) {
    expect(expected[index]).toMatchObject(close(figures));
    expect(new Set(failures)).toEqual(new Set(expected[index].failures));
  }
  expect(groups).toHaveLength(days.length);
});
