import { UserError } from '../../system/errors.ts';
import { truncate } from '../../system/text.ts';
import type { Overrides } from '../agent.ts';

/** Codex's config keys that shape only the model's answer. Others can widen the sandbox or name a program to run. */
const ALLOWED = [
  'model_reasoning_summary',
  'model_verbosity',
  'model_context_window',
  'model_auto_compact_token_limit',
  'personality',
  'service_tier',
  'hide_agent_reasoning',
  'show_raw_agent_reasoning',
  'project_doc_max_bytes',
  'tool_output_token_limit',
  'instructions',
  'developer_instructions',
  'compact_prompt',
];

export function checkOverrides(overrides: Record<string, unknown>): asserts overrides is Overrides {
  const refused = Object.keys(overrides).filter((key) => !ALLOWED.includes(key));
  if (refused.length === 0) return;
  throw new UserError(
    `A call may not set ${truncate(refused.map((key) => `"${key}"`).join(', '), 300)} in Codex's config.`,
    `Leave it out. Allowed: ${['model', 'model_reasoning_effort', ...ALLOWED].join(', ')}.`,
  );
}
