// Advice may write only a key that a real agent has been seen to obey, and to pay less for.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { agents } from '../../src/agents/registry.ts';
import { repoPath } from '../support/scratch.ts';

/** The list of keys in a call that fails unless the advice wrote exactly those. */
const PROOF = /\bexpect(?:Proved|Written)\([^;]*\[([^\]]+)\],?\s*\);/g;

const proved = readdirSync(repoPath('test', 'e2e'))
  .filter((name) => /^metered-\w+\.test\.ts$/.test(name))
  .flatMap((name) => [...readFileSync(repoPath('test', 'e2e', name), 'utf8').matchAll(PROOF)])
  .flatMap(([, keys]) => keys.match(/[\w.]+/g));

test.each(Object.keys(agents))('each key that advice can write for %s has a proof on the metered mock', (agent) => {
  const keys = agents[agent].settings.file.writable
    .filter(({ onlyTo, comparedAs }) => onlyTo?.length !== 0 && !comparedAs)
    .map(({ path }) => path.filter((name) => name !== '*').join('.'));
  expect(keys).not.toEqual([]);
  expect(keys.filter((key) => !proved.includes(key))).toEqual([]);
});
