import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { readConfig } from '../../config/store.ts';
import { currentProfile, settingsFile } from '../locations.ts';
import { readUserJson } from '../planners/json-file.ts';
import { type Check, fail, type Health, ok, warn } from './check.ts';

/** One value of the wrong shape can make Claude Code ignore a whole settings file, with Tandem's hooks in it. */
const strictSettingsSchema = z.object({
  hooks: z.optional(
    z.record(
      z.string(),
      z.array(z.object({ matcher: z.optional(z.string()), hooks: z.array(z.object({ type: z.string() })) })),
    ),
  ),
  permissions: z.optional(z.object({ allow: z.optional(z.array(z.string())), deny: z.optional(z.array(z.string())) })),
  cleanupPeriodDays: z.optional(z.number()),
  disableAllHooks: z.optional(z.boolean()),
  enabledPlugins: z.optional(z.record(z.string(), z.unknown())),
});

const projectServersSchema = z.object({ mcpServers: z.optional(z.record(z.string(), z.unknown())) });

function findFault(file: string): Health | undefined {
  const { disableAllHooks, permissions, enabledPlugins = {} } = readUserJson(file, strictSettingsSchema) ?? {};
  if (disableAllHooks) return fail(`${file} switches every hook off.`, 'Remove "disableAllHooks" from it.');
  const rule = permissions?.deny?.find((rule) => /^mcp__codex(__(\*|codex))?$/.test(rule));
  if (rule && readConfig().choices.usageMode !== 'none') {
    return warn(`${file} denies ${rule}, so the skills cannot reach Codex.`, 'Remove that rule from it.');
  }
  const plugin = Object.keys(enabledPlugins).find((name) => name.startsWith('tandem@') && enabledPlugins[name]);
  if (plugin)
    return warn('The plugin is on as well, so every skill is there twice.', `Run "claude plugin uninstall ${plugin}".`);
  return undefined;
}

function checkSettings(): Health {
  const files = [
    settingsFile(currentProfile()),
    resolve('.claude/settings.json'),
    resolve('.claude/settings.local.json'),
  ];
  const [fault] = files.flatMap((file) => findFault(file) ?? []);
  if (fault) return fault;
  if (readUserJson(resolve('.mcp.json'), projectServersSchema)?.mcpServers?.codex) {
    return warn(
      'This project\'s .mcp.json has a "codex" server that hides Tandem\'s.',
      'Run "claude mcp remove codex -s project".',
    );
  }
  return ok('valid, and hooks are on');
}

export const CLAUDE_SETTINGS: Check = { name: 'Claude settings', run: checkSettings };
