// A first import may leave old files for later, which must change no result.
import { readFileSync, rmSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { dailySums } from '../../src/analyze/daily/sums.ts';
import { afterImport, importFirst } from '../../src/cli/import-first.ts';
import { currentReport } from '../../src/improve/kept-report.ts';
import { appendRequests, readRequests } from '../../src/log/request-lines.ts';
import { listRequestFiles } from '../../src/log/store.ts';
import { DAY_MS, HOUR_MS, utcDay } from '../../src/system/time.ts';
import { Rollout, Session, Transcript } from '../support/history.ts';
import { releasedHome } from '../support/released-home.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const until = Date.now();
const OPTIONS = { import: true, days: 7, until };
const ago = (days) => until - days * DAY_MS;
const LISTED = { model: 'claude-opus-4-6' };

afterEach(() => vi.restoreAllMocks());

/** Gives each agent enough old bytes to be worth leaving. They take no room on the disk. */
function addBallast(world) {
  for (const path of [new Session({ at: ago(300) }).path(world), new Rollout({ at: ago(300) }).path(world)]) {
    truncateSync(put(path, ''), 33 * 2 ** 20);
    utimesSync(path, new Date(ago(300)), new Date(ago(300)));
  }
}

async function figures(unstored?) {
  const sums = await dailySums({ unstored });
  // Older delegations fill the catalog, and its rules are then quiet instead of skipped.
  const { rules, ...report } = await currentReport({ ...OPTIONS, unstored });
  return { report, sums: new Set(sums.filter(({ day }) => day >= utcDay(ago(14)))) };
}

/** Compares the first result, and the record once the rest is imported, with those of one whole import. */
async function expectSameAsWhole(world) {
  addBallast(world);
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  // This keeps the import of the rest from starting in the background.
  const onExit = vi.spyOn(process, 'once').mockReturnThis().mockClear();
  const first = await afterImport(OPTIONS, figures, ({ report }) => report);
  const wasDeferred = onExit.mock.calls.some(([event]) => event === 'exit');
  await importFirst(OPTIONS);
  const allSums = await dailySums();

  rmSync(world.tandemPath(), { recursive: true });
  expect(first).toEqual(await figures(await importFirst(OPTIONS)));
  expect(new Set(allSums)).toEqual(new Set(await dailySums()));
  return { ...first.report, wasDeferred };
}

/** Each begins at one time and goes on at a later one, in the same file or in another. */
const STORIES = {
  session: (world, at, later) =>
    Object.assign(new Session({ at }).prompt().respond(900, 9, LISTED), { now: later })
      .prompt()
      .respond(800, 8, LISTED)
      .save(world),
  sessionFork: (world, at, later) =>
    Object.assign(new Session({ at }).prompt().respond(700, 7, LISTED).save(world).fork(), { now: later })
      .prompt()
      .respond(600, 6, LISTED)
      .save(world),
  lateSubagent: (world, at, later) =>
    Object.assign(new Session({ at }).prompt().respond(500, 5, LISTED).save(world).subagent(), { now: later })
      .respond(400, 4, LISTED)
      .save(world),
  thread: (world, at, later, style) => new Rollout({ at, style }).turn(9000, 90).turn(80, 8, { at: later }).save(world),
  threadFork: (world, at, later, style) =>
    new Rollout({ at, style }).turn(7000, 70).save(world).fork({ at: later }).turn(60, 6).save(world),
  delegations(world, at, later, style) {
    const rollout = new Rollout({ at, style });
    new Transcript().delegate(rollout.turn(5000, 50)).save(world, `${rollout.id}-a`);
    new Transcript().delegate(rollout.turn(40, 4, { at: later }).save(world)).save(world, `${rollout.id}-b`);
  },
};

test('any history gives the same first report as a whole import does, and the same log in the end', async () => {
  const world = createWorld();
  const age = fc.oneof(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 7, max: 30 }));
  const story = fc.tuple(age, age, fc.constantFrom('records', 'totals', 'bare'));
  const names = Object.keys(STORIES);
  const deferred = [];
  const property = fc.asyncProperty(fc.tuple(...names.map(() => story)), async (stories) => {
    for (const path of [world.tandemPath(), world.codexPath(), world.claudePath()])
      rmSync(path, { recursive: true, force: true });
    for (const [index, [one, other, style]] of stories.entries()) {
      const at = ago(Math.max(one, other)) + index * HOUR_MS;
      STORIES[names[index]](world, at, ago(Math.min(one, other)) + (index + 0.5) * HOUR_MS, style);
    }
    deferred.push((await expectSameAsWhole(world)).wasDeferred);
  });
  await fc.assert(property, { seed: 27, numRuns: 3, endOnFailure: true });
  expect(deferred).toContain(true);
});

function loadSkills(at, used?) {
  const names = ['deploy', 'idle'];
  const content = names.map((name) => `- ${name}: ${'x'.repeat(4000)}`).join('\n');
  return new Session({ at })
    .prompt()
    .add({ attachment: { type: 'skill_listing', names, content }, type: 'attachment' })
    .respond(14_000, 10, { ...LISTED, calls: used ? [['Skill', { skill: used }]] : [] });
}

test('a skill that only old history used is not called unused', async () => {
  const world = createWorld();
  for (const days of [1, 2, 3, 4, 5]) loadSkills(ago(days)).save(world);
  loadSkills(ago(100), 'deploy').save(world);
  const { candidates } = await expectSameAsWhole(world);
  expect(candidates[0].evidence).toContain('never used: 1 skill (idle)');
});

test('a skill that was used since the advice was shown is not switched off', async () => {
  const world = createWorld();
  for (const days of [1, 2, 3, 4, 5]) loadSkills(ago(days)).save(world);
  expect(await world.ok(['suggest'])).toContain('deploy');
  loadSkills(ago(0.01), 'deploy').save(world);
  const { stderr } = await world.tandem(['suggest', '--apply=startup-context']);
  expect(stderr).toContain('has changed since you saw it');
});

test('an old bill prices a model that the list lacks', async () => {
  const world = createWorld();
  new Session({ at: ago(1) }).turn(1000, 10).save(world);
  const old = new Session({ at: ago(100) }).turn(1000, 10);
  const modelUsage = { 'claude-a': { inputTokens: 1000, outputTokens: 10, costUSD: 7 } };
  old.records.push({ type: 'cost-state', sessionId: old.id, startTime: ago(100), totalDuration: 3000, modelUsage });
  old.save(world);
  expect((await expectSameAsWhole(world)).usage.total.costUsd).toBeCloseTo(7);
});

test('an old turn tells the repository of a worktree that is gone', async () => {
  const world = createWorld();
  const git = { repository_url: 'https://example.com/app.git' };
  put(join(world.project, '.git', 'HEAD'), '');
  new Rollout({ at: ago(100), cwd: world.project, git }).turn(1000, 10).save(world);
  new Rollout({ at: ago(1), cwd: '/gone', git }).turn(1000, 10).save(world);
  expect((await expectSameAsWhole(world)).usage.projects).toMatchObject([{ project: world.project }]);
});

test('the first report after an upgrade reads everything, and removes the names that 0.2.0 should not have kept', async () => {
  const world = await releasedHome('0.2.0').open();
  addBallast(world);
  const stored = listRequestFiles().flatMap(({ day }) => [...readRequests(day).values()]);
  const rollouts = filesUnder(world.codexPath('sessions')).join();
  const readable = stored.filter(({ threadId }) => rollouts.includes(threadId));
  appendRequests(readable.map((request) => ({ ...request, tools: ['canary'] })));
  const leaks = () => filesUnder(world.tandemPath()).filter((file) => readFileSync(file).includes('canary'));
  expect(leaks()).not.toEqual([]);
  await world.ok([]);
  expect(leaks()).toEqual([]);
});
