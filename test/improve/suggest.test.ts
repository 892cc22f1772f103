import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { weeklyReminder } from '../../src/improve/reminder.ts';
import { withLock } from '../../src/system/lock.ts';
import { holdImports } from '../support/hosts.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = 86_400_000;
const EFFORT = 'model.codex.primary.reasoning';
const iso = (offset) => new Date(Date.now() + offset).toISOString();
const rows = (length, fields, offset = -DAY) =>
  Array.from({ length }, () => ({ ts: iso(offset), origin: 'tandem', skill: 'review', ...fields }));
const fallbacks = (length, offset?) => rows(length, { outcome: 'fallback' }, offset);
const longReplies = () => rows(20, { outcome: 'ok', responseChars: 9000, viaAgent: false });
const ROUTE = 'token-efficiency-route-via-agent:review';

function troubledWorld(choices = {}) {
  const world = createWorld();
  world.configure({ model: { codex: { primary: { reasoning: 'high' } } }, ...choices });
  world.addRows([...fallbacks(6), ...longReplies()]);
  return {
    ...world,
    listed: async (...args) => (await world.json(['suggest', ...args])).candidates.map(({ id }) => id),
    effort: () => readJsonFile(world.tandemPath('config.json')).choices.model.codex.primary.reasoning,
    async refusal(...args) {
      const { exitCode, stdout, stderr } = await world.tandem(['suggest', ...args]);
      expect([exitCode, stdout]).toEqual([1, '']);
      return stderr;
    },
  };
}

test('apply prints before and after, a dry run changes nothing, and undo restores', async () => {
  const world = troubledWorld();
  expect(await world.ok(['suggest', '--apply=frequent-fallback', '--dry-run'])).toContain(`${EFFORT}: high → medium`);
  expect([world.effort(), await world.json(['suggest', '--history'])]).toEqual(['high', []]);

  expect(await world.ok(['suggest', '--apply=frequent-fallback'])).toContain(`${EFFORT}: high → medium`);
  expect([world.effort(), await world.listed()]).toEqual(['medium', [ROUTE]]);
  expect((await world.json(['analyze'])).changes).toMatchObject([{ id: 'frequent-fallback', state: 'measuring' }]);

  expect(await world.ok(['suggest', '--undo=frequent-fallback'])).toContain(`${EFFORT}: medium → high`);
  expect([world.effort(), await world.listed()]).toEqual(['high', ['frequent-fallback', ROUTE]]);
  expect(await world.json(['suggest', '--history'])).toMatchObject([{ decision: 'applied', state: 'undone' }]);
});

test('a number means the list that was last seen, whatever was logged or decided since', async () => {
  const world = troubledWorld();
  expect(await world.refusal('--apply=1')).toContain('none has been shown');
  await world.ok(['analyze']);
  world.addRows(rows(30, { outcome: 'timeout', skill: 'slow' }));
  expect(await world.json(['suggest', '--apply=1'])).toMatchObject({ id: 'frequent-fallback' });
  await world.ok(['suggest', '--history']);
  expect(await world.json(['suggest', '--reject=2'])).toMatchObject({ id: ROUTE });
  expect(await world.refusal('--apply=1')).toContain('already applied');
  expect(await world.refusal('--apply=3')).toContain('had 2 candidates');
  expect(world.effort()).toBe('medium');
});

test('an applied candidate returns only on evidence from after the change', async () => {
  const world = troubledWorld();
  await world.ok(['suggest', '--apply=frequent-fallback']);
  world.addRows([...fallbacks(4, 1000), ...rows(1, { outcome: 'fallback', startedAt: iso(-DAY) }, 1000)]);
  expect(await world.listed('--until', iso(DAY))).toEqual([ROUTE]);
  world.addRows(fallbacks(1, 1000));
  expect(await world.listed('--until', iso(DAY))).toContain('frequent-fallback');
  await world.ok(['suggest', '--apply=1']);
  expect(world.effort()).toBe('low');
  for (const effort of ['medium', 'high']) {
    await world.ok(['suggest', '--undo=frequent-fallback']);
    expect(world.effort()).toBe(effort);
  }
});

test('a rejection lasts until it is undone or expires', async () => {
  const world = troubledWorld();
  await world.ok(['suggest', '--reject=frequent-fallback', '--reason', 'we need the depth']);
  await world.ok(['suggest', `--reject=${ROUTE}`, '--for=2d']);
  world.addRows(fallbacks(20, 0));
  expect(await world.listed()).toEqual([]);
  expect(await world.listed('--until', iso(3 * DAY))).toEqual([ROUTE]);
  expect(await world.ok(['suggest', '--history'])).toContain('we need the depth');
  expect(await world.refusal('--apply=frequent-fallback')).toContain('--undo=frequent-fallback');
  await world.ok(['suggest', '--undo=frequent-fallback']);
  expect(await world.listed()).toEqual(['frequent-fallback']);
});

test('a candidate is rejected once, so that one undo reopens it', async () => {
  const world = troubledWorld();
  await world.listed();
  await world.ok(['suggest', '--reject=1']);
  expect(await world.refusal('--reject=1', '--for=2d')).toContain('already rejected');
  await world.ok(['suggest', '--undo=frequent-fallback']);
  expect(await world.listed()).toContain('frequent-fallback');
});

test("codex-on-claude's rejection of a rule covers its candidates", async () => {
  const world = troubledWorld();
  const decision = { ts: iso(-DAY), candidateId: 'token-efficiency-route-via-agent', decision: 'rejected' };
  put(world.tandemPath('improvements', 'old.json'), decision);
  expect(await world.listed()).toEqual(['frequent-fallback']);
});

test('apply and undo refuse, naming the value, if the user changed it meanwhile', async () => {
  const world = troubledWorld();
  await world.listed();
  await world.ok(['config', 'set', EFFORT, 'xhigh']);
  expect(await world.refusal('--apply=1')).toContain(`${EFFORT} has changed meanwhile: it is now xhigh, and was high`);
  await world.listed();
  await world.ok(['suggest', '--apply=1']);
  await world.ok(['config', 'set', EFFORT, 'low']);
  expect(await world.refusal('--undo=frequent-fallback')).toContain('it is now low, and was high');
  expect(world.effort()).toBe('low');
});

test('a refusal changes none of the threads, and undo keeps a routine that was filled in', async () => {
  const world = troubledWorld();
  const thread = (threadId, status) => ({ threadId, status, title: 'x', tags: ['auth'], lastUsedAt: iso(-30 * DAY) });
  for (const id of 'abcde') world.addThread(thread(id, 'active'));
  await world.listed();
  world.addThread(thread('e', 'resolved'));
  expect(await world.refusal('--apply=stale-active-threads')).toContain('thread e status');
  expect(world.thread('a').status).toBe('active');

  await world.ok(['suggest', '--apply=tag-cluster-routine']);
  const routine = world.tandemPath('routines', 'auth.json');
  put(routine, { ...readJsonFile(routine), promptTemplate: 'Audit {{file}}' });
  expect(await world.refusal('--undo=tag-cluster-routine')).toContain('routine auth');
  expect(existsSync(routine)).toBe(true);
});

describe('a decision that is cut short', () => {
  function idleWorld() {
    const world = createWorld();
    for (const threadId of 'abc') world.addThread({ threadId, title: 'x', lastUsedAt: '2020-01-01T00:00:00Z' });
    const statuses = () => [...'abc'].map((id) => world.thread(id).status ?? 'active');
    /** Holds the last thread's lock, so that the command stops before it. */
    const stoppedAtLast = (action, reached, meanwhile) =>
      withLock('thread-c', async () => {
        const command = world.tandem(['suggest', `--${action}=stale-active-threads`]);
        await vi.waitFor(() => expect(statuses()).toEqual(reached), { timeout: 20_000 });
        await meanwhile(command);
        return { command };
      });
    return { ...world, statuses, stoppedAtLast };
  }
  const kill = (command) => command.kill('SIGKILL') && command;

  test.each([
    ['apply', ['archived', 'archived', 'active']],
    ['undo', ['active', 'active', 'archived']],
  ])('by kill -9 during %s is taken back by undo', async (action, reached) => {
    const world = idleWorld();
    if (action === 'undo') await world.ok(['suggest', '--apply=stale-active-threads']);
    await world.stoppedAtLast(action, reached, kill);
    await world.ok(['suggest', '--undo=stale-active-threads']);
    expect(world.statuses()).toEqual(['active', 'active', 'active']);
    expect((await world.json(['suggest'])).candidates).toHaveLength(1);
  });

  test("by the user's own change leaves no trace", async () => {
    const world = idleWorld();
    const resolve = () => world.addThread({ threadId: 'c', status: 'resolved' });
    const { command } = await world.stoppedAtLast('apply', ['archived', 'archived', 'active'], resolve);
    expect((await command).stderr).toContain('thread c status has changed meanwhile');
    expect(world.statuses()).toEqual(['active', 'active', 'resolved']);
    expect(await world.json(['suggest', '--history'])).toEqual([]);
  });
});

test('undo passes over a setting that is back already', async () => {
  const world = troubledWorld();
  await world.ok(['suggest', '--apply=frequent-fallback']);
  await world.ok(['config', 'set', EFFORT, 'high']);
  expect(await world.json(['suggest', '--undo=frequent-fallback'])).toMatchObject({ decision: 'undone', changes: [] });
  expect(await world.listed()).toContain('frequent-fallback');
});

test('for lost threads that are not in the catalog, the step resumes only those that Codex has', async () => {
  const world = createWorld();
  world.addRows(['kept', 'gone'].flatMap((threadId) => rows(1, { threadId, outcome: 'session-not-found' })));
  put(world.codexPath('sessions', 'rollout-2026-05-19T10-00-00-kept.jsonl'), '');
  const { steps } = await world.json(['suggest', '--apply=resume-fallback']);
  expect(steps).toEqual([expect.stringMatching(/Codex still has kept: .*threads resume.*tandem run/)]);
});

test('with nothing to change, apply records the decision and prints the step', async () => {
  const world = createWorld();
  world.addRows(fallbacks(5));
  expect(await world.ok(['suggest', '--apply=frequent-fallback'])).toContain('Your step: ');
  expect(await world.json(['analyze'])).toMatchObject({ candidates: [], changes: [{ state: 'done' }] });
});

test('of parallel applies, one makes the change', async () => {
  const world = troubledWorld();
  await world.listed();
  const results = await Promise.all([1, 2, 3, 4].map(() => world.tandem(['suggest', '--apply=1'])));
  expect(results.map(({ exitCode }) => exitCode).sort()).toEqual([0, 1, 1, 1]);
  expect([world.effort(), filesUnder(world.tandemPath('improvements')).length]).toEqual(['medium', 1]);
});

test.each([
  [['--apply=nope'], 'No candidate has the id'],
  [['--undo=nope'], 'No decision is in force'],
  [['--apply=1', '--reject=1'], 'cannot be used with'],
  [['--for=30d'], 'Use it with --reject'],
  [['--reject=1', '--for=soon'], 'such as 90s'],
])('%j is refused', async (args, message) => {
  expect(await troubledWorld().refusal(...args)).toContain(message);
});

describe('where Tandem is installed', () => {
  const installed = (world) => filesUnder(world.claudePath('skills')).map((file) => readFileSync(file, 'utf8'));

  test('routing a skill rewrites it, and undo brings it back', async () => {
    const world = createWorld();
    await world.ok(['install', '--yes']);
    const before = installed(world);
    world.addRows(rows(5, { skill: 'codex-review', responseChars: 9000, viaAgent: false }));
    expect(await world.ok(['suggest', '--apply=token-efficiency-route-via-agent'])).toContain('Restart Claude Code');
    expect(installed(world)).not.toEqual(before);
    await world.ok(['suggest', '--undo=token-efficiency-route-via-agent']);
    expect(installed(world)).toEqual(before);
  });

  test('a gate that went missing is put back', async () => {
    const world = createWorld();
    world.configure({ usageMode: 'none' }, { usageModeSetAt: iso(-2 * DAY) });
    await world.ok(['install', '--yes']);
    put(world.claudePath('settings.json'), {});
    world.addRows(rows(1, { origin: 'shell' }));
    await world.ok(['suggest', '--apply=usage-mode-drift:none']);
    expect(JSON.stringify(readJsonFile(world.claudePath('settings.json')).hooks.PreToolUse)).toContain('gate');
  });
});

describe('the reminder at the start of a session', () => {
  test('speaks at most once a week, and only of new advice', async () => {
    const world = troubledWorld({ improvementLoop: 'periodic' });
    holdImports(world);
    expect(await world.ok(['suggest', '--session-start'])).toMatch(/^Tandem has 2 new suggestions .*"\.$/);
    expect(await weeklyReminder(() => undefined, Date.now() + 8 * DAY)).toBeUndefined();
    world.addRows(rows(9, { outcome: 'timeout' }, 9 * DAY));
    expect(await weeklyReminder(() => undefined, Date.now() + 14 * DAY)).toBeUndefined();
    expect(await weeklyReminder(() => undefined, Date.now() + 16 * DAY)).toContain('1 new suggestion (timeout-tuning)');
  });

  test('is silent unless the loop is periodic, and never fails', async () => {
    const world = troubledWorld();
    holdImports(world);
    const silent = { exitCode: 0, stdout: '', stderr: '' };
    expect(await world.tandem(['suggest', '--session-start'])).toMatchObject(silent);
    put(world.tandemPath('config.json'), '{');
    expect(await world.tandem(['suggest', '--session-start'])).toMatchObject(silent);
  });
});
