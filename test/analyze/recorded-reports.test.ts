// Holds every figure and sentence of the JSON report to what fixtures/recorded-reports has. After a change that is meant
// to move them, run this file with -u and read the diff. The reports of the rules' cases are held in rules.test.ts.
import { test, vi } from 'vitest';
import { importHistory } from '../../src/import/import.ts';
import { runDemo, scratchHome } from '../../src/improve/demo/run.ts';
import { buildReport } from '../../src/improve/report.ts';
import { DAY_MS } from '../../src/system/time.ts';
import { expectRecorded, recorded } from '../support/recorded-report.ts';
import { RELEASES, releasedHome } from '../support/released-home.ts';
import { until } from '../support/rule-cases.ts';
import { createWorld, stopClockAt } from '../support/world.ts';

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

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
