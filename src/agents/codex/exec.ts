import { createHash } from 'node:crypto';
import { parse, stringify } from 'smol-toml';
import * as z from 'zod/mini';
import { readText, writeText } from '../../system/files.ts';
import { codexPath, tandemPath } from '../../system/paths.ts';
import type { Invocation } from '../../system/process-group.ts';
import type { Launch, TurnServer } from '../agent.ts';
import { codexProgram } from './program.ts';

const writeRightsSchema = z.object({
  writable_roots: z._default(z.array(z.string()), []),
  network_access: z._default(z.boolean(), false),
});

/** A repository's `.codex/config.toml` could add to these, but not against the command line. So we repeat the user's. */
export function usersWriteRights(): Record<string, unknown> {
  let rights: unknown;
  try {
    rights = parse(readText(codexPath('config.toml')) ?? '').sandbox_workspace_write;
  } catch {
    // Codex will say what is wrong with its file.
  }
  const entries = Object.entries(writeRightsSchema.safeParse(rights).data ?? writeRightsSchema.parse({}));
  return Object.fromEntries(entries.map(([key, value]) => [`sandbox_workspace_write.${key}`, value]));
}

function schemaFile(schema: object): string {
  const text = JSON.stringify(schema);
  const path = tandemPath('cache', 'schemas', `${createHash('sha256').update(text).digest('hex').slice(0, 16)}.json`);
  writeText(path, text);
  return path;
}

const toToml = (value: unknown): string => stringify({ value }).slice('value = '.length).trim();

export function configArguments(config: Record<string, unknown>): string[] {
  return Object.entries(config).flatMap(([key, value]) => ['-c', `${key}=${toToml(value)}`]);
}

function serverConfig({ name, command: [command, ...args] }: TurnServer): Record<string, unknown> {
  // Codex passes on only the variables that are named, and the server starts turns that need ours.
  const server = { command, args, env_vars: Object.keys(process.env), default_tools_approval_mode: 'approve' };
  return Object.fromEntries(
    Object.entries({ ...server, required: true }).map(([key, value]) => [`mcp_servers.${name}.${key}`, value]),
  );
}

/** A resume keeps none of these reliably, and older versions lose those that come after `resume`. */
export function execInvocation(launch: Launch): Invocation {
  const { prompt, threadId, cwd, sandbox, model, effort, overrides, outputSchema } = launch;
  const config = {
    ...overrides,
    ...(launch.server && serverConfig(launch.server)),
    ...(effort && { model_reasoning_effort: effort }),
    ...(sandbox === 'workspace-write' && usersWriteRights()),
    // Otherwise a reviewing model can let a command out of the sandbox.
    approval_policy: 'never',
    // Otherwise a refused connection is retried for ever.
    'features.unbounded_connection_retries': false,
  };
  const args = [
    ...['exec', '--json', '--skip-git-repo-check', '-s', sandbox, '-C', cwd],
    ...(model ? ['-m', model] : []),
    ...configArguments(config),
    ...(outputSchema ? ['--output-schema', schemaFile(outputSchema)] : []),
    ...(threadId ? ['resume', threadId] : []),
    '-',
  ];
  return { file: codexProgram(), args, cwd, input: prompt };
}
