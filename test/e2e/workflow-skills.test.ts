// The installed skills, with the real Claude Code calling the real Codex. Both models are scripted.
import { expect, test } from 'vitest';
import { finding, planned, reviewed, reviewedProject } from '../support/collab.ts';
import { addClaude } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';

const resultsIn = ({ messages }) =>
  messages
    .flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .filter(({ type }) => type === 'tool_result')
    .map(({ content }) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('\n')));

/** Plays the steps in order. A step that is a function gets the tool results so far. */
const playing = (steps) => (body) => {
  const step = body.tools?.length ? steps[body.messages.filter(({ role }) => role === 'assistant').length] : undefined;
  return typeof step === 'function' ? step(resultsIn(body)) : step;
};

const START = { tool: 'mcp__codex__codex-collab', input: { action: 'start' } };
const collab =
  (action, prompt?) =>
  ([started]) => ({ ...START, input: { action, prompt, run: started.match(/"run":"(\w+)"/)[1] } });
const lastResults = (claude) => resultsIn(claude.requests.findLast(({ body }) => body.tools?.length).body);

test('/codex-collab goes from fail through a fix to pass, on one thread', async () => {
  const { world, read } = await reviewedProject([planned(), reviewed(finding('Misspelt')), reviewed()]);
  const write = (word) => ({ tool: 'Bash', input: { command: `echo ${word} > a.txt` } });
  const claude = await addClaude(
    world,
    playing([START, collab('plan', 'Say two'), write('too'), collab('review'), write('two'), collab('review')]),
  );
  await installWarm(world, '--patterns=collab');
  await claude.ask('/codex-collab make it say two', ['Bash', 'Edit']);

  const results = lastResults(claude);
  expect(JSON.parse(results[3])).toMatchObject({ verdict: 'fail', next: 'fix', findings: [finding('Misspelt')] });
  expect(JSON.parse(results[5])).toMatchObject({ verdict: 'pass', next: 'done', reviewRounds: 2 });
  expect(read('a.txt')).toBe('two\n');
  const shared = { skill: 'codex-collab', sandbox: 'read-only', threadId: JSON.parse(results[1]).threadId };
  expect(await world.query('FROM turns ORDER BY ts')).toMatchObject([
    { ...shared, verdict: null },
    { ...shared, verdict: 'fail', findings: 1, reviewRound: 1, reviewEnd: null },
    { ...shared, verdict: 'pass', findings: 0, reviewRound: 2, reviewEnd: 'pass' },
  ]);
});

test('/codex-collab stops at the cap, even if the model goes on', async () => {
  const faults = ['Crash', 'Leak', 'Overflow', 'Race', 'Typo'].map((fault) => reviewed(finding(fault)));
  const { world, codex, write } = await reviewedProject([planned(), ...faults]);
  write({ 'a.txt': 'two\n' });
  const claude = await addClaude(
    world,
    playing([START, collab('plan', 'Say two'), ...Array(6).fill(collab('review'))]),
  );
  await installWarm(world, '--patterns=collab');
  await claude.ask('/codex-collab make it say two');

  const [fifth, sixth] = lastResults(claude).slice(-2);
  expect(JSON.parse(fifth)).toMatchObject({ verdict: 'fail', next: 'stop', reviewRounds: 5 });
  expect(sixth).toContain('the review reached its cap of 5');
  expect(codex.requests).toHaveLength(6);
  expect(world.rows().at(-1)).toMatchObject({ reviewEnd: 'cap' });
});

test("/cerberus runs three heads, holds Codex to each head's budget, and merges the plans", async () => {
  const { world, codex } = await reviewedProject([{ text: 'Use Redis', usage: { input: 30_000 }, times: 'always' }]);
  const tandem = (body) => JSON.stringify(body.messages).match(/Run `(\S+) consensus start`/)[1];
  const lead = (body) =>
    playing([
      () => ({ tool: 'Bash', input: { command: `${tandem(body)} consensus start` } }),
      ([started]) => ({
        tools: [...started.matchAll(/^(h\d): .*/gm)].map(([line, head]) => ({
          tool: 'Agent',
          input: {
            subagent_type: `cerberus-${head}`,
            description: head,
            prompt: `HEAD ${line}`,
            run_in_background: false,
          },
        })),
      }),
      ([started, ...answers]) => {
        const plans = answers.map((answer) => answer.match(/## Decision.*nonce: \w+/s)[0]).join('\n');
        const command = `${tandem(body)} consensus merge ${started.match(/Run (\w+)/)[1]} <<'END_OF_PLANS'\n${plans}\nEND_OF_PLANS`;
        return { tool: 'Bash', input: { command } };
      },
    ])(body);
  const claude = await addClaude(world, (body) => {
    const [, nonce, budget] =
      JSON.stringify(body.messages?.[0] ?? '').match(/HEAD h\d: nonce (\w+)(?:, budget (\w+))?/) ?? [];
    if (!nonce) return lead(body);
    const ask = { tool: 'mcp__codex__codex', input: { prompt: 'Plan', skill: 'cerberus', budget } };
    return playing([...(budget ? [ask, ask] : []), { text: `## Decision\nUse Redis\n\ncerberus-nonce: ${nonce}` }])(
      body,
    );
  });
  await installWarm(world, '--cerberus=on');
  await claude.ask('/cerberus head "store sessions"');

  expect(lastResults(claude).at(-1)).toContain('Agreement: 1 (high).\n\n## Decision\n\n- Use Redis (h1, h2, h3)');
  expect(JSON.stringify(claude.requests)).toContain('The budget of 25,000 tokens is spent');
  expect(codex.requests).toHaveLength(2);
  expect(await world.query('SELECT skill, subagent FROM turns ORDER BY subagent')).toEqual([
    { skill: 'cerberus', subagent: 'cerberus-h2' },
    { skill: 'cerberus', subagent: 'cerberus-h3' },
  ]);
});
