import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { finding, lastPrompt, PLAN, planned, reviewed, reviewedProject } from '../support/collab.ts';
import { CODEX_VERSIONS } from '../support/hosts.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { filesUnder } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

async function start(world, ...flags) {
  const { run } = await world.json(['collab', 'start', ...flags]);
  const step = (action, ...args) => world.json(['collab', action, run, ...args]);
  const refusal = async (action, ...args) => (await world.tandem(['collab', action, run, ...args])).stderr;
  return { step, refusal };
}

test.each(CODEX_VERSIONS)(
  'Codex %s asks, is sent back, plans, and stops on a finding that returns',
  async (version) => {
    const { world, codex, write } = await reviewedProject(
      [
        planned({ files: [], risks: [], tests: [] }, 'Which zebrafish?'),
        planned({ ...PLAN, tests: [' '] }),
        planned(),
        reviewed(finding('The zebrafish count overflows.'), finding('A nit', 'P4')),
        { text: 'the tests do not pass' },
        reviewed(finding('A lock leaks'), finding('A nit', 'P4')),
        reviewed(finding('zebrafish counts overflow', 'P1', 9)),
      ],
      { version },
    );
    const { step, refusal } = await start(world);
    expect(await refusal('review')).toContain('no complete plan yet');
    expect(await step('plan', 'Count zebrafish')).toMatchObject({ next: 'answer', question: 'Which zebrafish?' });
    expect(await step('plan', 'All')).toMatchObject({ next: 'confirm', plan: PLAN, planRounds: 3 });
    expect(lastPrompt(codex.requests[2])).toContain('The plan lacks tests.');
    expect(await refusal('plan', 'Again')).toContain('which is its cap');
    expect(await refusal('implement', 'Do it')).toContain('Codex leads this run');

    expect(await refusal('review')).toContain('nothing to review');
    write({ 'a.txt': 'two\n' });
    expect(await step('review')).toMatchObject({ verdict: 'fail', next: 'fix' });
    expect(codex.requests[3].body.text.format.schema.required).toEqual(['findings', 'question']);
    expect(await step('review')).toMatchObject({
      verdict: 'unknown',
      next: 'review',
      content: 'the tests do not pass',
    });
    expect(await step('review')).toMatchObject({ verdict: 'fail', next: 'fix' });
    expect(await step('review')).toMatchObject({ next: 'stop', instruction: expect.stringContaining('same finding') });
    expect(world.rows().at(-1)).toMatchObject({ verdict: 'fail', reviewRound: 4, reviewEnd: 'repeat' });
    for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('zebrafish');
  },
);

test('planning stops at its cap and on a question that returns; a failed turn is no round', async () => {
  const asked = planned(PLAN, 'Which database?');
  const { world, codex } = await reviewedProject([
    { error: 'server' },
    asked,
    asked,
    { text: 'Just do it.', times: 'always' },
  ]);
  const first = await start(world);
  expect(await first.step('plan', 'Task').catch((error) => JSON.parse(error.stdout))).toMatchObject({
    next: 'retry',
    planRounds: 0,
  });
  await first.step('plan', 'Task');
  expect(await first.step('plan', 'Any')).toMatchObject({
    next: 'stop',
    instruction: expect.stringContaining('same question'),
  });
  const second = await start(world, '--max-plan-rounds=2');
  expect(await second.step('plan', 'Task')).toMatchObject({ next: 'stop', content: 'Just do it.' });
  expect(codex.requests).toHaveLength(5);
});

test('when Claude leads, Codex implements and fixes on one thread, and the checkpoint takes it all back', async () => {
  const { world, codex, write, read, path, git } = await reviewedProject([
    { text: 'Mind the newline.' },
    { shell: 'echo too > a.txt; echo x > stray; rm draft' },
    { text: 'Done.' },
    { shell: 'echo two > a.txt' },
    { text: 'Fixed.' },
  ]);
  write({ draft: 'mine' });
  const status = await git('status', '--porcelain');
  const { step } = await start(world, '--workflow=claude-leads');
  const plan = (value) => step('plan', `--plan=${JSON.stringify(value)}`);
  const review = (...findings) => step('review', `--findings=${JSON.stringify(findings)}`);
  expect(await plan({ files: [{ path: 'a.txt' }] })).toMatchObject({
    instruction: expect.stringContaining('lacks changes, reasons, risks, tests'),
  });
  expect(await plan(PLAN)).toMatchObject({ next: 'confirm', content: 'Mind the newline.' });
  expect(await step('implement', 'Say two', '--files=a.txt')).toMatchObject({
    turn: { violations: ['draft', 'stray'] },
  });
  expect(await review(finding('Misspelt'))).toMatchObject({ verdict: 'fail', next: 'review', content: 'Fixed.' });
  expect(lastPrompt(codex.requests[3])).toContain('- P2 a.txt:1: Misspelt');
  expect(await review()).toMatchObject({ verdict: 'pass', next: 'done' });
  expect(
    await world.query(
      'SELECT sandbox, outcome, origin, verdict, reviewEnd, count(DISTINCT threadId) OVER () AS threads FROM turns ORDER BY ts',
    ),
  ).toMatchObject([
    { sandbox: 'read-only', verdict: null, threads: 1 },
    { sandbox: 'workspace-write', outcome: 'ok', origin: 'tandem', verdict: 'fail', reviewEnd: null },
    { sandbox: 'workspace-write', outcome: 'ok', origin: 'tandem', verdict: 'pass', reviewEnd: 'pass' },
  ]);

  const { undo } = await step('restore');
  expect([read('a.txt'), read('draft'), existsSync(path('stray'))]).toEqual(['one\n', 'mine', false]);
  expect(await git('status', '--porcelain')).toBe(status);
  await world.ok(['collab', 'undo', undo]);
  expect(read('a.txt')).toBe('two\n');
});

test('when Claude leads, a P1 can wait for the user, and the cap is three reviews', async () => {
  const { world, codex } = await reviewedProject([]);
  world.configure({ lockSandbox: true, collab: { workflow: 'claude-leads', askOnFixes: 'on_important' } });
  const { step } = await start(world);
  await step('plan', `--plan=${JSON.stringify(PLAN)}`);
  await step('implement', 'Say two', '--files=a.txt');
  const nexts = [];
  for (const found of [finding('Loses data', 'P1'), finding('Wrong total'), finding('Wrong order')])
    nexts.push((await step('review', `--findings=${JSON.stringify([found])}`)).next);
  expect([nexts, codex.requests.length]).toEqual([['confirm', 'review', 'stop'], 3]);
});

test('findings that did not reach Codex can be sent again', async () => {
  const { world } = await reviewedProject([{ text: 'Done.' }, { error: 'server' }]);
  world.configure({ collab: { workflow: 'claude-leads', consult: false } });
  const { step, refusal } = await start(world);
  await step('plan', `--plan=${JSON.stringify(PLAN)}`);
  await step('implement', 'Say two', '--files=a.txt');
  const findings = `--findings=${JSON.stringify([finding('Misspelt')])}`;
  await refusal('review', findings);
  expect(await step('review', findings)).toMatchObject({ next: 'review', reviewRounds: 1 });
});

test('over MCP the tool comes with the pattern, and writes only inside the project', async () => {
  const { world, write } = await reviewedProject([reviewed(finding('Crash', 'P1'))]);
  const { client: plain } = await connectBridge(world);
  expect((await plain.listTools()).tools.map(({ name }) => name)).not.toContain('codex-collab');
  write({ 'a.txt': 'two\n' });
  expect((await plain.callTool({ name: 'codex-review' })).structuredContent).toMatchObject({
    verdict: 'fail',
    findings: [finding('Crash', 'P1')],
  });

  world.configure({ patterns: ['collab'], collab: { consult: false } });
  const { client } = await connectBridge(world);
  const call = (input) => client.callTool({ name: 'codex-collab', arguments: input });
  const implementIn = async (cwd) => {
    const { run } = (await call({ action: 'start', workflow: 'claude-leads', cwd })).structuredContent;
    await call({ action: 'plan', run, plan: PLAN });
    return call({ action: 'implement', run, prompt: 'Say two', files: ['a.txt'] });
  };
  expect((await implementIn(world.bin)).content[0].text).toContain('outside the project');
  expect(existsSync(world.tandemPath('checkpoints'))).toBe(false);
  expect((await implementIn('.')).structuredContent).toMatchObject({
    next: 'review',
    content: 'OK',
    sandbox: 'workspace-write',
  });
});

test('without Codex, it says so and leaves the work to Claude', async () => {
  const world = createWorld();
  expect(await world.ok(['collab', 'start'])).toContain('Codex cannot be used: it does not start.');
  world.configure({ usageMode: 'none' });
  expect(await world.json(['collab', 'start'])).toEqual({
    next: 'alone',
    instruction: expect.stringContaining('"none"'),
  });
});

test('a review gives its verdict at once or from a job, and passes on an answer that it cannot read', async () => {
  const { world, write } = await reviewedProject([
    reviewed(finding('Typo', 'P3')),
    { text: 'the tests do not pass' },
    reviewed(finding('Crash', 'P1')),
  ]);
  write({ 'a.txt': 'two\n' });
  expect(await world.ok(['review'])).toBe(
    'Verdict: conditional\n- P3 a.txt:1: Typo\nReviewed: the uncommitted work (1 file).',
  );
  expect(await world.json(['review'])).toMatchObject({
    verdict: 'unknown',
    content: expect.stringContaining('the tests do not pass'),
  });
  const job = await world.ok(['review', '--background']);
  expect(await world.json(['jobs', 'wait', job])).toMatchObject({
    verdict: 'fail',
    findings: [finding('Crash', 'P1')],
  });
  expect(await world.query('SELECT verdict, findings, blockingFindings FROM turns ORDER BY ts')).toEqual([
    { verdict: 'conditional', findings: 1, blockingFindings: 0 },
    { verdict: 'unknown', findings: null, blockingFindings: null },
    { verdict: 'fail', findings: 1, blockingFindings: 1 },
  ]);
});

test('a run keeps one thread up to its own caps; only tasks beyond the plan count as follow-ups', async () => {
  const failed = ['Wrong total', 'Wrong order'].map((text) => reviewed(finding(text)));
  const { world, write } = await reviewedProject([planned(), ...failed, reviewed()]);
  const choices = { patterns: ['collab'], guardrails: { maxFollowUps: 1 }, collab: { consult: false } };
  world.configure({ ...choices, freshThreadAfterTurns: 2 });
  const bridge = await connectBridge(world);
  const call = (input) => bridge.call('codex-collab', input);
  const first = await call({ action: 'start' });
  const { threadId } = await call({ action: 'plan', run: first.run, prompt: 'Say two' });
  write({ 'a.txt': 'two\n' });
  for (const verdict of ['fail', 'fail', 'pass'])
    expect(await call({ action: 'review', run: first.run })).toMatchObject({ verdict, threadId });

  world.configure({ ...choices, freshThreadAfterTurns: undefined });
  const { run } = await call({ action: 'start', workflow: 'claude-leads' });
  await call({ action: 'plan', run, plan: { ...PLAN, files: Array(3).fill(PLAN.files[0]) } });
  const task = { action: 'implement', run, prompt: 'Say two', files: ['a.txt'] };
  for (let done = 0; done < 4; done += 1) await call(task);
  expect(await bridge.error('codex-collab', task)).toContain('1 follow-up in a row');
  expect(await call({ action: 'review', run, findings: [finding('Misspelt')] })).toMatchObject({ next: 'review' });
});

test('a review drops none of its arguments', async () => {
  const { world, write, codex } = await reviewedProject([reviewed()]);
  write({ 'a.txt': 'two\n' });
  expect((await world.tandem(['review', '--uncommitted', '--base=HEAD'])).stderr).toContain('Name only one.');
  await world.ok(['review', '--focus', 'race', 'conditions']);
  expect(lastPrompt(codex.requests[0])).toContain('Focus: race conditions\n');
});

test('a repeated review is the same request whatever became of the work, and another focus is not', async () => {
  const { world, codex, write, commit } = await reviewedProject([reviewed()]);
  const review = (...words) => world.tandem(['review', '--request-id=one', '--format=json', ...words]);
  write({ 'a.txt': 'two\n' });
  await review();
  write({ loose: '' });
  expect(JSON.parse((await review()).stdout)).toMatchObject({ replayed: true, verdict: 'pass' });
  await commit({ loose: '', 'a.txt': 'two\n' });
  expect(JSON.parse((await review()).stdout)).toMatchObject({ replayed: true, verdict: 'pass' });
  expect([(await review('races')).stderr, codex.requests.length]).toEqual([expect.stringContaining('other input'), 1]);
});
