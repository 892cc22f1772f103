import { readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { addFakeCodex, completed, started, THREAD } from '../support/fake-codex.ts';
import { hookPayload } from '../support/install.ts';
import { filesUnder, put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const OTHER = '019b0000-0000-7000-8000-0000000000bb';
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

test('an update keeps every field that it does not name, known or not', async () => {
  const world = createWorld({ homeName: 'a [1] é' });
  const stored = {
    threadId: THREAD,
    title: 'Kept',
    custom: [1],
    scope: { files: ['a'], sandbox: 'read-only', extra: 1 },
  };
  put(
    world.tandemPath('threads', `${THREAD}.json`),
    `\ufeff${JSON.stringify(stored, null, 2).replaceAll('\n', '\r\n')}`,
  );
  const threads = (...args) => world.ok(['threads', ...args]);
  await threads('new', '019a0000', '--approval-policy=never', '--tags=a, b', '--skill', 'codex-fix', '--bump-turn');
  await threads('new', '019a', '--title=Kept');
  await threads('goal', '019a', 'ship', 'it');
  await threads('incident', '019A', '--issue=x=y', '--resolution', 'retried');
  await threads('tag', '019a', '--add=c,a', '--remove=b');
  await threads('status', '019a', 'resolved');
  await threads('fallback', '019a', 'new');
  expect(await world.json(['threads', 'list'])).toMatchObject([
    {
      ...stored,
      scope: { ...stored.scope, approvalPolicy: 'never' },
      tags: ['a', 'c'],
      originatingSkill: 'codex-fix',
      turnCount: 1,
      status: 'resolved',
      fallbackStrategy: 'new',
      summaries: [{ kind: 'goal', text: 'ship it' }],
      incidents: [{ issue: 'x=y', resolution: 'retried', outcome: null }],
    },
  ]);
});

test('list, latest and search filter, newest first', async () => {
  const world = createWorld();
  world.addThread({ threadId: 'old', lastUsedAt: daysAgo(9), tags: ['auth'], status: 'archived', title: 'Café login' });
  world.addThread({
    threadId: 'new',
    lastUsedAt: daysAgo(1),
    originatingSkill: 'fix',
    summaries: [{ text: 'LOGIN loop' }],
  });
  put(world.tandemPath('threads', 'index.json'), { threads: [] });
  const ids = async (...args) => (await world.json(['threads', ...args])).map(({ threadId }) => threadId);
  expect(await ids('list')).toEqual(['new', 'old']);
  expect(await ids('list', '--since=7d')).toEqual(['new']);
  expect(await ids('list', '--tag=auth', '--status=archived')).toEqual(['old']);
  expect(await ids('list', '--skill=fix')).toEqual(['new']);
  expect(await ids('search', 'login')).toEqual(['new', 'old']);
  expect(await ids('search', 'login', 'cafe\u0301')).toEqual(['old']);
  expect(await world.ok(['threads', 'latest', '--status=archived'])).toBe('old');
  expect((await world.tandem(['threads', 'latest', '--status=resolved'])).exitCode).toBe(1);
});

test.each([
  [['note', '../../escape', 'x'], 'is not a thread id'],
  [['new', '..'], 'is not a thread id'],
  [['new', 'index'], 'is not a thread id'],
  [['remove', '/etc/passwd'], 'is not a thread id'],
  [['note', '019', 'x'], '2 threads start with'],
  [['show', 'ffff'], 'threads list'],
  [['status', THREAD, 'done'], 'active, resolved, archived'],
  [['note', THREAD, 'x'.repeat(10_001)], 'limit of 10,000'],
  [['list', '--since=lately'], 'Give a date'],
])('bad input %# is refused and changes nothing', async (args, message) => {
  const world = createWorld();
  const files = [THREAD, OTHER].map((threadId) => world.addThread({ threadId }));
  const before = files.map((file) => readFileSync(file, 'utf8'));
  const { exitCode, stderr } = await world.tandem(['threads', ...args]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(message)]);
  expect(filesUnder(world.root).filter((file) => file.endsWith('.json'))).toEqual(files);
  expect(files.map((file) => readFileSync(file, 'utf8'))).toEqual(before);
});

test('a damaged thread is reported, left alone and hides no other', async () => {
  const world = createWorld();
  world.addThread({ threadId: OTHER });
  const file = put(world.tandemPath('threads', `${THREAD}.json`), '{"threadId": "');
  expect(await world.tandem(['threads', 'note', THREAD, 'x'])).toMatchObject({ exitCode: 1 });
  expect((await world.tandem(['threads', 'show', '019a'])).stderr).toContain(file);
  expect(await world.tandem(['threads', 'list'])).toMatchObject({
    stdout: expect.stringContaining(OTHER),
    stderr: expect.stringContaining(file),
  });
  expect(readFileSync(file, 'utf8')).toBe('{"threadId": "');
});

test('titles and notes stay text in the terminal, and files are private', async () => {
  const world = createWorld();
  await world.ok(['threads', 'new', 'a', '--title=one\u001b[31m\ntwo']);
  expect(await world.ok(['threads', 'list'])).toContain('one two');
  expect(await world.ok(['threads', 'show', 'a'])).toContain('one two');
  const modes = [world.tandemPath(), world.tandemPath('threads', 'a.json')].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600]);
});

test('resume follows the strategy: ask runs nothing without a terminal, and new carries the notes', async () => {
  const world = createWorld();
  const codex = addFakeCodex(world, [started(OTHER), completed]);
  const summaries = ['first', 'second', 'third', 'fourth'].map((text) => ({ kind: 'decision', text }));
  world.addThread({
    threadId: 'by-hand',
    summaries,
    model: 'm',
    originatingCwd: world.root,
    scope: { sandbox: 'read-only' },
  });
  const asked = await world.ok(['threads', 'resume', 'by-hand', 'go']);
  expect([asked.match(/first|second|third|fourth/g), codex.calls()]).toEqual([['second', 'third', 'fourth'], []]);

  await world.ok(['threads', 'fallback', 'by-hand', 'new']);
  await world.ok(['threads', 'resume', 'by-hand', 'go', 'on']);
  expect(codex.last()).toMatchObject({ sandbox: 'read-only', cwd: world.root, model: 'm' });
  expect(codex.last()).not.toHaveProperty('threadId');
  expect(codex.calls()[0].prompt).toMatch(/decision: first.*decision: fourth\n\ngo on$/s);
  expect(world.thread(OTHER).summaries).toEqual(summaries);
});

test('rate records on the latest thread or a named one', async () => {
  const world = createWorld();
  world.addThread({ threadId: THREAD, lastUsedAt: daysAgo(2) });
  world.addThread({ threadId: OTHER, lastUsedAt: daysAgo(1) });
  await world.ok(['rate', 'good']);
  await world.ok(['rate', '019a', 'bad']);
  await world.ok(['rate', '019a', '--acted=no']);
  expect(await world.query('select rating, acted from threads order by threadId')).toEqual([
    { rating: 'bad', acted: false },
    { rating: 'good', acted: null },
  ]);
  expect((await world.tandem(['rate', '019a', 'great'])).stderr).toContain('is not a rating');
});

test('64 notes and 64 hooks on one thread, with kill -9 among them, lose no acknowledged write', async () => {
  const world = createWorld();
  const payload = hookPayload('PostToolUse.mcp-structured');
  const { threadId } = JSON.parse(payload.tool_response);
  world.addThread({ threadId });
  const hook = (n) =>
    world.run(process.execPath, [repoPath('dist', 'hook.cjs'), 'log'], {
      input: JSON.stringify({ ...payload, tool_use_id: `toolu_${n}` }),
    });
  const notes = Array.from({ length: 64 }, (_, n) => world.tandem(['threads', 'note', threadId, `note ${n}`]));
  const hooks = Array.from({ length: 64 }, (_, n) => hook(n));
  // So many processes would starve the tests in the other workers.
  for (const { pid } of [...notes, ...hooks]) setPriority(pid, 10);

  // The worst moment to die is while holding the lock.
  const holderFile = world.tandemPath('run', 'locks', `thread-${threadId}.holder`);
  const killed = new Set();
  let isOver = false;
  const all = Promise.all([...notes, ...hooks]).finally(() => {
    isOver = true;
  });
  for (; !isOver && killed.size < 4; await sleep(1)) {
    const text = await readFile(holderFile, 'utf8').catch(() => '');
    const holder = [...notes, ...hooks].find(({ pid }) => text.includes(`"pid":${pid},`));
    if (holder?.kill('SIGKILL')) killed.add(holder.pid);
  }
  const results = await all;

  const acknowledged = (from) => results.slice(from, from + 64).flatMap(({ exitCode }, n) => (exitCode === 0 ? n : []));
  expect(killed.size).toBeGreaterThan(0);
  expect(acknowledged(0).length + acknowledged(64).length).toBeGreaterThanOrEqual(128 - killed.size);
  const { summaries, turnCount } = world.thread(threadId);
  expect(summaries.map(({ text }) => text)).toEqual(expect.arrayContaining(acknowledged(0).map((n) => `note ${n}`)));
  expect(world.rows().map(({ toolUseId }) => toolUseId)).toEqual(
    expect.arrayContaining(acknowledged(64).map((n) => `toolu_${n}`)),
  );
  expect(turnCount).toBeGreaterThanOrEqual(acknowledged(64).length);
}, 240_000);
