import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { threadTable } from '../../src/report/thread.ts';
import { withoutFraming } from '../../src/threads/framing.ts';
import { withRole } from '../../src/workflows/companion/session.ts';
import { addFakeCodex, completed, started } from '../support/fake-codex.ts';
import { idAt, iso, Rollout, Session, T0, Transcript, toLines } from '../support/history.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const HOUR = 3_600_000;
const idsOf =
  (world) =>
  async (...args) =>
    (await world.json(['threads', ...args])).map(({ threadId }) => threadId);

function twoAgents() {
  const world = createWorld();
  const codex = new Rollout({ source: 'cli', cwd: '/work/shop' })
    .turn(900_000, 10, {
      prompt: '# Context from my IDE setup:\nopentab\n## My request for Codex:\nFix the Stripe \u001b[31mretry',
    })
    .turn(2000, 10, { prompt: 'Now the "WEBHOOK" of the Caf\u00e9' })
    .save(world);
  const claude = new Session({ at: T0 + HOUR })
    .prompt(
      '<command-name>/clear</command-name>\n<command-message>clear</command-message>\n<command-args></command-args>',
    )
    .prompt([
      { type: 'text', text: '<system-reminder>injected</system-reminder>' },
      { type: 'text', text: 'Rename the invoices table' },
    ])
    .respond(1000, 10, { calls: [['Edit', { file_path: '/work/app/db.sql' }]] })
    .result('stripe webhook in tool output')
    .respond(1200, 10)
    .save(world);
  return { world, codex, claude, ids: idsOf(world) };
}

test("list shows both agents' own threads, with what they were about, and filters and sorts them", async () => {
  const { world, codex, claude, ids } = twoAgents();
  expect(await world.json(['threads', 'list'])).toMatchObject([
    {
      threadId: claude.id,
      agent: 'claude',
      about: 'Rename the invoices table',
      turnCount: 1,
      tokens: 2220,
      outcome: 'ok',
    },
    {
      threadId: codex.id,
      about: 'Fix the Stripe retry',
      project: '/work/shop',
      turnCount: 2,
      status: 'active',
      tags: [],
    },
  ]);
  expect(await ids('list', '--sort=cost')).toEqual([codex.id, claude.id]);
  expect(await ids('list', '--agent=claude')).toEqual([claude.id]);
  expect(await ids('list', '--project=shop')).toEqual([codex.id]);
  expect(await ids('list', `--until=${iso(T0 + HOUR / 2)}`)).toEqual([codex.id]);
  expect(existsSync(world.tandemPath('threads', `${codex.id}.json`))).toBe(false);
});

test("the agent's own title comes before the first prompt, and the user's before both", async () => {
  const { world, codex, claude, ids } = twoAgents();
  put(world.codexPath('session_index.jsonl'), toLines([{ id: codex.id, thread_name: 'Payments' }]));
  claude.records.push({ type: 'custom-title', customTitle: 'Billing' }, { type: 'ai-title', aiTitle: 'Generated' });
  claude.save(world);
  const abouts = async () => (await world.json(['threads', 'list'])).map(({ about }) => about);
  expect(await abouts()).toEqual(['Billing', 'Payments']);
  expect(await ids('search', 'billing', 'invoices')).toEqual([claude.id]);
  await world.ok(['threads', 'title', codex.id.slice(0, 13), 'My', 'own']);
  expect(await abouts()).toEqual(['Billing', 'My own']);
  expect(world.thread(codex.id)).toMatchObject({ title: 'My own', agent: 'codex', originatingCwd: '/work/shop' });
  await world.ok(['threads', 'remove', claude.id]);
  expect(await ids('list')).toEqual([codex.id]);
});

test('search takes words from any prompt, in any case and form, and from nothing that the user did not type', async () => {
  const { codex, ids } = twoAgents();
  expect(await ids('search', 'stripe', '"webhook"', 'CAFE\u0301')).toEqual([codex.id]);
  expect(await ids('search', 'stripe webhook')).toEqual([codex.id]);
  for (const word of ['injected', 'opentab', 'answer']) expect(await ids('search', word)).toEqual([]);
});

test("no text of a history reaches Tandem's home, an export or a report", async () => {
  const world = createWorld();
  const rollout = new Rollout().turn(1000, 10, { prompt: 'CANARY prompt' }).save(world);
  put(world.codexPath('session_index.jsonl'), toLines([{ id: rollout.id, thread_name: 'CANARY title' }]));
  const session = new Session({ at: T0 + HOUR }).prompt('CANARY prompt').respond(1000, 10).save(world);
  for (const args of [['list'], ['search', 'canary'], ['show', rollout.id], ['show', session.id]])
    expect(await world.ok(['threads', ...args])).toContain('CANARY');
  for (const { id } of [rollout, session]) await world.ok(['threads', 'note', id, 'mine']);
  const page = await world.ok(['analyze', '--format=html', '--save', `--until=${iso(T0 + 2 * HOUR)}`]);
  expect(page).toContain(`<span>${rollout.id}</span>`);
  const stored = filesUnder(world.tandemPath()).map((path) => readFileSync(path, 'latin1'));
  expect([page, await world.ok(['export']), ...stored].join()).not.toMatch(/canary|secret answer/i);
});

test("latest and rate take this project's delegated thread, from a subfolder or a worktree too", async () => {
  const world = createWorld();
  const [app, other, worktree] = ['app', 'other', 'tree'].map((name) => join(world.root, name));
  for (const folder of [`${app}/.git`, `${app}/src`, `${other}/.git`]) mkdirSync(folder, { recursive: true });
  put(join(worktree, '.git'), `gitdir: ${app}/.git/worktrees/tree\n`);
  world.addThread({ threadId: 'here', originatingCwd: worktree, lastUsedAt: iso(T0) });
  world.addThread({ threadId: 'there', originatingCwd: other, lastUsedAt: iso(T0 + HOUR) });
  const own = new Session({ at: T0 + 2 * HOUR, cwd: app }).turn(1000, 10).save(world);
  await world.ok(['threads', 'note', own.id, 'mine']);
  expect(await world.ok(['threads', 'latest'], { cwd: `${app}/src` })).toBe('here');
  await world.ok(['rate', 'bad'], { cwd: app });
  expect(['here', 'there', own.id].map((id) => world.thread(id).rating)).toEqual(['bad', undefined, undefined]);
  expect(await world.tandem(['rate', 'bad'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('tandem threads list'),
  });
});

test("a thread is still its project's latest when its worktree is gone, until it is moved", async () => {
  const world = createWorld();
  const [app, worktree] = ['app', 'tree'].map((name) => join(world.root, name));
  mkdirSync(`${app}/.git`, { recursive: true });
  put(join(worktree, '.git'), `gitdir: ${app}/.git/worktrees/tree\n`);
  world.addThread({ threadId: 'older', originatingCwd: app, lastUsedAt: iso(T0 - HOUR) });
  const rollout = new Rollout({ cwd: worktree }).turn(1000, 10).save(world);
  new Transcript().delegate(rollout).save(world);
  await world.ok(['import']);
  rmSync(worktree, { recursive: true });
  const latest = (...args) => world.ok(['threads', 'latest', ...args], { cwd: app });
  expect([await latest(), await latest('--project=.')]).toEqual([rollout.id, rollout.id]);
  await world.ok(['threads', 'new', rollout.id, '--cwd=/elsewhere']);
  expect(await latest()).toBe('older');
});

test('the list fits a terminal, with two lines a thread where it is narrow', async () => {
  const { world } = twoAgents();
  const [thread] = await world.json(['threads', 'list']);
  const lines = (width) => threadTable([{ ...thread, about: 'x'.repeat(200) }], width).split('\n');
  expect(lines(120).map((line) => line.length === 120)).toEqual([false, true]);
  expect(lines(80)).toEqual([
    expect.stringMatching(/^thread .{1,65}outcome$/),
    expect.stringMatching(/^.{1,77} ok$/),
    `  ${'x'.repeat(77)}…`,
  ]);
  expect(await world.ok(['threads', 'search', 'nowhere'])).toBe('No thread matches.');
  expect(await createWorld().ok(['threads', 'list'])).toBe('No threads.');
});

test('rate takes its words in either order, and no stale thread while the catalog is off', async () => {
  const world = createWorld();
  const fault = async (...args) => (await world.tandem(['rate', ...args])).stderr.split('\n')[0];
  expect(await fault('good')).toBe(`tandem: The catalog has no delegated thread of ${world.project}.`);
  expect(await fault('god')).toBe('tandem: No rating was given: "god" is neither good nor bad.');
  world.addThread({ threadId: 'stale', originatingCwd: world.project });
  await world.ok(['rate', 'good', 'stale']);
  await world.ok(['config', 'set', 'threads', 'off']);
  expect(await fault('bad')).toContain('The setting "threads" is off');
  expect(world.thread('stale').rating).toBe('good');
});

test('resume says what to type after a topic in place of an id, or when the folder is gone', async () => {
  const { world, codex } = twoAgents();
  const fault = async (...args) => (await world.tandem(['threads', 'resume', ...args])).stderr;
  expect(await fault('stripe', 'webhook')).toMatch(/No thread's id starts with "stripe".*threads search/s);
  expect(await fault(codex.id, 'go on')).toContain('/work/shop is gone.\nName another with --cwd.');
});

test('search finds a word whose capitals are spelled differently', async () => {
  const world = createWorld();
  const { id } = new Rollout().turn(1000, 10, { prompt: 'Straße ΟΔΟΣΤΡΩΜΑ' }).save(world);
  expect(await idsOf(world)('search', 'STRASSE', 'ΟΔΟΣ')).toEqual([id]);
});

test('show tells the turns, and links a delegation to the session that made the call and no other', async () => {
  const world = createWorld();
  const rollout = new Rollout({ at: T0 + 2100 })
    .begin({ prompt: 'Check the schema' })
    .respond(1000, 10)
    .end()
    .save(world);
  const caller = new Session({ at: T0 - 1000 }).prompt('Ask Codex').respond(500, 5, {
    calls: [['mcp__codex__codex', { prompt: 'Check the schema' }]],
  });
  caller.now += 5000;
  caller.result(JSON.stringify({ threadId: rollout.id, content: 'done' }));
  caller
    .respond(600, 5, { calls: [['Write', { file_path: '/work/app/db.sql' }]] })
    .result()
    .respond(700, 5)
    .save(world);
  const bystander = new Session({ at: T0 - 2000 }).prompt();
  bystander.now += 20_000;
  bystander.respond(100, 1).save(world);
  expect(await world.json(['threads', 'show', rollout.id])).toMatchObject({
    delegatedBy: [{ threadId: caller.id, about: 'Ask Codex' }],
    turns: [{ number: 1, prompt: 'Check the schema', answer: 'a secret answer', outcome: 'ok', tokens: 1010 }],
  });
  const text = await world.ok(['threads', 'show', caller.id]);
  expect(text).toContain(`Delegated to\n  ${rollout.id} Check the schema`);
  expect(text).toContain('changed db.sql');
});

const cached = (tokens) => ({ usage: { cache_read_input_tokens: tokens } });
const times = (amount, step) => Array.from({ length: amount }, (_, index) => step(index));

test.each([
  [
    'only checked on a running command',
    (session) => times(30, () => session.respond(0, 1, { ...cached(1000), calls: [['BashOutput']] }).result('')),
  ],
  ['cache went cold, in 5 requests', (session) => times(5, () => session.respond(1000, 1))],
  ['the context that it started with', (session) => times(5, () => session.respond(0, 1, cached(1000)))],
  [
    'tool output',
    (session) =>
      session
        .respond(0, 1, { ...cached(1000), calls: [['Bash']] })
        .result('x'.repeat(200_000))
        .respond(50_000, 1, cached(1000)),
  ],
  ['resending the conversation', (session) => session.prompt().respond(50_000, 1, cached(1000))],
  ['1 request by subagents', (session, world) => session.subagent().respond(50_000, 1).save(world)],
  ["the model's own output", (session) => session.respond(0, 9000, cached(1000))],
])('the cost sentence says "%s" where that is so', async (phrase, plant) => {
  const world = createWorld();
  const session = new Session().turn(1000, 1);
  plant(session, world);
  session.save(world);
  expect((await world.ok(['threads', 'show', session.id])).match(/^About \d+% .*?(?=, and |\.$)/m)[0]).toContain(
    phrase,
  );
  const { spending } = await world.json(['threads', 'show', session.id]);
  expect(spending.causes.reduce((sum, { share }) => sum + share, 0)).toBeCloseTo(1);
});

test('a thread of 1,000 turns is told briefly, with its costliest turn', async () => {
  const world = createWorld();
  const rollout = new Rollout({ style: 'bare' });
  times(1000, (turn) => rollout.turn(turn === 499 ? 90_000 : 1000, 10, { prompt: `step ${turn + 1}` }));
  const text = await world.ok(['threads', 'show', rollout.save(world).id]);
  expect(text).toMatch(/ 500\. .*\n +asked +step 500\n/);
  expect(text).toContain('Left out: 988 turns');
  expect(text.length).toBeLessThan(3000);
});

test("a direct thread resumes by the start of its id, and Tandem's own words are not what a thread is about", async () => {
  const world = createWorld();
  const rollout = new Rollout({ cwd: world.root }).turn(1000, 10);
  const codex = addFakeCodex(world, [started(idAt(T0 + HOUR)), completed]);
  rollout.event('agent_message', { message: 'One paragraph.\n\nAnother.' }).save(world);
  await world.ok(['threads', 'resume', rollout.id.slice(0, 8), '--strategy=new', 'go on']);
  const [{ prompt }] = codex.calls();
  expect([prompt, withoutFraming(prompt)]).toEqual([expect.stringContaining('Another.'), 'go on']);
  expect(withoutFraming(withRole('the task', undefined))).toBe('the task');
  expect((await world.tandem(['threads', 'resume'])).stderr).toContain('tandem threads search');
});
