import { afterEach, expect, test, vi } from 'vitest';
import { checkEnvironment, wakeEnvironment } from '../../src/workflows/supervise/environment.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const KEYS = ['AWS_SECRET_ACCESS_KEY', 'AZURE_CLIENT_SECRET', 'GOOGLE_APPLICATION_CREDENTIALS', 'GATEWAY_KEY'];
const GATEWAY = '[model_providers.own]\nenv_http_headers = { X-Key = "GATEWAY_KEY" }';

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['', '', []],
  ['BEDROCK', '', ['AWS_SECRET_ACCESS_KEY']],
  ['FOUNDRY', '', ['AZURE_CLIENT_SECRET']],
  ['VERTEX', '', ['GOOGLE_APPLICATION_CREDENTIALS']],
  ['', 'model_provider = "amazon-bedrock"', ['AWS_SECRET_ACCESS_KEY']],
  ['', GATEWAY, ['GATEWAY_KEY']],
])('only a wake gets keys, and only those of a provider in use: %s %s', (provider, config, expected) => {
  put(createWorld().codexPath('config.toml'), config);
  for (const name of [...KEYS, `CLAUDE_CODE_USE_${provider}`]) vi.stubEnv(name, '1');
  expect(KEYS.filter((name) => wakeEnvironment()[name])).toEqual(expected);
  expect(KEYS.filter((name) => checkEnvironment({})[name])).toEqual([]);
});
