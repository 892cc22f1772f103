import { expect, test } from 'vitest';
import { chooseRecipe, readSignals } from '../../src/workflows/route/route.ts';
import { createWorld } from '../support/world.ts';

const CHAIN = '1. List the routes\n2. Group them\nReturn valid JSON.';

test.each([
  [CHAIN, 'synergy', 'R6', 0.9],
  [CHAIN, 'max', 'R4', 0.95],
  [CHAIN, 'none', 'block', 1],
  ['First, read it. Then, return the totals as a Markdown table', 'auto', 'R6', 0.9],
  ['Step 1 parse, step 2 print the fields: id, name, size, owner', 'auto', 'R6', 0.9],
  ['Return valid JSON', 'synergy', 'alpha', 0.8],
  ['Find the subtle BUGS in the parser', 'synergy', 'R1', 0.85],
  ['Do a security audit', 'auto', 'R1', 0.85],
  ['Find the open issues', 'auto', 'alpha', 0.5],
  ['Find the file. It has a bug', 'auto', 'alpha', 0.5],
  ['Add dependency injection to the debugger', 'synergy', 'alpha', 0.8],
  ['Solve this constraint satisfaction problem', 'auto', 'R3', 0.75],
  ['Make the tests pass', 'auto', 'R3', 0.7],
  ['Review the change', 'max', 'R1', 0.7],
  ['Add a preview', 'max', 'R5', 0.6],
])('%j in mode %s gets %s', (prompt, mode, recipe, confidence) => {
  expect(chooseRecipe(readSignals({ prompt }), mode)).toMatchObject({ recipe, confidence });
});

test('a sample shows strict output, and a known ceiling keeps all but defect hunts with Claude', () => {
  const samples = ['```ts\ntype A = 1\n```', '{"a":1,"b":2,"c":3,"d":4}', '{"a":1}'];
  expect(samples.map((sample) => readSignals({ prompt: 'Go', sample }).strictOutput)).toEqual([true, true, false]);
  const recipe = (prompt) => chooseRecipe(readSignals({ prompt, claudeSuccessRate: 0.95 }), 'max').recipe;
  expect([CHAIN, 'Find bugs'].map(recipe)).toEqual(['alpha', 'R1']);
});

test('the command follows the usage mode, which a flag cannot lift from none', async () => {
  const world = createWorld();
  expect(await world.json(['route'], { input: `\ufeff${CHAIN.replaceAll('\n', '\r\n')}` })).toMatchObject({
    mode: 'synergy',
    recipe: 'R6',
    tier: 1,
    signals: { chain: true, strictOutput: true },
  });
  world.configure({ usageMode: 'none' });
  expect(await world.ok(['route', '--mode=max', 'Find bugs'])).toContain('Recipe block');
});
