// What a sandbox and a policy come to for Claude Code, which has permission rules in place of a sandbox.

import { dirname } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { UserError } from '../../system/errors.ts';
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
