import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { budgetStore, spend } from '../../src/runner/limits.ts';
import { filesUnder } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const plan = (nonce) => `## Decision\nUse zebrafish.\n\n## Next Steps\n- Add tests\n\ncerberus-nonce: ${nonce}\n`;

test('two plans merge when a head fails, and only ids and scores are stored', async () => {
  const world = createWorld();
  world.configure({ cerberusConfig: { costCapTokens: 1000 } });
  const { runId, heads } = await world.json(['consensus', 'start']);
  const [h1, h2, h3] = heads;
  expect([h1.budget, budgetStore.read(h2.budget).maxTokens, budgetStore.read(h3.budget).maxTokens]).toEqual([
    undefined,
    500,
    500,
  ]);
  const input =
    `\ufeff${plan(h3.nonce).replace('Use', '\x1b[1mUse\x1b[0m')}\n---\n${plan(`\`${h1.nonce}\``)}`.replaceAll(
      '\n',
      '\r\n',
    );
  expect(await world.ok(['consensus', 'merge', runId], { input })).toContain('No Codex turn drew on the budget of h3');
  await spend(h3.budget, 120);
  expect(await world.ok(['consensus', 'merge', runId], { input })).toBe(
    [
      'Agreement: 1 (high). Merged without h2.',
      '## Decision\n\n- Use zebrafish. (h1, h3)',
      '## Next Steps\n\n- Add tests (h1, h3)',
      'Codex used 120 tokens; the cap is 1,000 tokens.',
    ].join('\n\n'),
  );
  expect(await world.json(['consensus', 'list'])).toMatchObject([{ runId, result: { score: 1, codexTokens: 120 } }]);
  for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('zebrafish');
});

test('refuses plans that the run did not ask for', async () => {
  const world = createWorld();
  const { runId, heads } = await world.json(['consensus', 'start']);
  const [first, second, third] = heads.map(({ nonce }) => plan(nonce));
  const unsigned = second.replace(/cerberus.*/, '');
  const cases = {
    'did not issue the nonce of plan 2': first + plan('000000'),
    'Two plans carry the nonce of h1': first + first,
    'does not end with': first + third + unsigned,
    'The plan of h3 has two decisions': first + unsigned + third,
    'at least two heads': first,
    'over 20,000 characters': `${first}${'word '.repeat(5000)}\n${second}`,
  };
  for (const [message, input] of Object.entries(cases)) {
    expect(await world.tandem(['consensus', 'merge', runId], { input })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(message),
    });
  }
  world.configure({ usageMode: 'none' });
  expect((await world.tandem(['consensus', 'start'])).stderr).toContain('the usage mode is "none"');
});

test.each([
  ['with no last newline', (text) => text.trimEnd()],
  ['with a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['in a code fence', (text) => `\`\`\`markdown\n${text}\`\`\`\n`],
])('identical plans, each saved %s, score 1', async (_, save) => {
  const world = createWorld();
  const { runId, heads } = await world.json(['consensus', 'start']);
  const input = heads.map(({ nonce }) => save(plan(nonce))).join('');
  expect(await world.json(['consensus', 'merge', runId], { input })).toMatchObject({
    score: 1,
    heads: ['h1', 'h2', 'h3'],
    points: [{ kind: 'decision' }, { kind: 'step' }],
  });
});
