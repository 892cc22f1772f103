import { expect, test } from 'vitest';
import { budgetStore, createBudget, requireBudget, spend } from '../../src/runner/limits.ts';
import { createWorld } from '../support/world.ts';

test('turns that end together are all counted, and the next one is refused', async () => {
  createWorld();
  const id = createBudget(1000);
  await Promise.all([333, 333, 333].map((tokens) => spend(id, tokens)));
  requireBudget(id);
  await spend(id, 1);
  expect(budgetStore.read(id)).toEqual({ maxTokens: 1000, spentTokens: 1000 });
  expect(() => requireBudget(id)).toThrow('The budget of 1,000 tokens is spent');
});

test.each(['0123456789ab', '../../config', ''])('the unknown id %j is no licence to spend', (id) => {
  createWorld().configure({});
  expect(() => requireBudget(id)).toThrow('There is no budget');
});
