// Beside its records, each case has expected.json, which maps every candidate of every rule to its changes.
// One case of each rule also has advice.txt, with its first candidate as the report prints it.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { describeChange } from '../../src/config/change.ts';
import { readConfig } from '../../src/config/store.ts';
import { undoDecision } from '../../src/improve/decisions/decide.ts';
import { buildReport } from '../../src/improve/report.ts';
import { candidatesSection } from '../../src/report/sections/candidates.ts';
import { asText } from '../../src/report/text.ts';
import { RULES } from '../../src/rules/index.ts';
import { applyCandidate } from '../support/decisions.ts';
import { fixture, load, until } from '../support/rule-cases.ts';
import { readJsonFile, repoPath } from '../support/scratch.ts';

const expectedOf = (rule, name) => readJsonFile(fixture(rule, name, 'expected.json'));
const fires = (rule, name) => Object.keys(expectedOf(rule, name)).length > 0;

async function advice() {
  const { candidates, rules } = await buildReport({ until });
  expect(rules.filter(({ state }) => state === 'failed')).toEqual([]);
  return candidates;
}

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

  test('has a case that fires and a near miss', () => {
    expect(new Set(names.map((name) => fires(rule, name)))).toEqual(new Set([true, false]));
  });

  test.each(names)('%s', async (name) => {
    load(rule, name);
    const { stored } = readConfig();
    const candidates = await advice();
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
