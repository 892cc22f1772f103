// What the advice on compaction promises, against the bill of the real agents on a mock that charges.
import { expect, test } from 'vitest';
import { expectProved, predictAndMeasure } from '../support/metered.ts';

test.each([
  { agent: 'codex', model: 'gpt-6-astra', steps: [...Array(16).fill(36_000), ...Array(50).fill(2000)] },
  { agent: 'claude', model: 'claude-opus-5-5', steps: [...Array(32).fill(28_000), ...Array(70).fill(1000)] },
])('$agent compacts earlier after the apply, and its bill falls as predicted', { timeout: 300_000 }, async (work) => {
  const result = await predictAndMeasure(`late-compaction:${work.agent}`, work);
  const compactions = ({ requests }) => requests.filter(({ kind }) => kind === 'summary').length;
  expect(compactions(result.after)).toBeGreaterThan(compactions(result.before));
  expectProved(result);
});
