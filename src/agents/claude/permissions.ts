// What a sandbox and a policy come to for Claude Code. Permission rules stand in for a sandbox, except in a throw-away
// copy, where a turn has all of the user's settings and Claude Code's own sandbox confines it.

import { homedir, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { isTree, readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { tandemCommand } from '../../system/package.ts';
import { POLICIES, type Policy, type Sandbox } from '../../system/vocabulary.ts';
import type { Isolation, Launch, Permissions, TurnServer } from '../agent.ts';
import { type GuardRules, READING_TOOLS, toolOfRule, WRITING_TOOLS } from './guard.ts';
import { managedHookBan, managedServersFile } from './hook-settings.ts';
import { outsideInstructions, projectDenyRules } from './project-files.ts';
import { SHELL_TOOLS } from './tool-call.ts';

export type Rights = Pick<Launch, 'cwd' | 'workspace' | 'sandbox' | 'permissions' | 'server' | 'isolation'>;

export const usualPolicy = (sandbox: Sandbox, { companion }: Settings): Policy =>
  sandbox === 'danger-full-access' ? 'bypass' : companion.policy;

/** The policy that a turn gets: the one asked for, else the configured one, and never above the user's cap. */
export function choosePermissions(asked: Partial<Permissions>, sandbox: Sandbox, settings: Settings): Permissions {
  const { companion } = settings;
  if (sandbox === 'read-only') return { policy: 'strict', allowedTools: asked.allowedTools ?? [] };
  const policy = asked.policy ?? usualPolicy(sandbox, settings);
  const cap = Math.max(POLICIES.indexOf(companion.policy), POLICIES.indexOf(companion.maxPolicy));
  if (POLICIES.indexOf(policy) > cap) {
    throw new UserError(
      `The policy ${policy} is above the companion.maxPolicy setting, ${POLICIES[cap]}.`,
      `Ask for ${POLICIES[cap]}. Only the user should raise the setting, with "tandem config set".`,
    );
  }
  return { policy, allowedTools: asked.allowedTools ?? companion.allowedTools };
}

/** A hook that runs Tandem, with no shell between. */
export function tandemHook(...args: string[]) {
  const [command, ...rest] = tandemCommand(...args);
  return { type: 'command', command, args: rest };
}

function builtInTools({ policy, allowedTools, writable }: GuardRules): string[] {
  const listed = allowedTools.map(toolOfRule).filter((tool) => !tool.startsWith('mcp__'));
  const tools = [...READING_TOOLS, ...(policy === 'balanced' ? [...WRITING_TOOLS, ...SHELL_TOOLS] : []), ...listed];
  return [...new Set(tools)].filter((tool) => writable || !WRITING_TOOLS.includes(tool));
}

interface Confinement {
  args: string[];
  hooks?: Record<string, object[]>;
  env?: Record<string, string>;
  /** Instruction files that must not be loaded. */
  leftOut?: string[];
  deny?: string[];
}

function onlyServer({ name, command: [command, ...args], tool }: TurnServer): Confinement {
  const managed = managedServersFile();
  if (managed) {
    throw new UserError(
      `Claude Code takes its servers from ${managed} alone, so Tandem cannot give it the tool ${tool}.`,
      'Resume the session yourself, and have it run "tandem watch wait".',
    );
  }
  const servers = JSON.stringify({ mcpServers: { [name]: { command, args, alwaysLoad: true } } });
  const tools = ['--tools=', '--strict-mcp-config', `--mcp-config=${servers}`, `--allowedTools=mcp__${name}__${tool}`];
  return { args: ['--permission-mode', 'dontAsk', '--setting-sources=user', ...tools] };
}

const foldersDownTo = (folder: string, top: string): string[] =>
  folder.length > top.length ? [...foldersDownTo(dirname(folder), top), folder] : [top];

const loadsProjectSettings = ({ permissions }: Rights): boolean =>
  permissions?.policy === 'trusted' || permissions?.policy === 'bypass';

/** The instruction files that a session with these rights must not load, since they lead out of its workspace. */
export function instructionsLeftOut(rights: Rights): string[] {
  const { cwd, workspace = cwd } = rights;
  return loadsProjectSettings(rights) ? [] : outsideInstructions(foldersDownTo(cwd, workspace), workspace);
}

/** The project's deny rules that a session with these rights must be given. They only narrow, so any project may set them. */
export function denyRulesToPass(rights: Rights): string[] {
  const { cwd, workspace = cwd } = rights;
  return loadsProjectSettings(rights) ? [] : projectDenyRules(foldersDownTo(cwd, workspace));
}

/** Without the guard, the user's own allow rules would let a turn read and write anywhere. */
function refuseWithoutHooks(): void {
  const ban = managedHookBan();
  if (!ban) return;
  throw new UserError(
    `${ban}, so the hook that holds Claude Code to a turn's rights would not run.`,
    'Ask your administrator to allow hooks, or run Claude Code yourself.',
  );
}

/** Any command may run, since the sandbox holds it. It does not hold the file tools, which the guard does. */
const sandboxed = ({ servers }: Isolation): Permissions => ({
  policy: 'balanced',
  allowedTools: ['Bash', ...servers.map((name) => `mcp__${name}`)],
});

export function confinement(rights: Rights): Confinement {
  const { cwd, workspace = cwd, sandbox, server, isolation } = rights;
  if (server) return onlyServer(server);
  const permissions = isolation ? sandboxed(isolation) : rights.permissions;
  const { policy, allowedTools } = permissions ?? { policy: 'strict', allowedTools: [] };
  if (policy === 'bypass') return { args: ['--permission-mode', 'bypassPermissions'] };

  refuseWithoutHooks();
  const rules: GuardRules = {
    root: workspace,
    writable: sandbox === 'read-only' ? undefined : cwd,
    policy,
    allowedTools,
  };
  const guard = { ...tandemHook('companion', 'guard', JSON.stringify(rules)), onFailure: 'block' };
  const hooks = { PreToolUse: [{ hooks: [guard] }] };
  const args = ['--permission-mode', 'dontAsk'];
  if (policy === 'trusted') return { args, hooks };

  const noServers = managedServersFile() ? '--disallowedTools=mcp__*' : '--strict-mcp-config';
  if (!allowedTools.some((rule) => rule.startsWith('mcp__'))) args.push(noServers);
  if (isolation) return { args, hooks, env: { CLAUDE_CODE_DISABLE_FILE_MENTIONS: '1' } };

  args.push(`--tools=${builtInTools(rules).join(',')}`);
  // A repository's settings can name hooks and allow rules. Leaving them out also drops its CLAUDE.md files, which
  // Claude Code does load from added folders.
  args.push('--setting-sources=user', ...foldersDownTo(cwd, workspace).map((folder) => `--add-dir=${folder}`));
  // Claude Code attaches the file that `@path` names without asking the guard. The model can still use Read.
  const env = { CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1', CLAUDE_CODE_DISABLE_FILE_MENTIONS: '1' };
  return { args, hooks, env, leftOut: instructionsLeftOut(rights), deny: denyRulesToPass(rights) };
}

/** As Claude Code merges its own layers: lists add up, and otherwise the upper value wins. */
export function layered(under: unknown, over: unknown): unknown {
  if (Array.isArray(under) && Array.isArray(over)) return [...under, ...over];
  if (!isTree(under) || !isTree(over)) return over ?? under;
  return Object.fromEntries(Object.keys({ ...under, ...over }).map((key) => [key, layered(under[key], over[key])]));
}

/** No layer can empty a list of another, so each way out of the sandbox that one grants is denied by name. */
function waysOut(layers: unknown[], cwd: string): { commands: string[]; folders: string[] } {
  const listed = (...path: string[]): string[] =>
    layers.flatMap((layer) => valueIn(layer, path)).filter((entry) => typeof entry === 'string');
  const paths = [
    ...listed('sandbox', 'filesystem', 'allowWrite'),
    ...listed('permissions', 'additionalDirectories'),
    ...listed('permissions', 'allow').flatMap(
      (rule) => rule.match(/^(?:Edit|Write)\(((?:\/\/|~|\.\.).*)\)$/)?.[1] ?? [],
    ),
  ];
  const folders = paths.map((path) => resolve(cwd, path.replace(/^~/, homedir).replace(/[^/]*\*.*/, '')));
  return {
    commands: listed('sandbox', 'excludedCommands').map((pattern) => pattern.replace(/[: ]\*$/, '')),
    folders: folders.filter((folder) => !isInside(folder, cwd)),
  };
}

export function isolatedSettings(
  { settings, servers, cache, repository }: Isolation,
  cwd: string,
  isReadOnly: boolean,
): unknown {
  const files = [
    claudePath('settings.json'),
    ...['', '.local'].map((kind) => join(cwd, `.claude/settings${kind}.json`)),
  ];
  const { commands, folders } = waysOut([settings, ...files.map((file) => readSettings(file, 'json'))], cwd);
  // Every command fails if Claude Code cannot write its own temporary folder.
  const holdsTemporary = (folder: string): boolean =>
    [process.env.CLAUDE_CODE_TMPDIR ?? '/tmp', tmpdir()].some((path) => isInside(path, folder));
  const around = folders.find(
    (folder) => isInside(cwd, folder) || (holdsTemporary(folder) && isInside(repository, folder)),
  );
  if (around) {
    throw new UserError(
      `Claude Code's settings let its sandbox write all of ${around}, so it cannot be held to a copy of the repository.`,
      'Narrow that entry of permissions or sandbox for the time of the comparison.',
    );
  }
  const denyWrite = [...folders.filter((folder) => !holdsTemporary(folder)), ...(isReadOnly ? [cwd] : [])];
  return layered(settings, {
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      autoAllowBashIfSandboxed: true,
      allowUnsandboxedCommands: false,
      filesystem: { disabled: false, allowWrite: [cache], denyWrite },
    },
    permissions: { deny: commands.flatMap((command) => [`Bash(${command})`, `Bash(${command} *)`]) },
    allowedMcpServers: servers.map((serverName) => ({ serverName })),
    enabledMcpjsonServers: servers,
  });
}
