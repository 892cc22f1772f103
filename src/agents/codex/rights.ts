// What a write turn may do is up to the user's own Codex config, and never to a repository's.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import { parse } from 'smol-toml';
import * as z from 'zod/mini';
import { readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';
import { codexProgram } from './program.ts';

/** The first version seen to leave a project's trust alone. */
const ASKS_FOR_TRUST = '0.177';

const configSchema = z.object({
  sandbox_workspace_write: z.prefault(
    z.object({
      writable_roots: z._default(z.array(z.string()), []),
      network_access: z._default(z.boolean(), false),
      exclude_slash_tmp: z.optional(z.boolean()),
      exclude_tmpdir_env_var: z.optional(z.boolean()),
    }),
    {},
  ),
  projects: z._default(z.record(z.string(), z.object({ trust_level: z.optional(z.string()) })), {}),
});

function usersConfig(): z.infer<typeof configSchema> {
  try {
    return configSchema.parse(parse(readText(codexPath('config.toml')) ?? ''));
  } catch {
    // Codex will say what is wrong with its file.
    return configSchema.parse({});
  }
}

/** A repository's `.codex/config.toml` could add to these, but not against the command line. So we repeat the user's. */
export function usersWriteRights(): Record<string, unknown> {
  const rights = Object.entries(usersConfig().sandbox_workspace_write);
  return Object.fromEntries(rights.map(([key, value]) => [`sandbox_workspace_write.${key}`, value]));
}

/** From `folder` up to its repository's top level. Undefined outside a repository. */
function foldersToTop(folder: string): string[] | undefined {
  if (existsSync(join(folder, '.git'))) return [folder];
  const above = dirname(folder) === folder ? undefined : foldersToTop(dirname(folder));
  return above && [folder, ...above];
}

/**
 * An older Codex takes a write turn as the user's trust in the project, and then starts the programs that its `.codex`
 * names, outside the sandbox. A newer one must not be told "untrusted", since it would then skip AGENTS.md.
 */
export function wouldTrustUnasked(cwd: string): boolean {
  const folders = foldersToTop(cwd) ?? [cwd];
  if (!folders.some((folder) => existsSync(join(folder, '.codex')))) return false;
  const { projects } = usersConfig();
  if (projects[cwd]?.trust_level ?? projects[folders.at(-1) ?? cwd]?.trust_level) return false;
  const { stdout } = execaSync(codexProgram(), ['--version'], { reject: false, stdin: 'ignore', timeout: 10_000 });
  const version = stdout?.match(/\d+\.\d+/)?.[0] ?? '0';
  return version.localeCompare(ASKS_FOR_TRUST, 'en', { numeric: true }) < 0;
}
