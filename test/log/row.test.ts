import { expect, test } from 'vitest';
import { IS_CUT_SHORT, IS_FAILURE, isCutShort, isFailure, OUTCOMES } from '../../src/log/row.ts';
import { createWorld } from '../support/world.ts';

function worldWithEachOutcome() {
  const world = createWorld();
  world.addRows([...OUTCOMES, undefined].map((outcome) => ({ ts: new Date().toISOString(), outcome })));
  return world;
}

test.each([
  ['a failure', isFailure, IS_FAILURE, ['ok', 'fallback', 'user-cancelled', 'unknown', undefined]],
  ['cut short', isCutShort, IS_CUT_SHORT, ['ok', 'unknown', undefined]],
])('the same outcomes are %s in TypeScript and in SQL', async (_name, holds, sql, others) => {
  const found = await worldWithEachOutcome().query(`select outcome from turns where ${sql}`);
  expect(found.map(({ outcome }) => outcome).sort()).toEqual(OUTCOMES.filter(holds).sort());
  expect([...OUTCOMES, undefined].filter((outcome) => !holds(outcome))).toEqual(others);
});

test('the report counts a cancel and a fallback apart from the failures', async () => {
  const world = worldWithEachOutcome();
  const { summary } = await world.json(['analyze']);
  expect(summary).toMatchObject({ total: 10, ok: 1, failed: 5, cancelled: 1, fallbacks: 1, unknown: 2 });
  expect((await world.ok(['analyze'])).replace(/\s+/g, ' ')).toContain(
    '10 delegations: 1 ok, 5 failed, 1 cancelled, 1 fell back, 2 unknown.',
  );
});
