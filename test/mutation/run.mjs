// npm run mutate [-- AREA...]. A second run tries only the mutants that a change of code or tests can affect.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Stryker } from '@stryker-mutator/core';
import { AREAS } from './areas.mjs';

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(AREAS);
if (!chosen.every((area) => Object.hasOwn(AREAS, area))) {
  console.error(`Name some of these areas, or none for all: ${Object.keys(AREAS).join(', ')}.`);
  process.exit(2);
}

// A mutant can write to the wrong place, so not even Stryker's own processes know the real home.
const home = mkdtempSync(join(tmpdir(), 'tandem-mutation-'));
process.on('exit', () => rmSync(home, { recursive: true, force: true }));
process.env.HOME = home;

for (const area of chosen) {
  process.env.TANDEM_TEST_AREA = area;
  await new Stryker({
    mutate: AREAS[area].mutate,
    testRunner: 'vitest',
    plugins: [import.meta.resolve('@stryker-mutator/vitest-runner')],
    vitest: { configFile: 'test/mutation/vitest.config.mjs', related: false },
    ignorePatterns: ['/dist', '/fixtures', '/test/hosts', '/test/mutation/results'],
    // Stryker would rewrite tsconfig.json with an API that TypeScript 7 does not have.
    tsconfigFile: '',
    disableTypeChecks: false,
    concurrency: 1,
    maxTestRunnerReuse: 300,
    timeoutMS: 15_000,
    dryRunTimeoutMinutes: 15,
    incremental: true,
    incrementalFile: `test/mutation/results/${area}.json`,
    reporters: ['progress', 'clear-text', 'html'],
    clearTextReporter: { reportMutants: false, reportTests: false },
    htmlReporter: { fileName: `test/mutation/results/${area}.html` },
    thresholds: { high: 90, low: 85, break: 85 },
  }).runMutationTest();
}
