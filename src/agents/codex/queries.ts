// What Codex does for Tandem without asking a model.

import { homedir } from 'node:os';
import * as z from 'zod/mini';
import { tomlLiteral } from '../../system/documents/toml.ts';
import { UserError } from '../../system/errors.ts';
import type { Invocation } from '../../system/process-group.ts';
import { SECOND_MS } from '../../system/time.ts';
import type { Sandbox } from '../../system/vocabulary.ts';
import type { LiveQuota } from '../agent.ts';
import { isObject } from '../fields.ts';
import { ask, CODEX } from '../program.ts';
import type { AppServer } from './app-server.ts';
import { ServerError, startAppServer } from './app-server.ts';
import { rateLimitsSchema, toReadings } from './notifications.ts';
import { chooseRights, layersSchema } from './rights.ts';

const SYSTEM = process.platform === 'darwin' ? 'macos' : process.platform === 'win32' ? 'windows' : 'linux';
const SHELL = process.platform === 'win32' ? ['cmd', '/d', '/c'] : ['/bin/sh', '-c'];

export async function withAppServer<T>(
  cwd: string,
  work: (server: AppServer, version: string) => Promise<T>,
): Promise<T> {
  const server = await startAppServer({ cwd });
  const timer = setTimeout(server.close, 30 * SECOND_MS);
  try {
    return await work(server, await server.initialize());
  } finally {
    clearTimeout(timer);
    await server.close();
  }
}

export const accountLimitsSchema = z.object({
  rateLimits: rateLimitsSchema,
  rateLimitsByLimitId: z.nullish(z.record(z.string(), rateLimitsSchema)),
});

export async function liveQuota(): Promise<LiveQuota> {
  const read = (server: AppServer) => server.request('account/rateLimits/read', undefined, accountLimitsSchema);
  const { rateLimits, rateLimitsByLimitId } = await withAppServer(homedir(), read).catch((error: unknown) => {
    if (!(error instanceof ServerError)) throw error;
    throw new UserError(
      `Codex did not give its limits: ${error.message || 'it exited'}.`,
      'This needs a ChatGPT login ("codex login"). Without --live, the last readings are shown.',
    );
  });
  const { credits, planType, limitId } = rateLimits;
  const others = Object.entries(rateLimitsByLimitId ?? {}).filter(([id]) => id !== (limitId ?? 'codex'));
  return {
    windows: [rateLimits, ...others.map(([id, limits]) => ({ ...limits, limitId: id }))].flatMap(toReadings),
    credits: credits
      ? {
          balance: credits.balance ?? undefined,
          isUnlimited: credits.unlimited,
          isSpent: !credits.hasCredits && !credits.unlimited,
        }
      : undefined,
    plan: planType ?? undefined,
  };
}

function inlineToml(value: unknown): string {
  if (!isObject(value) || Array.isArray(value)) return tomlLiteral(value);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => `${inlineToml(key)}=${inlineToml(field)}`).join(',')}}`;
}

/** Runs a shell command with the rights of a turn's own commands, and exits with its status. */
export async function sandboxInvocation(command: string, cwd: string, sandbox: Sandbox): Promise<Invocation> {
  if (process.platform === 'win32' && /[\r\n]/.test(command.trim())) {
    throw new UserError(
      'The command has several lines, and Windows would run only the first.',
      'Join them with &&, or put them in a script.',
    );
  }
  const [help = '', rights] = await Promise.all([
    ask(CODEX, 'sandbox', '--help'),
    withAppServer(cwd, async (server, version) => {
      const { layers } = await server.request('config/read', { includeLayers: true, cwd }, layersSchema);
      return chooseRights(sandbox, layers, version);
    }),
  ]);
  // An older Codex has a subcommand for each system.
  const system = new RegExp(`^ +${SYSTEM} `, 'm').test(help) ? [SYSTEM] : [];
  const config = Object.entries({ ...rights.config, ...(rights.sandbox && { sandbox_mode: rights.sandbox }) });
  const overrides = config.flatMap(([key, value]) => ['-c', `${key}=${inlineToml(value)}`]);
  return { file: CODEX.file(), args: ['sandbox', ...system, ...overrides, '--', ...SHELL, command], cwd, input: '' };
}
