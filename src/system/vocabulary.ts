import * as z from 'zod/mini';

// The words that config, rows and threads share.

export const AGENTS = ['codex', 'claude'] as const;
export type AgentName = (typeof AGENTS)[number];

/** From the fewest rights to the most. */
export const SANDBOXES = ['read-only', 'workspace-write', 'danger-full-access'] as const;
export type Sandbox = (typeof SANDBOXES)[number];

export function asSandbox(value: unknown): Sandbox | undefined {
  return SANDBOXES.find((sandbox) => sandbox === value);
}

export function isWider(sandbox: Sandbox, than: Sandbox): boolean {
  return SANDBOXES.indexOf(sandbox) > SANDBOXES.indexOf(than);
}

/** How far Claude Code is trusted in a write turn, from the least to the most. */
export const POLICIES = ['strict', 'balanced', 'trusted', 'bypass'] as const;
export type Policy = (typeof POLICIES)[number];

export const toolRuleSchema = z
  .string()
  .check(z.regex(/^(\w[\w*-]{0,199}|Bash\(.{1,500}\))$/, "expected a tool's name, or Bash(PATTERN)"));

/** From the least reasoning to the most. Which of them a model takes is in its agent's catalog. */
export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra', 'persistent'] as const;
export type Effort = (typeof EFFORTS)[number];

export const USAGE_MODES = ['none', 'synergy', 'auto', 'max'] as const;
export type UsageMode = (typeof USAGE_MODES)[number];

// A pattern with Unicode classes takes a millisecond to make, so these two are in functions that few hooks call.
const isSkillName = (name: string): boolean => /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.:-]{0,127}$/u.test(name);

export const skillNameSchema = z
  .string()
  .check(z.refine(isSkillName, 'expected up to 128 letters, digits and _ . : -'));

/** What a history can call a model. A relay or a local server is free in that: `gpt-5.5(high)`, or a file's path. */
export const isRecordedModel = (name: string): boolean => /^[^\p{C}<>]{1,256}$/u.test(name);

export const modelNameSchema = z
  .string()
  .check(z.regex(/^\w[\w.:/@[\]-]{0,127}$/, "expected a model's id, without spaces"));

export const timeSchema = z.string().check(z.refine((text) => !Number.isNaN(Date.parse(text)), 'expected a time'));

export const AGENT_LABELS: Record<AgentName, string> = { codex: 'Codex', claude: 'Claude Code' };
