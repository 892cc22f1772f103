import type { Settings } from '../../config/settings.ts';

/**
 * The tools that Claude Code may call without asking, and when each exists. A rule covers every action of its tool, so
 * none of these may ever start a turn, write a workspace file, change a setting or run a caller's command.
 */
const HARMLESS_TOOLS: Record<string, (settings: Settings) => boolean> = {
  'codex-wait': () => true,
  'codex-health': () => true,
  'codex-thread': ({ threads }) => threads !== 'off',
  'codex-event': ({ patterns }) => patterns.includes('supervise'),
  'codex-merge': ({ cerberus }) => cerberus === 'on',
};

const ruleFor = (tool: string): string => `mcp__codex__${tool}`;

export const ALLOW_RULES = Object.keys(HARMLESS_TOOLS).map(ruleFor);

export function allowRules(settings: Settings): string[] {
  if (!settings.allowRules || settings.usageMode === 'none') return [];
  return Object.entries(HARMLESS_TOOLS).flatMap(([tool, exists]) => (exists(settings) ? ruleFor(tool) : []));
}
