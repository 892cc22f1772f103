import { CODEX_TOOLS, CODEX_TURN_TOOLS } from '../../agents/claude/mcp-call.ts';
import type { Choices } from '../../config/choices.ts';
import { namesLauncher } from '../locations.ts';
import type { HookResource, Resource } from '../resource.ts';

const ARGUMENTS = {
  log: 'log --from-stdin',
  /** For this one the launcher exits without starting Node, unless a turn is running in the background. */
  pending: 'log --from-stdin --if-pending',
  gate: 'gate --from-stdin',
  advice: 'suggest --session-start',
};
const TIMEOUT_SECONDS = 30;

export type HookCommands = Record<keyof typeof ARGUMENTS, string>;

/** `tandem` is the shell word that starts Tandem. */
export function hookCommands(tandem: string): HookCommands {
  return Object.fromEntries(
    Object.entries(ARGUMENTS).map(([name, args]) => [name, `${tandem} ${args}`]),
  ) as HookCommands;
}

/** Knows Tandem's hooks by their command, since Claude Code strips any marker key when it rewrites its settings. */
export function isTandemHook(command: string): boolean {
  return namesLauncher(command) && Object.values(ARGUMENTS).some((args) => command.endsWith(` ${args}`));
}

/** The hook as `settings.json` and a plugin's `hooks.json` spell it. */
export function hookGroup({ matcher, if: condition, command }: HookResource): object {
  const hook = { type: 'command', command, ...(condition && { if: condition }), timeout: TIMEOUT_SECONDS };
  return { ...(matcher && { matcher }), hooks: [hook] };
}

const onTool = (event: string, matcher: string, command: string): HookResource => ({
  kind: 'hook',
  event,
  matcher,
  command,
});
const onBash = (event: string, word: string, command: string): HookResource => ({
  ...onTool(event, 'Bash', command),
  if: `Bash(*${word}*)`,
});

export function logHooks({ log, pending }: HookCommands): HookResource[] {
  return [
    // Only the second event sees a call that failed.
    ...['PostToolUse', 'PostToolUseFailure'].flatMap((event) => [
      onTool(event, CODEX_TURN_TOOLS, log),
      onBash(event, 'codex', log),
    ]),
    { kind: 'hook', event: 'UserPromptSubmit', command: pending },
  ];
}

export function gateHooks({ gate }: HookCommands): HookResource[] {
  return [
    onTool('PreToolUse', CODEX_TOOLS, gate),
    onBash('PreToolUse', 'codex', gate),
    onBash('PreToolUse', 'tandem', gate),
  ];
}

/** Permission rules that block Codex even where hooks are switched off. */
export const DENY_RULES = ['mcp__codex', 'Bash(codex exec:*)'];

export function settingsEntries(choices: Choices, commands: HookCommands): Resource[] {
  const { improvementLoop, threads, usageMode, bridgeOnly } = choices;
  const entries: Resource[] = [];
  if (improvementLoop === 'auto-on-skill' || improvementLoop === 'periodic' || threads !== 'off') {
    entries.push(...logHooks(commands));
  }
  if (improvementLoop === 'periodic') {
    entries.push({ kind: 'hook', event: 'SessionStart', matcher: 'startup', command: commands.advice });
  }
  if (usageMode === 'none') {
    entries.push(...gateHooks(commands), ...DENY_RULES.map((rule) => ({ kind: 'deny-rule' as const, rule })));
  } else if (bridgeOnly) entries.push(onBash('PreToolUse', 'codex', commands.gate));
  return entries;
}
