import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const setUp = 'test/support/setup.ts';
const unit = 'test/**/*.unit.test.ts';
const stress = 'test/**/*.stress.test.ts';
const hosts = 'test/hosts/**';
const shared = { setupFiles: [setUp], exclude: [hosts], testTimeout: 120_000, hookTimeout: 120_000, unstubEnvs: true };

/** The longest files start first, so that none runs alone at the end. Within a kind, vitest goes by last time or by size. */
const START_ORDER = [
  /\.stress\./,
  /\/(package|prompts|verdict|rules|watch-[\w-]+|metered-[\w-]+)\.test\.ts$/,
  /(?<!\.unit)\.test\.ts$/,
  /./,
];
const placeOf = ({ moduleId }: TestSpecification): number => START_ORDER.findIndex((kind) => kind.test(moduleId));

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => placeOf(a) - placeOf(b));
  }
}

export default defineConfig({
  test: {
    // More than the cores, since a test that runs an agent or a watcher waits for half of its time or more.
    maxWorkers: 4,
    sequence: { sequencer: SlowestFirst },
    projects: [
      { test: { ...shared, name: 'unit', include: [unit], setupFiles: [setUp, 'test/support/no-processes.ts'] } },
      { test: { ...shared, name: 'integration', include: ['test/**/*.test.ts'], exclude: [hosts, unit, stress] } },
      { test: { ...shared, name: 'stress', include: [stress] } },
    ],
  },
});
