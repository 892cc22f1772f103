import { expect, test } from 'vitest';
import { addClaude, addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { openTerminal } from '../support/terminal.ts';
import { createWorld, lacks } from '../support/world.ts';

const usage = { input: 1000, output: 10 };

test.each(CODEX_VERSIONS)('what Claude Code and Codex %s wrote is found and told', async (version) => {
  const world = createWorld();
  await world.run('git', ['init', '-q']);
  await addCodex(world, { version, script: [{ text: 'It retries twice.', usage }] });
  const command = 'codex exec "Check the Stripe webhook" </dev/null 2>/dev/null';
  const claude = await addClaude(world, [{ tool: 'Bash', input: { command } }, { text: 'Codex agrees.' }]);
  await claude.ask('Get a second opinion', ['Bash']);

  const found = await world.json(['threads', 'search', 'stripe', 'WEBHOOK']);
  expect(found).toMatchObject([{ agent: 'codex', about: 'Check the Stripe webhook', tokens: 1010 }]);
  const story = await world.json(['threads', 'show', found[0].threadId]);
  expect(story).toMatchObject({
    turns: [{ prompt: 'Check the Stripe webhook', answer: 'It retries twice.' }],
    delegatedBy: [{ about: 'Get a second opinion' }],
  });
  expect(await world.json(['threads', 'show', story.delegatedBy[0].threadId])).toMatchObject({
    turns: [{ prompt: 'Get a second opinion', answer: 'Codex agrees.' }],
    delegatedTo: [{ threadId: story.threadId }],
  });

  await world.ok(['threads', 'resume', story.delegatedBy[0].threadId.slice(0, 8), 'Thanks']);
  expect(await world.json(['threads', 'search', 'opinion', 'thanks'])).toMatchObject([
    { agent: 'claude', turnCount: 2 },
  ]);
});

test.skipIf(lacks('tmux'))('resume with no id lets the user pick a thread and type the prompt', async () => {
  const world = createWorld();
  await world.run('git', ['init', '-q']);
  const codex = await addCodex(world, { script: ['one', 'two', 'three'].map((text) => ({ text, usage })) });
  for (const prompt of ['Stripe webhook', 'Something else']) await codex.run(['exec', prompt]);
  const terminal = await openTerminal(world, 'threads', 'resume');
  await terminal.answer('Which thread?', 'stripe');
  await terminal.answer('What next?', 'again');
  await terminal.waitFor('exit 0');
  expect(await world.json(['threads', 'search', 'again'])).toMatchObject([{ about: 'Stripe webhook', turnCount: 2 }]);
});
