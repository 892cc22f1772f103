import { description, license } from '../../../package.json';
import { settingsSchema } from '../../config/settings.ts';
import { VERSION } from '../../system/package.ts';
import { gateHooks, hookCommands, hookGroup, logHooks, startHook, wakeHooks } from './hooks.ts';
import { skillTexts, subagentTexts } from './skills.ts';
import { renderAsset } from './template.ts';

const NAME = 'tandem';
const AUTHOR = { name: 'Tandem' };
const NAMING = { tandem: 'tandem', toolPrefix: `mcp__plugin_${NAME}_codex__`, subagentPrefix: `${NAME}:` };

const asJson = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

function pluginHooks(): Record<string, object[]> {
  const commands = hookCommands(NAMING.tandem);
  // A plugin has no launcher to look for background turns, so its commands do.
  const pending = `if [ -n "$(ls "\${TANDEM_HOME:-$HOME/.tandem}/run/pending" 2>/dev/null)" ]; then ${commands.log}; else cat >/dev/null; fi`;
  const hasWork = renderAsset('partials/has-listener-work.md', {});
  const wake = `home=\${TANDEM_HOME:-$HOME/.tandem}; if ${hasWork}; then ${commands.wake}; else cat >/dev/null; fi`;
  const events: Record<string, object[]> = {};
  // The gate reads the settings on every call, and denies nothing unless they say so.
  for (const hook of [
    startHook(commands.history),
    ...logHooks({ ...commands, pending }),
    ...gateHooks(commands),
    ...wakeHooks({ ...commands, wake }),
  ]) {
    events[hook.event] = [...(events[hook.event] ?? []), hookGroup(hook)];
  }
  return events;
}

/** The recommended set-up as a Claude Code plugin and its marketplace, by path in the repository. */
export function pluginFiles(): Record<string, string> {
  const settings = settingsSchema.parse({});
  const listing = { name: NAME, description };
  return Object.fromEntries([
    [
      '.claude-plugin/marketplace.json',
      asJson({ ...listing, owner: AUTHOR, plugins: [{ ...listing, source: './plugin' }] }),
    ],
    ['plugin/.claude-plugin/plugin.json', asJson({ ...listing, version: VERSION, author: AUTHOR, license })],
    ['plugin/.mcp.json', asJson({ mcpServers: { codex: { command: NAMING.tandem, args: ['mcp'] } } })],
    ['plugin/hooks/hooks.json', asJson({ hooks: pluginHooks() })],
    ...skillTexts(settings, NAMING).map(({ name, content }) => [`plugin/skills/${name}/SKILL.md`, content]),
    ...subagentTexts(settings, NAMING).map(({ name, content }) => [`plugin/agents/${name}.md`, content]),
  ]);
}
