// What an organisation has fixed for Claude Code on this machine. No user's setting or flag overrides it.

import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { listFolder, readText } from '../../system/files.ts';
import { claudeManagedPath } from '../../system/home.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';

const servers = lenient(z.array(z.object({ serverName: lenient(z.string()) })));
const settingsSchema = z.object({
  disableAllHooks: lenient(z.boolean()),
  allowManagedHooksOnly: lenient(z.boolean()),
  allowedMcpServers: servers,
  deniedMcpServers: servers,
  permissions: lenient(z.object({ deny: lenient(z.array(z.string())) })),
});
export type ManagedSettings = z.infer<typeof settingsSchema> & { file: string };

/** In the order in which Claude Code reads them. A later file's value wins. */
export function managedFiles(): string[] {
  const dropIns = listFolder(claudeManagedPath('managed-settings.d')).filter((name) => /^[^.].*\.json$/.test(name));
  return [
    claudeManagedPath('managed-settings.json'),
    ...dropIns.map((name) => claudeManagedPath('managed-settings.d', name)),
  ];
}

export function managedSettings(): ManagedSettings[] {
  return managedFiles().flatMap((file) => {
    const settings = parseJsonAs(settingsSchema, readText(file) ?? '');
    return settings ? { ...settings, file } : [];
  });
}

/** A sentence that names the file and the setting, if they keep Tandem's hooks from running. */
export function managedHookBan(): string | undefined {
  const all = managedSettings();
  for (const key of ['disableAllHooks', 'allowManagedHooksOnly'] as const) {
    const last = all.findLast((settings) => settings[key] !== undefined);
    if (last?.[key]) return `${last.file} sets "${key}"`;
  }
  return undefined;
}

/** Where this file exists, Claude Code loads its servers and no others, and refuses every flag that chooses servers. */
export function managedServersFile(): string | undefined {
  return [claudeManagedPath('managed-mcp.json')].find(existsSync);
}
