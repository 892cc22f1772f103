import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { managedHookBan, managedServersFile, managedSettings } from '../../agents/claude/hook-settings.ts';
import { readConfig } from '../../config/store.ts';
import { lacksClaude } from '../desired/launcher.ts';
import { currentProfile, settingsFile } from '../locations.ts';
import { readUserJson } from '../planners/json-file.ts';
import { fail, type Health, ok, warn } from './check.ts';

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

const serversSchema = z.object({ mcpServers: z.optional(z.record(z.string(), z.unknown())) });

const deniesBridge = (rule: string): boolean => /^mcp__(\*|codex(__(\*|codex))?)$/.test(rule);

function findFault(file: string): Health | undefined {
  const { disableAllHooks, permissions, enabledPlugins = {} } = readUserJson(file, strictSettingsSchema) ?? {};
  if (disableAllHooks) return fail(`${file} switches every hook off.`, 'Remove "disableAllHooks" from it.');
  const rule = permissions?.deny?.find(deniesBridge);
  if (rule && readConfig().settings.usageMode !== 'none') {
    return warn(`${file} denies ${rule}, so the skills cannot reach Codex.`, 'Remove that rule from it.');
  }
  const plugin = Object.keys(enabledPlugins).find((name) => name.startsWith('tandem@') && enabledPlugins[name]);
  if (plugin)
    return warn('The plugin is on as well, so every skill is there twice.', `Run "claude plugin uninstall ${plugin}".`);
  return undefined;
}

export function checkSettings(): Health | undefined {
  if (lacksClaude()) return undefined;
  const files = [
    settingsFile(currentProfile()),
    resolve('.claude/settings.json'),
    resolve('.claude/settings.local.json'),
  ];
  const [fault] = files.flatMap((file) => findFault(file) ?? []);
  if (fault) return fault;
  if (readUserJson(resolve('.mcp.json'), serversSchema)?.mcpServers?.codex) {
    return warn(
      'This project\'s .mcp.json has a "codex" server that hides Tandem\'s.',
      'Run "claude mcp remove codex -s project".',
    );
  }
  return ok('valid, and hooks are on');
}

/** What keeps Claude Code from loading or calling Tandem's server. An entry with no name matches by command or address. */
function managedServerBan(): string | undefined {
  const serversFile = managedServersFile();
  if (serversFile && !readUserJson(serversFile, serversSchema)?.mcpServers?.codex)
    return `${serversFile} has no server "codex"`;
  const all = managedSettings();
  const denying = all.find(
    ({ deniedMcpServers, permissions }) =>
      deniedMcpServers?.some(({ serverName }) => serverName === 'codex') || permissions?.deny?.some(deniesBridge),
  );
  if (denying) return `${denying.file} denies the server "codex"`;
  const lists = all.filter(({ allowedMcpServers }) => allowedMcpServers);
  const allowed = lists.flatMap(({ allowedMcpServers = [] }) => allowedMcpServers);
  const mayAllow = allowed.some(({ serverName = 'codex' }) => serverName === 'codex');
  return lists[0] && !mayAllow ? `${lists[0].file} leaves "codex" out of "allowedMcpServers"` : undefined;
}

export function checkManaged(): Health | undefined {
  const hookBan = managedHookBan();
  const serverBan = readConfig().settings.target === 'codex' ? undefined : managedServerBan();
  const faults = [
    hookBan && `${hookBan}, so the log hook, the gate and the companion cannot run.`,
    serverBan && `${serverBan}, so Claude Code cannot reach Codex through Tandem.`,
  ].filter(Boolean);
  if (faults.length > 0) return fail(faults.join(' '), 'Ask your administrator to allow it.');
  return managedSettings().length > 0 || managedServersFile() ? ok('they allow Tandem') : undefined;
}
