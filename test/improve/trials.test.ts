import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { agents } from '../../src/agents/registry.ts';
import { buildReport } from '../../src/improve/report.ts';
import { reaches, TRIALS } from '../../src/improve/trials/arms.ts';
import { isOvertaken } from '../../src/improve/trials/experiment.ts';
import { readRunningTrials } from '../../src/improve/trials/trial.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import { ADVICE, review, reviews, SKILL } from '../support/reviews.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

/** The arm that the runner is given for a new thread of this skill. */
const assignArm = (skill) =>
  TRIALS.withArm(
    { skill },
    { agent: agents.codex },
    async (given) => given && { trial: given.trial.id, arm: given.trial.arm },
  );
const recordTrialTurn = ({ trial, arm, threadId, row }) => TRIALS.count({ id: trial, arm }, { ...row, threadId });
const runningTrial = (skill) => readRunningTrials().find((trial) => reaches(trial, skill) && !isOvertaken(trial));

const KEY = `skills.${SKILL}.effort`;

async function onTrial() {
  const world = createWorld();
  world.addRows(reviews(12, Date.now() - DAY_MS));
  await world.ok(['suggest', `--trial=${ADVICE}`]);
  return world;
}

/** Does the runner's part for up to `limit` threads. Returns their arms, and the sentence that ended the trial. */
async function runThreads(onNew, limit = 200, onOld = {}) {
  const arms = [];
  let ending: string;
  while (!ending && arms.length < limit) {
    const { trial, arm } = await assignArm(SKILL);
    const row = review(Date.now() - 1000, arms.length >> 1, arm === 'new' ? onNew : onOld);
    arms.push(arm);
    ending = await recordTrialTurn({ trial, arm, threadId: row.threadId, row });
  }
  return { arms, ending };
}

const changes = async (options?) => (await buildReport(options)).changes;

test('with no trial, nothing is assigned and nothing is written', async () => {
  const world = createWorld();
  expect(await assignArm(SKILL)).toBeUndefined();
  expect(await recordTrialTurn({ trial: '../x', arm: 'new', threadId: 't', row: review(0, 0) })).toBeUndefined();
  expect(existsSync(world.tandemPath())).toBe(false);
});

test('a trial is confirmed as soon as the guards rule out a large harm, and --apply keeps it', async () => {
  const world = await onTrial();
  expect(runningTrial(SKILL).changes).toEqual([{ kind: 'setting', key: KEY, from: null, to: 'medium' }]);
  expect(await assignArm('codex-fix')).toBeUndefined();

  await runThreads({ factor: 0.5 }, 20);
  const midway = Date.now();
  expect(await changes()).toMatchObject([{ id: ADVICE, state: 'measuring', basis: 'trial', needs: 80 }]);
  // Twelve threads in the last week leave 80 for 47 days.
  expect((Date.parse((await changes())[0].expectedEnd) - midway) / DAY_MS).toBeCloseTo(46.7, 1);
  const { arms, ending } = await runThreads({ factor: 0.5 });
  expect(20 + arms.length).toBeLessThan(50);
  expect(ending).toMatch(/confirmed: cost per turn .*\(-2\d%.*no evidence on the quality.*--apply=/);
  expect(await assignArm(SKILL)).toBeUndefined();
  expect(existsSync(world.tandemPath('config.json'))).toBe(false);
  expect(await changes({ until: midway })).toMatchObject([{ state: 'measuring' }]);
  expect(await changes()).toMatchObject([{ state: 'confirmed', command: `tandem suggest --apply=${ADVICE}` }]);

  // The rule is quiet in this window, so the change can only come from the trial.
  await world.ok(['suggest', `--apply=${ADVICE}`, `--until=${isoTime(Date.now() + 60 * DAY_MS)}`]);
  expect(await world.ok(['config', 'get', KEY])).toBe('medium');
  expect(await world.json(['suggest', '--history'])).toMatchObject([{ decision: 'applied', state: 'confirmed' }]);
  await world.ok(['suggest', `--undo=${ADVICE}`]);
  expect(await changes()).toMatchObject([{ state: 'undone', stateAtUndo: 'confirmed' }]);
});

test('a trial of a change that does nothing ends by itself, having drawn its arms at random in pairs', async () => {
  await onTrial();
  const { arms, ending } = await runThreads({});
  expect(ending).toMatch(/no-effect.*back on the old setting/);
  const pairs = arms.flatMap((arm, index) => (index % 2 ? `${arms[index - 1]} ${arm}` : []));
  expect(new Set(pairs)).toEqual(new Set(['old new', 'new old']));
});

test('a trial that goes badly stops early and says so', async () => {
  const world = await onTrial();
  const { arms, ending } = await runThreads({ outcome: 'tool-error' });
  expect(arms.length).toBeLessThanOrEqual(20);
  expect(ending).toMatch(/worse: failures 0% → 100%.*back on the old setting/);
  expect(runningTrial(SKILL)).toBeUndefined();
  const text = await world.ok(['analyze']);
  expect(text).toContain('worse (randomised trial)');
  expect(text).toMatch(/put on trial on .*, and the verdict was worse/);
  expect(text).not.toContain('--undo');
});

test('a saving does not confirm a reviewer that finds nothing', async () => {
  await onTrial();
  const found = (blockingFindings) => ({ verdict: blockingFindings ? 'fail' : 'pass', blockingFindings });
  const { ending } = await runThreads({ factor: 0.1, inputTokens: 2000, ...found(0) }, 200, found(1));
  expect(ending).toMatch(/worse: .*blocking findings per review 1.00 → 0.00/);
});

test('a trial of a cap on threads counts only the threads that pass it', async () => {
  const world = createWorld();
  const growing = (turn) => ({ threadId: 'long', effort: 'low', inputTokens: 20_000 * (1 + turn) });
  world.addRows(reviews(12, Date.now() - DAY_MS, growing));
  await world.ok(['suggest', '--trial=long-thread']);
  for (const length of [3, 4]) {
    const { trial, arm } = await assignArm(SKILL);
    expect(runningTrial(SKILL).changes).toMatchObject([{ to: 3 }]);
    const rows = reviews(length, Date.now() - DAY_MS);
    for (const row of rows) await recordTrialTurn({ trial, arm, threadId: `of-${length}`, row });
  }
  expect((await changes())[0].needs).toBe(99);
});

test('threads that begin at once share the arms evenly, and no turn is lost', async () => {
  await onTrial();
  const assigned = await Promise.all(Array.from({ length: 16 }, () => assignArm(SKILL)));
  expect(assigned.filter(({ arm }) => arm === 'new')).toHaveLength(8);
  const row = review(Date.now() - 1000, 0);
  await Promise.all(assigned.map(({ trial, arm }) => recordTrialTurn({ trial, arm, threadId: undefined, row })));
  expect((await changes())[0].needs).toBe(84);
});

test.each([[['suggest', `--undo=${ADVICE}`]], [['suggest', `--reject=${ADVICE}`]], [['config', 'set', KEY, 'xhigh']]])(
  '%j stops a trial',
  async (command) => {
    const world = await onTrial();
    await world.ok(command);
    expect(runningTrial(SKILL)).toBeUndefined();
    expect(await changes()).toMatchObject([{ decision: 'trial', state: 'undone' }]);
    expect(await assignArm(SKILL)).toBeUndefined();
  },
);

test('applying a change ends its trial for good, and confirms nothing', async () => {
  const world = await onTrial();
  await world.ok(['suggest', `--apply=${ADVICE}`]);
  expect(await changes()).toMatchObject([{ state: 'measuring', basis: 'observational' }, { state: 'undone' }]);
  await world.ok(['suggest', `--undo=${ADVICE}`]);
  expect(runningTrial(SKILL)).toBeUndefined();
});

test('a skill has one trial at a time, and a dry run starts none', async () => {
  const world = createWorld();
  world.addRows(reviews(12, Date.now() - DAY_MS));
  await world.ok(['suggest']);
  expect(await world.ok(['suggest', '--trial=1', '--dry-run'])).toMatch(
    /^Would begin a trial of effort.*At your pace, that is by 2\d{3}-/s,
  );
  expect(runningTrial(SKILL)).toBeUndefined();
  await world.ok(['suggest', '--trial=1']);
  expect(await world.tandem(['suggest', '--trial=1'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('is running on the same threads'),
  });
});

test('no trial varies a sandbox, not even one that was edited to', async () => {
  const world = await onTrial();
  world.addRows(reviews(5, Date.now() - DAY_MS, { skill: 'audit', sandbox: 'workspace-write', filesChanged: 0 }));
  expect((await world.tandem(['suggest', '--trial=sandbox-downgrade:audit'])).stderr).toContain('never a sandbox');

  const [file] = filesUnder(world.tandemPath('improvements', 'trials'));
  const widening = { kind: 'setting', key: 'maxSandbox', from: null, to: 'danger-full-access' };
  put(file, { ...readJsonFile(file), changes: [widening] });
  expect(await assignArm(SKILL)).toBeUndefined();
  expect((await buildReport()).problems).toEqual([expect.stringContaining(file)]);
});
