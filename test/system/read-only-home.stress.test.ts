// Inside an agent's sandbox every write to the home fails with EROFS. Only Node's writes are made to fail here, so
// the test also checks that nothing else, such as DuckDB, wrote there.
import { expect, test } from 'vitest';
import { THREAD } from '../support/fake-codex.ts';
import { treeOf, withFault } from '../support/faults/index.ts';
import { Rollout, Transcript } from '../support/history.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = 86_400_000;
const iso = (offset) => new Date(Date.now() + offset).toISOString();
const TOTALS = 'select count(*)::int turns, sum(inputTokens)::int tokens from turns';

/** History that was never imported, a job whose owner is gone, and `rows` rows of a kilobyte in an earlier month. */
function usedMachine(rows) {
  const world = createWorld();
  const limits = {
    primary: { window_minutes: 300, used_percent: 42, resets_at: Math.round(Date.now() / 1000) + 3600 },
  };
  const rollout = new Rollout({ at: Date.now() - 60_000 }).turn(1000, 10, { limits });
  new Transcript().delegate(rollout).save(world);
  rollout.save(world);
  const row = { origin: 'tandem', skill: 'review', inputTokens: 1 };
  world.configure({ model: { codex: { primary: { reasoning: 'high' } } } });
  world.addRows(Array.from({ length: 6 }, () => ({ ...row, ts: iso(-DAY), outcome: 'fallback' })));
  world.addRows(
    Array.from({ length: rows }, () => ({ ...row, ts: iso(-70 * DAY), outcome: 'ok', cwd: 'x'.repeat(1000) })),
  );
  const read = async (...args) => {
    const { exitCode, stdout, stderr } = await withFault(world, { kind: 'readonly', under: world.home }, [
      ...args,
      '--format=json',
    ]);
    expect(exitCode, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  return { world, read };
}

test.each([
  ['a small log', 0],
  ['a log over 8 MiB', 9000],
])('the reading commands give the full answer, with %s', async (_, rows) => {
  const { world, read } = usedMachine(rows);
  const owner = world.run('true', []);
  await owner;
  const job = { jobId: 'j0123456789', agent: 'codex', pid: owner.pid, startedAt: iso(-1000), deadline: iso(DAY) };
  const rest = { isBackground: true, newThread: true, cwd: '/', sandbox: 'read-only', turnIds: [], warnings: [] };
  put(world.tandemPath('jobs', `${job.jobId}.json`), { ...job, ...rest });
  await world.ok(['threads', 'new', THREAD]);
  const before = treeOf(world.home);

  // These two never import, so they answer from the log and the catalog.
  expect(await read('query', TOTALS)).toEqual([{ turns: rows + 6, tokens: rows + 6 }]);
  const listed = await read('threads', 'list');
  expect(listed).toMatchObject([{ threadId: THREAD }, { about: 'a secret prompt', tokens: 1010 }]);
  expect((await read('threads', 'show', listed[1].threadId)).turns).toMatchObject([{ answer: 'a secret answer' }]);
  const { summary } = await read('analyze', '--days=90');
  expect(JSON.stringify(await read('quota'))).toContain('"usedPercent":42');
  expect((await read('suggest')).candidates.map(({ id }) => id)).toContain('frequent-fallback');
  expect(await read('jobs', 'list')).toMatchObject([{ jobId: job.jobId, outcome: 'lost' }]);
  expect(treeOf(world.home)).toEqual(before);
  expect(summary).toEqual((await world.json(['analyze', '--days=90'])).summary);
  expect(await world.query(TOTALS)).toEqual([{ turns: rows + 7, tokens: rows + 1006 }]);
});

test('a command that must write says that it cannot, and how to allow it', async () => {
  const { world } = usedMachine(0);
  const { exitCode, stderr } = await withFault(world, { kind: 'readonly', under: world.home }, ['import']);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/read-only file system.*allowWrite/s)]);
});
