import { readFileSync, rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDiff } from '../../src/improve/quality/diff.ts';
import { PLAIN_PATCH } from '../../src/improve/quality/repository.ts';
import { createCheckpoint } from '../../src/runner/workspace/checkpoint.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import { folderIn } from '../support/repository.ts';
import { addScriptedCodex, BUG_LINE, source } from '../support/reviewer.ts';
import { ADVICE, reviews } from '../support/reviews.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const FINDS_THREE = `({ answer }) => ({ text: answer(['a.js', ${BUG_LINE}], ['./b.js', ${BUG_LINE}], ['a.js', null]) })`;
const WRITES = `({ fs, call }) => (fs.appendFileSync('a.js', '\\nconst PRIVATE' + call + ' = true;'), {})`;

async function working(script) {
  const world = createWorld();
  const repository = folderIn(world);
  await repository.commit({ 'a.js': source('a', ''), 'b.js': source('b', '') });
  addScriptedCodex(world, script);
  return { world, repository };
}

async function reviewed() {
  const { world, repository } = await working(FINDS_THREE);
  repository.write({ 'a.js': source('a', 'PRIVATE bug'), 'b.js': source('b', 'PRIVATE bug') });
  await world.ok(['review']);
  return { world, repository };
}

/** Makes each trace this many days old. */
function age(world, days) {
  for (const file of filesUnder(world.tandemPath('run', 'traces'))) {
    put(file, { ...readJsonFile(file), endedAt: isoTime(Date.now() - days * DAY_MS) });
  }
}

async function settled(world, columns) {
  await world.ok(['import']);
  return world.query(`SELECT ${columns} FROM turns ORDER BY startedAt`);
}

const acted = async (world) =>
  Object.values((await settled(world, 'blockingFindings, followedFindings, actedFindings'))[0]);
const fates = async (world) => (await settled(world, 'edits')).map(({ edits }) => edits);
const write = (world) => world.json(['run', '--sandbox=workspace-write', 'Add a line']);

test('a finding counts as acted on once its lines change, and not when they only move', async () => {
  const { world, repository } = await reviewed();
  expect(await acted(world)).toEqual([3, null, null]);
  repository.write({ 'b.js': `// A new first line\n${source('b', '    PRIVATE  bug')}` });
  age(world, 2);
  expect(await acted(world)).toEqual([3, 2, 0]);

  repository.write({ 'a.js': source('a', 'mended') });
  const before = repository.gitState();
  expect(await acted(world)).toEqual([3, 2, 1]);
  expect(repository.gitState()).toEqual(before);
  for (const file of filesUnder(world.tandemPath()))
    expect(readFileSync(file, 'utf8'), file).not.toMatch(/PRIVATE|FINDING|a\.js/);
});

test('another branch, or a repository that is gone, tells nothing', async () => {
  const { world, repository } = await reviewed();
  await repository.git('checkout', '-qfb', 'other');
  age(world, 2);
  expect(await acted(world)).toEqual([3, null, null]);
  rmSync(repository.path('.git'), { recursive: true });
  expect(await acted(world)).toEqual([3, null, null]);
});

test("a review of an older commit is not held against lines that are no longer that commit's", async () => {
  const { world, repository } = await working(FINDS_THREE);
  await repository.commit({ 'a.js': 'rewritten\n'.repeat(20) });
  await world.ok(['review', '--commit=HEAD^']);
  age(world, 2);
  expect(await acted(world)).toEqual([3, 1, 0]);
});

test('the next review settles the last one, and a running trial hears of it', async () => {
  const { world, repository } = await working(FINDS_THREE);
  world.addRows(reviews(12, Date.now() - DAY_MS));
  await world.ok(['suggest', `--trial=${ADVICE}`]);
  for (const line of ['bug', 'mended']) {
    repository.write({ 'a.js': source('a', line) });
    await world.ok(['review']);
  }
  const { turns } = readJsonFile(filesUnder(world.tandemPath('improvements', 'trials'))[0]);
  expect(turns[0]).toMatchObject({ blockingFindings: 3, followedFindings: 2, actedFindings: 1 });
});

test('a write turn is kept once a commit on any branch has it, and undone once it is gone for a day', async () => {
  const { world, repository } = await working(WRITES);
  await write(world);
  expect(await fates(world)).toEqual([null]);
  await repository.git('checkout', '-qb', 'feature');
  await repository.commit({ 'b.js': 'more work' });
  await repository.git('checkout', '-q', '-');
  await write(world);
  await repository.git('checkout', '-q', '.');
  expect(await fates(world)).toEqual(['kept', null]);
  age(world, 2);
  expect(await fates(world)).toEqual(['kept', 'undone']);
});

test('an undo counts at once against just its own turn, and is taken back with that undo', async () => {
  const { world } = await working(WRITES);
  await write(world);
  const { undo } = await world.json(['jobs', 'undo', (await write(world)).jobId]);
  expect(await fates(world)).toEqual([null, 'undone']);
  await world.ok(['collab', 'undo', undo]);
  expect(await fates(world)).toEqual([null, 'open']);
});

test("a checkpoint's restore undoes the turns since it was taken, and no earlier one", async () => {
  const { world } = await working(WRITES);
  await write(world);
  const checkpoint = await createCheckpoint(world.project);
  await write(world);
  await world.ok(['collab', 'restore', checkpoint]);
  expect(await fates(world)).toEqual([null, 'undone']);
});

test('a patch is read as git wrote it, whatever its lines and names look like', async () => {
  const line = fc.constantFrom('-- a/x', '++ b/x', '@@ -1 +1 @@', 'diff --git a/x b/x', '\\ note', '', 'one', 'two');
  const cases = fc.sample(fc.tuple(fc.array(line), fc.array(line), fc.constantFrom('', ' x', '"é', '\t\\')), {
    seed: 1,
    numRuns: 60,
  });
  const files = (side) =>
    Object.fromEntries(cases.map((one, index) => [`f${index}${one[2]}`, [...one[side], 'end'].join('\n')]));
  const repository = folderIn(createWorld());
  await repository.commit(files(0));
  await repository.commit(files(1));
  for (const context of ['--unified=0', '--unified=2']) {
    const parsed = parseDiff(await repository.git('diff', ...PLAIN_PATCH, context, 'HEAD^', 'HEAD'));
    for (const [index, [before, after, suffix]] of cases.entries()) {
      const { added = [], removed = [] } = parsed.find(({ path }) => path === `f${index}${suffix}`) ?? {};
      expect([...before, ...added].sort()).toEqual([...after, ...removed].sort());
    }
  }
});

test('the report says what reviews and write turns cost, and what came of them', async () => {
  const world = createWorld();
  world.configure({ prices: { 'usual-model': { input: 10, cachedInput: 1, output: 0 } } });
  const fields = [
    { verdict: 'fail', blockingFindings: 3, followedFindings: 2, actedFindings: 1 },
    { verdict: 'fail', blockingFindings: 1, threadId: 'told' },
    { verdict: 'pass', blockingFindings: 0 },
    { verdict: 'fail', blockingFindings: 5, skill: 'tandem-compare' },
    { verdict: 'fail', blockingFindings: 1, model: 'unpriced' },
    ...['kept', 'kept', 'undone', undefined].map((edits) => ({
      skill: 'codex-fix',
      sandbox: 'workspace-write',
      filesChanged: 1,
      edits,
    })),
  ];
  world.addRows(reviews(fields.length, Date.now() - DAY_MS, (index) => fields[index]));
  world.addThread({ threadId: 'told', acted: true });
  const [{ estimate }] = await world.query(`SELECT costUsd AS estimate FROM turns WHERE model = 'unpriced'`);
  expect(estimate).toBeGreaterThan(0);
  expect((await world.json(['analyze'])).payoff).toMatchObject([
    { skill: 'codex-fix', reviews: 0, blockingFindings: null, writeTurns: 4, kept: 2, undone: 1, writeCostUsd: 0.8 },
    {
      model: 'usual-model',
      reviews: 3,
      blockingFindings: 4,
      followedFindings: 3,
      actedFindings: 2,
      reviewCostUsd: 0.6,
      kept: null,
    },
    { model: 'unpriced', followedFindings: null, actedFindings: null, reviewCostUsd: expect.closeTo(estimate, 4) },
  ]);
  expect(await world.ok(['analyze'])).toMatch(
    /Did delegating pay\?.*usual-model\W+3\W+\$0.20\W+4\W+\$0.15\W+2 of 3\W+\$0.30/s,
  );
  expect(await world.ok(['analyze'])).toMatch(/usual-model +3 +\$.*\n.*unpriced +1 +~\$[\d.]+ +1 +~\$/);
});
