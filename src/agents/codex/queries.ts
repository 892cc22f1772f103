// What Codex does for Tandem without asking a model: its limits, its sandbox, its list of models, and the threads that
// people have open in its own terminal interface or app.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as z from 'zod/mini';
import type { Settings } from '../../config/settings.ts';
import { tomlLiteral } from '../../system/documents/toml.ts';
import { UserError } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';
import type { Invocation } from '../../system/process-group.ts';
import { parseJsonAs } from '../../system/validate.ts';
import type { Sandbox } from '../../system/vocabulary.ts';
import type { LiveQuota, ModelChoice } from '../agent.ts';
import { isObject } from '../fields.ts';
import { ask, CODEX } from '../program.ts';
import { type AppServer, ServerError, withAppServer } from './app-server.ts';
import { classifyFailure } from './failure.ts';
import { rateLimitsSchema, toReadings } from './notifications.ts';
import { chooseRights, layersSchema } from './rights.ts';

const SYSTEM = process.platform === 'darwin' ? 'macos' : process.platform === 'win32' ? 'windows' : 'linux';
const SHELL = process.platform === 'win32' ? ['cmd', '/d', '/c'] : ['/bin/sh', '-c'];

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

const catalogSchema = z.object({
  models: z.array(
    z.object({
      slug: z.string(),
      visibility: z.optional(z.string()),
      priority: z._default(z.number(), 0),
      comp_hash: z.nullish(z.string()),
      default_reasoning_level: z.nullish(z.string()),
      supported_reasoning_levels: z._default(z.array(z.object({ effort: z.string() })), []),
    }),
  ),
});

export interface CodexModel {
  id: string;
  efforts: string[];
  defaultEffort?: string;
  /** Models with the same hash can continue each other's threads without compacting them first. */
  compatibility?: string;
}

/** The models that this Codex lists, its default first. Undefined when it cannot say. `--bundled` keeps it offline. */
export async function listCodexModels(...flags: '--bundled'[]): Promise<CodexModel[] | undefined> {
  const stdout = await ask(CODEX, 'debug', 'models', ...flags);
  return parseJsonAs(catalogSchema, stdout ?? '')
    ?.models.filter(({ visibility }) => visibility === 'list')
    .sort((a, b) => a.priority - b.priority)
    .map((model) => ({
      id: model.slug,
      efforts: model.supported_reasoning_levels.map(({ effort }) => effort),
      defaultEffort: model.default_reasoning_level ?? undefined,
      compatibility: model.comp_hash ?? undefined,
    }));
}

/** The configured fallback, else the next model in Codex's catalog that can take over the thread as it is. */
export async function chooseFallback(failed: ModelChoice, { model }: Settings): Promise<ModelChoice | undefined> {
  const { id, reasoning } = model.codex.fallback;
  const effort = reasoning ?? failed.effort;
  if (id && (id !== failed.model || effort !== failed.effort)) return { model: id, effort };

  const models = (await listCodexModels()) ?? [];
  const index = models.findIndex(({ id }) => id === failed.model);
  // Across hashes Codex first compacts the thread, and does so on the model that has just failed.
  const next = [...models.slice(index + 1), ...models.slice(0, index)].find(
    ({ compatibility }) => compatibility === models[index]?.compatibility,
  );
  if (index < 0 || !next) return undefined;
  return { model: next.id, effort: effort && next.efforts.includes(effort) ? effort : next.defaultEffort };
}

const nameSchema = z.object({ id: z.uuid(), thread_name: z.string() });

/** By thread id. A rename appends to the index, so the last line wins. */
export function readThreadNames(): Map<string, string> {
  const lines = (readText(codexPath('session_index.jsonl')) ?? '').split('\n');
  const entries = lines.flatMap((line) => parseJsonAs(nameSchema, line) ?? []);
  return new Map(entries.map(({ id, thread_name }) => [id, thread_name]));
}

/** Only a hint: a crash leaves the lock's file behind, and an older Codex has none. */
export function mayBeOpen(threadId: string): boolean {
  return existsSync(codexPath('thread-writer-locks', `${threadId}.lock`));
}

/** The program that has the thread open takes the message from Codex's queue. False when Codex refused it. */
export async function queueMessage(threadId: string, message: string): Promise<boolean> {
  // `codex queue` would show the message in the process list, and a Windows `.cmd` shim would cut it at its first line.
  const params = { threadId, clientUserMessageId: randomUUID(), input: [{ type: 'text', text: message }] };
  return withAppServer(homedir(), (server) => server.request('thread/queue/add', params, z.unknown())).then(
    () => true,
    () => false,
  );
}

/** Whether another program has the thread open. A lock's file outlives a crash, so this tries to load the thread. */
export async function isOpenElsewhere(threadId: string): Promise<boolean> {
  if (!mayBeOpen(threadId)) return false;
  // Codex would save any rights that were named here with the thread.
  const parameters = { threadId, excludeTurns: true };
  try {
    await withAppServer(homedir(), (server) => server.request('thread/resume', parameters, z.unknown()));
    return false;
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    return classifyFailure(error.message).errorKind === 'busy';
  }
}
