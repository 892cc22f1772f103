import { WAKE_HOOK_ARGUMENTS } from '../../agents/claude/hook-settings.ts';
import { CODEX_TOOLS, CODEX_TURN_TOOLS, SHELL_TOOLS } from '../../agents/claude/tool-call.ts';
import type { Settings } from '../../config/settings.ts';
import { namesLauncher } from '../locations.ts';
import type { Desired, HookResource } from '../resource.ts';

const ARGUMENTS = {
  log: 'log --from-stdin',
  /** For this one the launcher exits without starting Node, unless a turn is running in the background. */
  pending: 'log --from-stdin --if-pending',
  gate: 'gate --from-stdin',
  history: 'import --session-start',
  /** It starts the import too. */
  advice: 'suggest --session-start',
  wake: WAKE_HOOK_ARGUMENTS,
};
const TIMEOUT_SECONDS = 30;
/** The timeout is 20 days, just within what a timer holds. The two texts replace Claude Code's "blocking error". */
const WAKING = { timeout: 1_728_000, asyncRewake: true, rewakeSummary: 'News from Tandem', rewakeMessage: 'News:' };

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
export function hookGroup({ matcher, if: condition, command, wakes }: HookResource): object {
  const hook = { type: 'command', command, ...(condition && { if: condition }), timeout: TIMEOUT_SECONDS };
  return { ...(matcher && { matcher }), hooks: [{ ...hook, ...(wakes && WAKING) }] };
}

const onTool = (event: string, matcher: string, command: string): HookResource => ({ event, matcher, command });
const onShells = (event: string, word: string, command: string): HookResource[] =>
  SHELL_TOOLS.map((shell) => ({ ...onTool(event, shell, command), if: `${shell}(*${word}*)` }));

export function logHooks({ log, pending }: HookCommands): HookResource[] {
  return [
    // Only the second event sees a call that failed.
    ...['PostToolUse', 'PostToolUseFailure'].flatMap((event) => [
      onTool(event, CODEX_TURN_TOOLS, log),
      ...onShells(event, 'codex', log),
    ]),
    { event: 'UserPromptSubmit', command: pending },
  ];
}

export function gateHooks({ gate }: HookCommands): HookResource[] {
  return [
    onTool('PreToolUse', CODEX_TOOLS, gate),
    ...onShells('PreToolUse', 'codex', gate),
    ...onShells('PreToolUse', 'tandem', gate),
  ];
}

/** A session listens after each turn. A change of session starts a listener for the new one, and ends the old one's. */
export function wakeHooks({ wake }: HookCommands): HookResource[] {
  const hook = { command: wake, wakes: true };
  return [
    { ...hook, event: 'Stop' },
    { ...hook, event: 'SessionStart', matcher: 'resume|clear|fork' },
  ];
}

/** Permission rules that block Codex even where hooks are switched off. */
export const DENY_RULES = ['mcp__codex', ...SHELL_TOOLS.map((shell) => `${shell}(codex exec:*)`)];

export const startHook = (command: string): HookResource => ({
  event: 'SessionStart',
  matcher: 'startup|resume',
  command,
});

function bridgeHooks(
  { improvementLoop, threads, usageMode, patterns }: Settings,
  commands: HookCommands,
): HookResource[] {
  const logs = improvementLoop === 'auto-on-skill' || improvementLoop === 'periodic' || threads !== 'off';
  // A user who has switched off logging, and supervision too, is left with no hook after each turn.
  const wakes = (logs || patterns.includes('supervise')) && usageMode !== 'none';
  return [...(logs ? logHooks(commands) : []), ...(wakes ? wakeHooks(commands) : [])];
}

/** The gate stays without the bridge, since it keeps a limit that the user set. */
export function settingsEntries(settings: Settings, commands: HookCommands): Desired {
  const { improvementLoop, figuresOnly, usageMode, bridgeOnly } = settings;
  const atStart = startHook(improvementLoop === 'periodic' ? commands.advice : commands.history);
  const hooks = improvementLoop === 'off' ? [] : [atStart];
  if (!figuresOnly) hooks.push(...bridgeHooks(settings, commands));
  if (usageMode === 'none') hooks.push(...gateHooks(commands));
  else if (bridgeOnly) hooks.push(...onShells('PreToolUse', 'codex', commands.gate));
  return { hooks, deny: usageMode === 'none' ? DENY_RULES : [], hasStatusLine: settings.statusLine };
}
