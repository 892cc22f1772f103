import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { judgePairs } from '../../src/improve/paired/judge.ts';
import { DAY_MS } from '../../src/system/time.ts';
import { withCopy } from '../../src/workflows/compare/copy.ts';
import { changedLines, reviewTasks, scoreByAgreement, scoreKnownBug } from '../../src/workflows/compare/reviewing.ts';
import { kindOf, pickTasks } from '../../src/workflows/compare/tasks.ts';
import { folderIn } from '../support/repository.ts';
import { addScriptedCodex, BUG_LINE, historyOfFixes } from '../support/reviewer.ts';
import { ADVICE, reviews, SKILL } from '../support/reviews.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { openTerminal } from '../support/terminal.ts';
import { createWorld } from '../support/world.ts';

const KEY = `skills.${SKILL}.effort`;
const AS_GOOD_FOR_HALF = `({ effort, file, call, answer }) => ({ text: answer([file, ${BUG_LINE}]), tokens: (effort ? 5000 : 10000) + 50 * call })`;
const copiesIn = (world) => readdirSync(world.tandemPath('run', 'copies'));
const withReview = (root, task, look) => withCopy(root, async (copy) => look((await reviewTasks(copy).pose(task)).cwd));

test('someone with only Claude Code need not name the agent', async () => {
  const world = createWorld();
  rmSync(join(world.bin, 'codex'));
  const { stderr } = await world.tandem(['compare', 'nothing=1'], { env: { PATH: world.bin } });
  expect(stderr).toContain('to compare for Claude Code');
});

test('a cheaper setting that catches as much is confirmed, applied and undone', { timeout: 120_000 }, async () => {
  const world = createWorld();
  const repository = await historyOfFixes(world, 8);
  repository.write({ 'src/part0.js': 'uncommitted work' });
  const codex = addScriptedCodex(world, AS_GOOD_FOR_HALF);
  const timesOf = () => filesUnder(world.project).map((file) => statSync(file).mtimeMs);
  const before = [repository.gitState(), timesOf()];

  const { stdout, stderr } = await world.tandem(['compare', 'effort=low', '--yes', '--format=json']);
  const result = JSON.parse(stdout);
  expect(stderr).toMatch(
    /8 bug fixes turned backwards.*8 pairs in place of 20.*Estimated cost of 16 reviews.*Pair 8 of 8/s,
  );
  expect(stderr).not.toContain('confirm the change');
  expect(result).toMatchObject({ state: 'confirmed', pairs: { done: 8, knownBugs: 8 }, hasQualityEvidence: true });
  expect(result.comparisons.map(({ measure }) => measure)).toEqual(['costUsd', 'time', 'bugsCaught', 'failures']);
  expect(result.comparisons[0].change).toBeCloseTo(-0.48, 1);
  expect(codex.calls().filter(({ effort }) => effort === 'low')).toHaveLength(8);

  expect([repository.gitState(), timesOf()]).toEqual(before);
  expect(copiesIn(world)).toEqual([]);
  for (const file of filesUnder(world.tandemPath()))
    expect(readFileSync(file, 'utf8'), file).not.toMatch(/SECRET|FINDING|src\/part/);
  expect(await world.json(['threads', 'list'])).toEqual([]);
  expect(await world.query('SELECT DISTINCT skill, project FROM turns')).toEqual([
    { skill: 'tandem-compare', project: world.project },
  ]);

  expect(await world.json(['suggest', '--history'])).toMatchObject([
    { decision: 'compared', state: 'confirmed', basis: 'comparison' },
  ]);
  await world.ok(['suggest', `--apply=${result.id}`]);
  expect(await world.ok(['config', 'get', KEY])).toBe('low');
  expect(await world.json(['suggest', '--history'])).toMatchObject([{ decision: 'applied', state: 'confirmed' }]);
  await world.ok(['suggest', `--undo=${result.id}`]);
  expect(await world.ok(['config', 'get', KEY])).toBe('');
});

test('advice offers a comparison, which a kill only interrupts', { timeout: 120_000 }, async () => {
  const world = createWorld();
  await historyOfFixes(world, 3);
  world.addRows(reviews(12, Date.now() - DAY_MS));
  expect(await world.ok(['suggest'])).toMatch(/First check.*tandem\s+compare\s+effort-too-high:codex-review/s);
  const codex = addScriptedCodex(world, `({ call, answer }) => ({ text: answer(), hangs: call === 4 })`);

  const unasked = await world.tandem(['compare', ADVICE]);
  expect(unasked).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/going by your last 12 reviews.*Pass --yes/s),
  });
  expect(codex.calls()).toEqual([]);

  const running = world.tandem(['compare', ADVICE, '--yes']);
  await vi.waitFor(() => expect(codex.calls()).toHaveLength(4), { timeout: 60_000 });
  expect((await world.tandem(['compare', ADVICE, '--yes'])).stderr).toContain('A comparison is running already');
  running.kill('SIGKILL');
  await running;
  expect(copiesIn(world)).toHaveLength(1);
  expect(await world.json(['suggest', '--history'])).toMatchObject([
    { state: 'measuring', command: `tandem compare ${ADVICE}` },
  ]);
  expect(copiesIn(world)).toEqual([]);

  // Release 0.2.0 named no agent in the record.
  const [record] = filesUnder(world.tandemPath('improvements', 'comparisons'));
  put(record, { ...readJsonFile(record), agent: undefined });
  const resumed = await world.tandem(['compare', ADVICE, '--yes']);
  expect(resumed.stderr).toContain('Resuming after 1 pair');
  expect(resumed.stdout).toMatch(/inconclusive, after 3 of 3 pairs.*too few bugs to judge/s);
  expect(codex.calls()).toHaveLength(8);
});

test('in a terminal it asks, Enter declines, and Ctrl-C pauses what a yes began', { timeout: 120_000 }, async () => {
  const world = createWorld();
  await historyOfFixes(world, 2);
  const codex = addScriptedCodex(world, `({ call, answer }) => ({ text: answer(), hangs: call === 3 })`);
  const declined = await openTerminal(world, 'compare', 'effort=low');
  expect(await declined.answer('Run these reviews?')).toMatch(/tasks cannot confirm the change.*cost of 4 reviews/s);
  await declined.waitFor('Nothing was run.\nexit 1');
  expect([codex.calls(), await world.json(['suggest', '--history'])]).toEqual([[], []]);

  const accepted = await openTerminal(world, 'compare', 'effort=low');
  await accepted.answer('Run these reviews?', 'Left');
  await vi.waitFor(() => expect(codex.calls()).toHaveLength(3), { timeout: 60_000 });
  await accepted.press('C-c');
  await accepted.waitFor('Paused. It was interrupted. 1 of 2 pairs are done.');
  expect(copiesIn(world)).toEqual([]);
});

test("tasks are found whatever the log's encoding, and a partial clone is named as the cause", async () => {
  const world = createWorld();
  const repository = await historyOfFixes(world, 2);
  await repository.git('config', 'i18n.logOutputEncoding', 'UTF-16');
  expect(await pickTasks(world.project, 20)).toHaveLength(2);
  const clone = join(world.root, 'partial');
  await repository.git('config', 'uploadpack.allowFilter', 'true');
  await repository.git('clone', '-q', '--filter=blob:none', `file://${world.project}`, clone);
  await expect(pickTasks(clone, 20)).rejects.toThrow('is a partial clone');
});

test('a limit pauses it, and counts against neither side', async () => {
  const world = createWorld();
  await historyOfFixes(world, 2);
  addScriptedCodex(
    world,
    `() => ({ error: { message: "You've hit your usage limit.", codexErrorInfo: 'usageLimitExceeded' } })`,
  );
  const { exitCode, stdout } = await world.tandem(['compare', 'effort=low', '--yes', '--format=json']);
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    state: 'measuring',
    pairs: { done: 0 },
    note: expect.stringMatching(/^Paused.*limit/),
  });
  expect(await world.ok(['suggest', `--undo=${JSON.parse(stdout).id}`])).toMatch(/^Dropped the comparison/);
  expect(await world.json(['suggest', '--history'])).toMatchObject([{ state: 'undone' }]);
});

test('its turns are counted, and raise no advice', async () => {
  const world = createWorld();
  world.addRows(
    reviews(30, Date.now() - DAY_MS, (index) => ({ skill: 'tandem-compare', outcome: index % 2 ? 'ok' : 'timeout' })),
  );
  const { candidates, summary } = await world.json(['analyze']);
  expect(candidates).toEqual([]);
  expect(summary.total).toBe(30);
});

test.each([
  [['effort=enormous'], 'give a value that fits'],
  [['maxSandbox=danger-full-access'], 'varies only the model and the effort'],
  [['nothing=1'], 'There is no setting "nothing"'],
  [['effort=low', 'model'], '"model" is not KEY=VALUE'],
  [['effort=low', `${KEY}=medium`], 'given twice'],
  [['effort=high'], 'would run as they do today'],
  [['model.codex.primary.reasoning=low'], 'one of its own that outranks it'],
  [['no-such-advice'], 'No candidate has the id'],
  [[], 'Nothing is named'],
  [['effort=low', '--setup=true'], 'Give --check too'],
  [['effort=ultra', '--agent=claude'], 'has no effort "ultra"'],
  [['autoCompactWindow=lots', '--agent=claude'], 'give a value that fits'],
  [['permissions.defaultMode=bypassPermissions', '--agent=claude'], 'Name one of model, effort'],
  [['service_tier=priority'], 'does not choose "priority"'],
  [['deniedMcpServers=docs', '--agent=claude'], '--mcp=docs'],
  [['permissions.deny=Read', '--agent=claude'], 'give a value that fits'],
  [['mcp_servers.docs.enabled=false'], 'There is no setting'],
  [[`${KEY}=low`, '--check=true'], "of Tandem's settings"],
  [['--settings=missing.toml'], 'does not exist'],
  [['effort=low'], 'is in no git repository'],
])('compare %j is refused', async (words, cause) => {
  const world = createWorld();
  world.configure({ skills: { [SKILL]: { effort: 'high' } } });
  expect(await world.tandem(['compare', ...words, '--yes'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(cause),
  });
});

test('a copy holds the bug, and nothing that tells of its fix', async () => {
  const world = createWorld();
  const repository = await historyOfFixes(world, 2);
  const [, first] = (await repository.git('rev-list', 'HEAD')).split('\n');
  await withReview(world.project, { commit: first, kind: 'fix' }, async (folder) => {
    const copy = folderIn(world, folder);
    expect(await changedLines(folder)).toEqual([
      {
        path: 'src/part0.js',
        removed: ['return items[size - 1];'],
        added: ['return items[size];'],
        spans: [[BUG_LINE, BUG_LINE]],
      },
    ]);
    expect(await copy.git('log', '--all', '--format=%s')).toBe('Change\nStart');
    expect(await copy.git('fsck', '--unreachable', '--no-reflogs')).toBe('');
    expect(await copy.git('status', '--porcelain')).toBe('');
    expect(await copy.git('cat-file', '--batch-all-objects', '--batch')).not.toMatch(/SECRET|test@example/);
    expect(existsSync(join(folder, '.git', 'logs'))).toBe(false);
    for (const file of filesUnder(folder)) expect(file + readFileSync(file, 'latin1')).not.toContain(world.project);
  });
});

test('fixes come first, ordinary commits fill up, and a copy of one shows it whole', async () => {
  const world = createWorld();
  const repository = await historyOfFixes(world, 2);
  await repository.git('rm', '-q', 'src/part1.js');
  await repository.commit({ 'src/né w.js': 'one\n', 'test/new.test.js': 'two\n' });
  await repository.commit({ 'README.md': 'Only words' });
  expect((await pickTasks(world.project, 2)).map(({ kind }) => kind)).toEqual(['fix', 'fix']);
  const ordinary = (await pickTasks(world.project, 20)).filter(({ kind }) => kind === 'ordinary');
  expect(ordinary).toHaveLength(1);
  const changed = await withReview(world.project, ordinary[0], changedLines);
  expect(changed.map(({ path }) => path)).toEqual(['src/né w.js', 'src/part1.js', 'test/new.test.js']);

  const empty = folderIn(world, world.env.TMPDIR);
  await empty.git('init', '-q');
  await expect(pickTasks(empty.root, 20)).rejects.toThrow('has no commit to review');
});

test.each([
  ['fix(parser): stop at the end', 'src/a.ts', 4, 'fix'],
  ['Fix a typo', 'src/a.ts', 4, 'ordinary'],
  ['Add a prefix', 'src/a.ts', 4, 'ordinary'],
  ['Fix everything', 'src/a.ts', 200, 'ordinary'],
  ['Fix everything', 'src/a.ts', 2000, undefined],
  ['Fix the race', 'pkg/race_test.go', 4, undefined],
  ['Fix the race', 'src/latest.ts', 4, 'fix'],
])('"%s" in %s with %d lines is a task of kind %s', (subject, path, lines, kind) => {
  expect(kindOf({ message: `${subject}\n\nIt fixes the docs.`, files: [{ path, lines }] })).toBe(kind);
});

describe('findings', () => {
  const at = (path, line) => ({ path, line });

  test('catch a known bug only near its lines', () => {
    const faulty = [{ path: 'a', spans: [[2, 12]] }];
    expect(scoreKnownBug(faulty, { old: [at('a', 15)], new: [at('a', 16), at('b', 11), at('a', 0)] })).toEqual({
      bugs: 1,
      old: 1,
      new: 0,
      both: 0,
    });
  });

  test('are matched by file and line, the same way for both sides', () => {
    expect(scoreByAgreement({ old: [at('a', 10), at('a', 50)], new: [at('a', 12), at('b', 50)] })).toEqual({
      bugs: 3,
      old: 2,
      new: 2,
      both: 1,
    });
    const places = fc.array(fc.record({ path: fc.constantFrom('a', 'b'), line: fc.nat(40) }), { maxLength: 8 });
    fc.assert(
      fc.property(places, places, (first, second) => {
        const score = scoreByAgreement({ old: first, new: second });
        expect(score.old + score.new - score.both).toBe(score.bugs);
        expect(scoreByAgreement({ old: second, new: first })).toEqual({ ...score, old: score.new, new: score.old });
        const { bugs, both } = scoreByAgreement({ old: first, new: first.toReversed() });
        expect(both).toBe(bugs);
      }),
      { seed: 1 },
    );
  });

  test('that only the new side makes in ordinary commits do not make up for those that it misses', () => {
    const review = (inputTokens) => ({ outcome: 'ok', elapsedMs: 1, inputTokens, outputTokens: 0, caught: 1 });
    const tasks = (caughtByBoth) =>
      Array.from({ length: 20 }, (_, index) => ({
        kind: 'ordinary',
        pair: { bugs: 2 - caughtByBoth, caughtByBoth, old: review(200 + index), new: review(100) },
      }));
    expect(judgePairs(tasks(1)).state).toBe('confirmed');
    expect(judgePairs(tasks(0)).state).toBe('inconclusive');
  });
});
