import { parse } from 'smol-toml';
import * as z from 'zod/mini';
import { readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';

const providersSchema = z.record(z.string(), z.object({ env_key: z.optional(z.string()) }));

function providerKeyNames(): string[] {
  try {
    const providers = providersSchema.parse(parse(readText(codexPath('config.toml')) ?? '').model_providers ?? {});
    return Object.values(providers).flatMap(({ env_key }) => env_key ?? []);
  } catch {
    // Whoever edits the file says what is wrong with it.
    return [];
  }
}

/** The names of the variables that a process needs in order to run Codex as the user does. */
export function codexVariables(): string[] {
  return [...new Set(['CODEX_BIN', 'CODEX_API_KEY', 'OPENAI_API_KEY', ...providerKeyNames()])];
}
