import { createHash } from 'node:crypto';
import { stringify } from 'smol-toml';
import { tandemPath } from '../../system/home.ts';
import type { Invocation } from '../../system/process-group.ts';
import { writeText } from '../../system/write.ts';
import type { Launch, TurnServer } from '../agent.ts';
import { codexProgram } from './program.ts';
import { usersWriteRights, wouldTrustUnasked } from './rights.ts';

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

/** A dotted key would split at the dots in the path. */
const distrust = (cwd: string): string[] => ['-c', `projects={${toToml(cwd)}={trust_level="untrusted"}}`];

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
    ...(sandbox !== 'read-only' && wouldTrustUnasked(cwd) ? distrust(cwd) : []),
    ...(outputSchema ? ['--output-schema', schemaFile(outputSchema)] : []),
    ...(threadId ? ['resume', threadId] : []),
    '-',
  ];
  return { file: codexProgram(), args, cwd, input: prompt };
}
