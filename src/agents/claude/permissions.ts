// What a sandbox and a policy come to for Claude Code, which has permission rules in place of a sandbox.
import { dirname } from 'node:path';
import type { Choices } from '../../config/choices.ts';
import { UserError } from '../../system/errors.ts';
import { tandemCommand } from '../../system/package.ts';
import { POLICIES, type Policy, type Sandbox } from '../../system/vocabulary.ts';
import type { Launch, Permissions, TurnServer } from '../agent.ts';
import { type GuardRules, READING_TOOLS, toolOfRule, WRITING_TOOLS } from './guard.ts';

export type Rights = Pick<Launch, 'cwd' | 'workspace' | 'sandbox' | 'permissions' | 'server'>;

export const usualPolicy = (sandbox: Sandbox, { companion }: Choices): Policy =>
  sandbox === 'danger-full-access' ? 'bypass' : companion.policy;

/** The policy that a turn gets: the one asked for, else the configured one, and never above the user's cap. */
export function choosePermissions(asked: Partial<Permissions>, sandbox: Sandbox, choices: Choices): Permissions {
  const { companion } = choices;
  if (sandbox === 'read-only') return { policy: 'strict', allowedTools: asked.allowedTools ?? [] };
  const policy = asked.policy ?? usualPolicy(sandbox, choices);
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
  const tools = [...READING_TOOLS, ...(policy === 'balanced' ? [...WRITING_TOOLS, 'Bash'] : []), ...listed];
  return [...new Set(tools)].filter((tool) => writable || !WRITING_TOOLS.includes(tool));
}

interface Confinement {
  args: string[];
  /** For `--settings`. */
  hooks: Record<string, object[]>;
  env: Record<string, string>;
}

function onlyServer({ name, command: [command, ...args], tool }: TurnServer): Confinement {
  const servers = JSON.stringify({ mcpServers: { [name]: { command, args, alwaysLoad: true } } });
  const tools = ['--tools=', '--strict-mcp-config', `--mcp-config=${servers}`, `--allowedTools=mcp__${name}__${tool}`];
  return { args: ['--permission-mode', 'dontAsk', '--setting-sources=user', ...tools], hooks: {}, env: {} };
}

const foldersDownTo = (folder: string, top: string): string[] =>
  folder.length > top.length ? [...foldersDownTo(dirname(folder), top), folder] : [top];

/** The guard is what grants a write, so a session in which it does not run has fewer rights, not more. */
export function confinement({ cwd, workspace = cwd, sandbox, permissions, server }: Rights): Confinement {
  if (server) return onlyServer(server);
  const { policy, allowedTools } = permissions ?? { policy: 'strict', allowedTools: [] };
  if (policy === 'bypass') return { args: ['--permission-mode', 'bypassPermissions'], hooks: {}, env: {} };

  const rules: GuardRules = {
    root: workspace,
    writable: sandbox === 'read-only' ? undefined : cwd,
    policy,
    allowedTools,
  };
  const guard = { ...tandemHook('companion', 'guard', JSON.stringify(rules)), onFailure: 'block' };
  const hooks = { PreToolUse: [{ hooks: [guard] }] };
  const args = ['--permission-mode', 'dontAsk'];
  if (policy === 'trusted') return { args, hooks, env: {} };

  args.push(`--tools=${builtInTools(rules).join(',')}`);
  if (!allowedTools.some((rule) => rule.startsWith('mcp__'))) args.push('--strict-mcp-config');
  // A repository's settings can name hooks and allow rules. Leaving them out drops its CLAUDE.md files too, so
  // those come back as added folders'.
  args.push('--setting-sources=user', ...foldersDownTo(cwd, workspace).map((folder) => `--add-dir=${folder}`));
  return { args, hooks, env: { CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1' } };
}
