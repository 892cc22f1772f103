import { expect, test } from 'vitest';
import { IS_FAILURE, isFailure, OUTCOMES } from '../../src/log/row.ts';
import { createWorld } from '../support/world.ts';

test('every known outcome but ok is a failure, in TypeScript and in SQL', async () => {
  const world = createWorld();
  world.addRows([...OUTCOMES, undefined].map((outcome) => ({ ts: new Date().toISOString(), outcome })));
  const failed = await world.query(`select outcome from turns where ${IS_FAILURE}`);
  expect(failed.map(({ outcome }) => outcome).sort()).toEqual(OUTCOMES.filter(isFailure).sort());
  expect([...OUTCOMES, undefined].filter((outcome) => !isFailure(outcome))).toEqual(['ok', 'unknown', undefined]);
});
