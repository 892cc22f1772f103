// Runs before each test file of a mutation run.
import { inject, vi } from 'vitest';

// The process is reused, so Stryker's state from the last file must go.
const state = globalThis[inject('globalNamespace')];
Object.assign(state, { hitCount: undefined, mutantCoverage: undefined });
if (inject('mutantActivation') !== 'static') state.activeMutant = undefined;

// A property tries only its first cases, and a failure is not shrunk.
vi.mock('fast-check', async (importOriginal) => {
  const { default: fc } = await importOriginal();
  const assert = (property, options) => fc.assert(property, { ...options, numRuns: 20, endOnFailure: true });
  return { default: { ...fc, assert } };
});
