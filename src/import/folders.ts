// The folders in which the agents keep their histories. Each is an account of its own.

import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod/mini';
import type { FileReading } from '../agents/history.ts';
import { accountId } from '../log/quota.ts';
import { orUndefined, UserError } from '../system/errors.ts';
import { type OnUnreadable, readText } from '../system/files.ts';
import { claudePath, codexPath, tandemPath } from '../system/home.ts';
import { parseJsonAs } from '../system/validate.ts';
import type { AgentName } from '../system/vocabulary.ts';

const USUAL_PROVIDERS: Record<AgentName, string> = { claude: 'anthropic', codex: 'openai' };

/**
 * The Claude Code folders that Tandem is installed in. Every import lists them all, or it would drop the others'
 * progress.
 */
function installedProfiles(): string[] {
  const schema = z.object({ profiles: z.array(z.object({ folder: z.string() })) });
  return parseJsonAs(schema, readText(tandemPath('install.json')) ?? '')?.profiles.map(({ folder }) => folder) ?? [];
}

const expanded = (path: string): string => resolve(path.replace(/^~/, homedir));

/** For the moment when the setting is changed. A folder that is missing later may only be on a disk that is unplugged. */
export function checkHistoryFolders(paths: string[]): void {
  for (const path of paths) {
    const folder = expanded(path);
    if (!orUndefined(() => statSync(folder).isDirectory()))
      throw new UserError(`There is no folder ${path}.`, 'Nothing was changed; check the path.');
    if (/^(projects|sessions)$/.test(basename(folder)) && !existsSync(join(folder, basename(folder))))
      throw new UserError(`${path} is only part of an agent's folder.`, `Name ${dirname(path)} instead.`);
  }
}

/** The agent's present folder comes first. One that goes by two names is listed once. */
export function historyFolders(agent: AgentName, named: string[], onUnreadable: OnUnreadable): string[] {
  const usual = agent === 'claude' ? [claudePath(), ...installedProfiles()] : [codexPath()];
  const byPlace = new Map<string, string>();
  for (const folder of [...usual, ...named.map(expanded)]) {
    const place = orUndefined(() => realpathSync(folder)) ?? (usual.includes(folder) ? folder : undefined);
    if (!place) onUnreadable(folder, `history.${agent}Dirs names no such folder`);
    else if (!byPlace.has(place)) byPlace.set(place, folder);
  }
  return [...byPlace.values()];
}

const accounts = new Map<string, string>();

/** Sets each turn's account from the folder of its file. A reader knows at most the provider. */
export function setAccounts({ turns, provider }: FileReading, agent: AgentName, folder: string): void {
  // An old rollout names no provider, and then counts for whichever is in use.
  if (!provider && folder === codexPath()) return;
  const key = `${provider ?? agent} ${folder}`;
  const account = accounts.get(key) ?? accountId(folder, provider ?? USUAL_PROVIDERS[agent]);
  accounts.set(key, account);
  for (const { row } of turns) row.account = account;
}
