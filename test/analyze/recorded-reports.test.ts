// Holds every figure and sentence of the JSON report to what fixtures/recorded-reports has. After a change that is meant
// to move them, run this file with -u and read the diff.
import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { importHistory } from '../../src/import/import.ts';
import { runDemo, scratchHome } from '../../src/improve/demo/run.ts';
import { buildReport } from '../../src/improve/report.ts';
import { DAY_MS } from '../../src/system/time.ts';
import { RELEASES, releasedHome } from '../support/released-home.ts';
import { fixture, load, until } from '../support/rule-cases.ts';
import { repoPath } from '../support/scratch.ts';
import { createWorld, stopClockAt } from '../support/world.ts';

/** The last digits of a sum depend on the order of its terms. */
const DIGITS = 9;
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

const isNested = (value) => typeof value === 'object' && value !== null && Object.keys(value).length > 0;
const isRecord = (value) => isNested(value) && !Array.isArray(value);
const inline = (value) => JSON.stringify(value)?.replace(/"(\w+)":/g, '$1:') ?? '-';
const isShort = (value) => !isNested(value) || inline(value).length <= 120;

/** A list of flat records is a table, which names its keys once. Anything else that is long has a line for each part. */
function linesOf(name, value) {
  if (isShort(value)) return [`${name} ${inline(value)}`];
  const indented = (lines) => lines.map((line) => ` ${line}`);
  if (Array.isArray(value) && value.every((row) => isRecord(row) && Object.values(row).every(isShort))) {
    const keys = [...new Set(value.flatMap(Object.keys))];
    const rows = value.map((row) => keys.map((key) => inline(row[key])).join(' '));
    return [`${name} (${keys.join(' ')})`, ...indented(rows)];
  }
  if (Object.values(value).every((part) => inline(part).length <= 40)) return [`${name} ${inline(value)}`];
  return [name, ...indented(Object.entries(value).flatMap(([key, part]) => linesOf(key, part)))];
}

/** What `analyze --format=json` prints, but for the quiet rules: a new rule would otherwise change every file. */
function recorded(name, report, world) {
  const rules = report.rules.filter(({ state }) => state !== 'quiet');
  const json = JSON.stringify({ ...report, rules, detail: undefined }, (_, value) =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(DIGITS)) : value,
  );
  return `${linesOf(`# ${name}`, JSON.parse(json.replaceAll(world.root, '{{root}}'))).join('\n')}\n`;
}

const expectRecorded = (file, text) =>
  expect(text).toMatchFileSnapshot(repoPath('fixtures', 'recorded-reports', `${file}.txt`));

test.each(readdirSync(fixture()))('the cases of %s', async (rule) => {
  stopClockAt(until);
  const reports = [];
  for (const name of readdirSync(fixture(rule))) {
    const world = load(rule, name);
    const report = await buildReport();
    // A case is small, so most other rules are skipped in it.
    const rules = report.rules.filter(({ id, state }) => id === rule || state !== 'skipped');
    reports.push(recorded(name, { ...report, rules }, world));
  }
  await expectRecorded(`rules/${rule}`, reports.join('\n'));
});

test('the demo', async () => {
  stopClockAt(until);
  const world = createWorld();
  // The demo sets these for good, and a stub is taken back after the test.
  for (const [name, path] of Object.entries(scratchHome(world.home))) vi.stubEnv(name, path);
  const { report } = await runDemo(world.home);
  // Some of its threads get random ids, so each id is recorded as its place in the report.
  const text = recorded('demo', report, world);
  const ids = [...new Set(text.match(UUID))];
  await expectRecorded(
    'demo',
    text.replace(UUID, (id) => `thread-${ids.indexOf(id) + 1}`),
  );
});

test.each(RELEASES)('the home that %s wrote', async (version) => {
  const { stored, open } = releasedHome(version);
  stopClockAt(Date.parse(stored.recordedAt) + DAY_MS);
  const world = await open();
  await importHistory();
  await expectRecorded(`released-${version}`, recorded(version, await buildReport({ withDetail: true }), world));
});
