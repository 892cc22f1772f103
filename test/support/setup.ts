// Runs before each test file, so that not even a careless test can reach the real home or a real agent.
import fc from 'fast-check';
import { afterAll } from 'vitest';
import { createScratch } from './scratch.ts';

const fallback = createScratch();
process.env.TANDEM_TEST_PATH ??= process.env.PATH;
process.env.TANDEM_TEST_HOME ??= process.env.HOME;
for (const name of ['TANDEM_HOME', 'CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'CODEX_BIN', 'CLAUDE_BIN', 'TMUX'])
  delete process.env[name];
Object.assign(process.env, { HOME: fallback.home, PATH: fallback.env.PATH, TZ: 'UTC' });
afterAll(() => fallback.dispose());

fc.configureGlobal({ seed: 20_261_231 });
