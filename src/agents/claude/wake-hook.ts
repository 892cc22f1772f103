// Whether Claude Code will run the hook that wakes an open session.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { collect, readText } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { managedHookBan } from './managed.ts';

export const WAKE_HOOK_ARGUMENTS = 'watch listen';

const groupSchema = z.object({ hooks: z.array(z.object({ command: lenient(z.string()) })) });
const settingsSchema = z.object({
  disableAllHooks: lenient(z.boolean()),
  enabledPlugins: lenient(z.record(z.string(), z.unknown())),
  hooks: lenient(z.object({ Stop: lenient(z.array(groupSchema)) })),
});
type ClaudeSettings = z.infer<typeof settingsSchema>;

const readSettings = (file: string): ClaudeSettings => parseJsonAs(settingsSchema, readText(file) ?? '') ?? {};

/** A shell command is not told the session's folder and may have moved below it, so this looks upward. */
function nearestProject(folder: string): string | undefined {
  if (existsSync(join(folder, '.claude'))) return folder;
  const parent = dirname(folder);
  // The `.claude` in the home folder is the user's, and no project's.
  return parent === folder || parent === homedir() ? undefined : nearestProject(parent);
}

function projectSettings(folder: string): ClaudeSettings[] {
  const project = process.env.CLAUDE_PROJECT_DIR || nearestProject(folder);
  if (!project) return [];
  const files = ['settings.json', 'settings.local.json'].map((name) => join(project, '.claude', name));
  return collect(files, readSettings).items;
}

function hasPlugin(all: ClaudeSettings[]): boolean {
  const plugins: Record<string, unknown> = Object.assign({}, ...all.map(({ enabledPlugins }) => enabledPlugins));
  return Object.entries(plugins).some(([name, isEnabled]) => name.startsWith('tandem@') && isEnabled);
}

export function hasWakeHook(folder: string): boolean {
  const user = readSettings(claudePath('settings.json'));
  const all = [user, ...projectSettings(folder)];
  if (managedHookBan() || all.findLast((settings) => settings.disableAllHooks !== undefined)?.disableAllHooks)
    return false;
  const stopHooks = user.hooks?.Stop?.flatMap(({ hooks }) => hooks) ?? [];
  return stopHooks.some(({ command }) => command?.endsWith(` ${WAKE_HOOK_ARGUMENTS}`)) || hasPlugin(all);
}
