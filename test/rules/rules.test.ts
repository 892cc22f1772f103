// Beside its records, each case has expected.json, which maps every candidate of every rule to its changes.
// One case of each rule also has advice.txt, with its first candidate as the report prints it.
// The whole reports are in fixtures/recorded-reports/rules, which -u rewrites.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { describeChange } from '../../src/config/change.ts';
import { readConfig } from '../../src/config/store.ts';
import { undoDecision } from '../../src/improve/decisions/decide.ts';
import { buildReport } from '../../src/improve/report.ts';
import { candidatesSection } from '../../src/report/sections/candidates.ts';
import { asText } from '../../src/report/text.ts';
import { RULES } from '../../src/rules/index.ts';
import { applyCandidate } from '../support/decisions.ts';
import { expectRecorded, recorded } from '../support/recorded-report.ts';
import { fixture, load, until } from '../support/rule-cases.ts';
import { readJsonFile, repoPath } from '../support/scratch.ts';
import { stopClockAt } from '../support/world.ts';

const expectedOf = (rule, name) => readJsonFile(fixture(rule, name, 'expected.json'));
const fires = (rule, name) => Object.keys(expectedOf(rule, name)).length > 0;

async function report() {
  const built = await buildReport({ until });
  expect(built.rules.filter(({ state }) => state === 'failed')).toEqual([]);
  return built;
}

const advice = async () => (await report()).candidates;

const outline = (candidates) =>
  Object.fromEntries(
    candidates.map(({ id, also, changes }) => [
      [id, ...also.map((other) => other.id)].join(' + '),
      changes.map(describeChange),
    ]),
  );

test("every rule's module is listed, and has fixtures of its name", () => {
  const ids = RULES.map(({ id }) => id).sort();
  expect(readdirSync(fixture()).sort()).toEqual(ids);
  const modules = readdirSync(repoPath('src', 'rules')).filter(
    (name) => !['index.ts', 'list.ts', 'replay', 'rule.ts', 'shared'].includes(name),
  );
  expect(modules.sort()).toEqual(ids.map((id) => `${id}.ts`).sort());
});

describe.each(RULES.map(({ id }) => id))('%s', (rule) => {
  const names = readdirSync(fixture(rule));

  const recordings = new Map();

  /** Loads a case, and keeps its report for the test of the recorded ones. */
  async function firstAdvice(name) {
    const world = load(rule, name);
    const { stored } = readConfig();
    stopClockAt(until);
    const first = await report();
    vi.useRealTimers();
    // A case is small, so most other rules are skipped in it.
    const rules = first.rules.filter(({ id, state }) => id === rule || state !== 'skipped');
    recordings.set(name, recorded(name, { ...first, rules }, world));
    return { stored, candidates: first.candidates };
  }

  test('has a case that fires and a near miss', () => {
    expect(new Set(names.map((name) => fires(rule, name)))).toEqual(new Set([true, false]));
  });

  test.each(names)('%s', async (name) => {
    const { stored, candidates } = await firstAdvice(name);
    expect(outline(candidates)).toEqual(expectedOf(rule, name));
    for (const candidate of candidates) {
      await applyCandidate({ candidate, asOf: Date.now() });
      expect(await advice()).toEqual([]);
      await undoDecision(candidate.id);
      expect(readConfig().stored).toEqual(stored);
      // A mode that is set again gets three days to be used.
      expect(await advice()).toEqual(candidate.id === 'usage-mode-drift:max' ? [] : candidates);
    }
  });

  test('gives the recorded reports', async () => {
    for (const name of names) if (!recordings.has(name)) await firstAdvice(name);
    await expectRecorded(`rules/${rule}`, names.map((name) => recordings.get(name)).join('\n'));
  });

  test('does not advise what was set by hand, and words its advice as advice.txt does', async () => {
    const name = names.find((name) => existsSync(fixture(rule, name, 'advice.txt')));
    const world = load(rule, name);
    const [candidate] = await advice();
    const [, item] = candidatesSection({ candidates: [candidate], rejected: [], totalSavings: [] });
    await expect(`${asText([item]).replaceAll(world.home, '~')}\n`).toMatchFileSnapshot(
      fixture(rule, name, 'advice.txt'),
    );

    await applyCandidate({ candidate, asOf: Date.now() });
    rmSync(world.tandemPath('improvements'), { recursive: true });
    const again = (await advice()).flatMap(({ changes }) => changes.map(({ to }) => to));
    for (const { to } of candidate.changes) expect(again).not.toContainEqual(to);
  });
});
