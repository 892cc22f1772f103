import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const setUp = 'test/support/setup.ts';
const unit = 'test/**/*.unit.test.ts';
const stress = 'test/**/*.stress.test.ts';
const hosts = 'test/hosts/**';
const shared = {
  setupFiles: [setUp],
  exclude: [hosts],
  testTimeout: 120_000,
  hookTimeout: 120_000,
  unstubEnvs: true,
  // Workers are reused. The set-up file still gives each test file its own modules and mocks.
  isolate: false,
};

/** The files that take longest or mostly wait start first, so that short, busy ones keep the cores in use to the end. */
const START_ORDER = [/\.stress\./, /e2e\/(package|watch-|metered-|companion)/, /e2e\//, /(?<!\.unit)\.test\.ts$/, /./];
const placeOf = ({ moduleId }: TestSpecification): number => START_ORDER.findIndex((kind) => kind.test(moduleId));

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => placeOf(a) - placeOf(b));
  }
}

export default defineConfig({
  test: {
    // Two for each of two cores, since a test that runs an agent waits for about half of its time.
    maxWorkers: 4,
    sequence: { sequencer: SlowestFirst },
    projects: [
      { test: { ...shared, name: 'unit', include: [unit], setupFiles: [setUp, 'test/support/no-processes.ts'] } },
      { test: { ...shared, name: 'integration', include: ['test/**/*.test.ts'], exclude: [hosts, unit, stress] } },
      { test: { ...shared, name: 'stress', include: [stress] } },
    ],
  },
});
