// What Tandem reads from the user's own config.toml.

import { parse } from 'smol-toml';
import * as z from 'zod/mini';
import { accountId } from '../../log/quota.ts';
import { orUndefined } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';

const providerSchema = z.object({
  env_key: z.optional(z.string()),
  env_http_headers: z._default(z.record(z.string(), z.string()), {}),
});
const configSchema = z.object({
  model_provider: z._default(z.string(), 'openai'),
  model_providers: z._default(z.record(z.string(), providerSchema), {}),
});

function usersConfig(): z.infer<typeof configSchema> {
  // Codex will say what is wrong with its file.
  const config = orUndefined(() => configSchema.parse(parse(readText(codexPath('config.toml')) ?? '')));
  return config ?? configSchema.parse({});
}

export const providerName = (): string => usersConfig().model_provider;

/** The account that a turn started now would draw on. */
export const currentAccount = (): string => accountId(codexPath(), providerName());

/** The names of the variables that a process needs in order to run Codex as the user does. */
export function codexVariables(): string[] {
  const providerKeys = Object.values(usersConfig().model_providers).flatMap(({ env_key }) => env_key ?? []);
  return [...new Set(['CODEX_BIN', 'CODEX_API_KEY', 'OPENAI_API_KEY', ...providerKeys])];
}

const CONNECTION_VARIABLES =
  `CODEX_ACCESS_TOKEN CODEX_CA_CERTIFICATE CODEX_SQLITE_HOME CODEX_OSS_BASE_URL CODEX_OSS_PORT
  OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT`.split(/\s+/);

/** The names of all the variables with which Codex may reach its model. */
export function codexLoginVariables(): string[] {
  const { model_provider, model_providers } = usersConfig();
  const headers = Object.values(model_providers).flatMap(({ env_http_headers }) => Object.values(env_http_headers));
  const usesAws = model_provider.includes('bedrock');
  const cloud = Object.keys(process.env).filter((name) => usesAws && name.startsWith('AWS_'));
  return [...codexVariables(), ...CONNECTION_VARIABLES, ...headers, ...cloud];
}
