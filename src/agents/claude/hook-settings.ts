// Whether Claude Code will run Tandem's hooks and servers. An organisation's managed settings can forbid both, and no
// user's setting or flag overrides those.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { collect, listFolder, readText } from '../../system/files.ts';
import { claudeManagedPath, claudePath } from '../../system/home.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';

const servers = lenient(z.array(z.object({ serverName: lenient(z.string()) })));
const hookGroup = z.object({ hooks: z.array(z.object({ command: lenient(z.string()) })) });
const settingsSchema = z.object({
  disableAllHooks: lenient(z.boolean()),
  allowManagedHooksOnly: lenient(z.boolean()),
  allowedMcpServers: servers,
  deniedMcpServers: servers,
  permissions: lenient(z.object({ deny: lenient(z.array(z.string())) })),
  enabledPlugins: lenient(z.record(z.string(), z.unknown())),
  hooks: lenient(z.object({ Stop: lenient(z.array(hookGroup)) })),
});
type HookSettings = z.infer<typeof settingsSchema>;
export type ManagedSettings = HookSettings & { file: string };

const readHookSettings = (file: string): HookSettings | undefined => parseJsonAs(settingsSchema, readText(file) ?? '');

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
    const settings = readHookSettings(file);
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

export const WAKE_HOOK_ARGUMENTS = 'watch listen';

/** A shell command is not told the session's folder and may have moved below it, so this looks upward. */
function nearestProject(folder: string): string | undefined {
  if (existsSync(join(folder, '.claude'))) return folder;
  const parent = dirname(folder);
  // The `.claude` in the home folder is the user's, and no project's.
  return parent === folder || parent === homedir() ? undefined : nearestProject(parent);
}

function projectSettings(folder: string): HookSettings[] {
  const project = process.env.CLAUDE_PROJECT_DIR || nearestProject(folder);
  if (!project) return [];
  const files = ['settings.json', 'settings.local.json'].map((name) => join(project, '.claude', name));
  return collect(files, readHookSettings).items;
}

function hasPlugin(all: HookSettings[]): boolean {
  const plugins: Record<string, unknown> = Object.assign({}, ...all.map(({ enabledPlugins }) => enabledPlugins));
  return Object.entries(plugins).some(([name, isEnabled]) => name.startsWith('tandem@') && isEnabled);
}

export function hasWakeHook(folder: string): boolean {
  const user = readHookSettings(claudePath('settings.json')) ?? {};
  const all = [user, ...projectSettings(folder)];
  if (managedHookBan() || all.findLast((settings) => settings.disableAllHooks !== undefined)?.disableAllHooks)
    return false;
  const stopHooks = user.hooks?.Stop?.flatMap(({ hooks }) => hooks) ?? [];
  return stopHooks.some(({ command }) => command?.endsWith(` ${WAKE_HOOK_ARGUMENTS}`)) || hasPlugin(all);
}
