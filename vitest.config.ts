import { defineConfig } from 'vitest/config';

const setUp = 'test/support/setup.ts';
const unit = 'test/**/*.unit.test.ts';
const stress = 'test/**/*.stress.test.ts';
const hosts = 'test/hosts/**';
const shared = { setupFiles: [setUp], exclude: [hosts], testTimeout: 120_000, hookTimeout: 120_000, unstubEnvs: true };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: 'unit', include: [unit], setupFiles: [setUp, 'test/support/no-processes.ts'] } },
      { test: { ...shared, name: 'integration', include: ['test/**/*.test.ts'], exclude: [hosts, unit, stress] } },
      { test: { ...shared, name: 'stress', include: [stress] } },
    ],
  },
});
