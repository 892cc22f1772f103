import { defineConfig } from 'vitest/config';

const shared = { setupFiles: ['test/support/setup.ts'], testTimeout: 120_000, hookTimeout: 120_000, unstubEnvs: true };
// These start the pinned agents, a browser or npm, so the inner loop leaves them out.
const slow = 'test/e2e/**/*.test.ts';

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: 'fast', include: ['test/**/*.test.ts'], exclude: [slow, 'test/hosts/**'] } },
      { test: { ...shared, name: 'e2e', include: [slow] } },
    ],
  },
});
