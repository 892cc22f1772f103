// What a transcript's messages say of tokens, tools and skills.

import type { Usage } from '../../../log/request.ts';
import { SECOND_MS } from '../../../system/time.ts';
import type { ModelContext, ToolUse } from '../../context.ts';
import { addLoaded, skillUse } from '../../context.ts';
import type { Fields } from '../../fields.ts';
import { asCount, asName, asText, fieldsOf, listOf } from '../../fields.ts';
import { isShellTool } from '../shell-tools.ts';
import { toClaudeTokens } from '../transcript-records.ts';

const POLLING_TOOLS = new Map<unknown, ToolUse['polled']>([
  ['BashOutput', 'command'],
  ['TaskOutput', 'command'],
  ['AgentOutputTool', 'subagent'],
]);

const SLEEP = /^(?:start-)?sleep (?:-s(?:econds)? )?(\d{1,6})\s*$/i;

export function toClaudeUsage(usage: Fields): Usage {
  const { inputTokens, cachedInputTokens, outputTokens, reasoningTokens } = toClaudeTokens(usage);
  const cacheWriteTokens = asCount(usage.cache_creation_input_tokens);
  const cacheWrite1hTokens = Math.min(
    cacheWriteTokens,
    asCount(fieldsOf(usage.cache_creation).ephemeral_1h_input_tokens),
  );
  return { inputTokens, cachedInputTokens, cacheWriteTokens, cacheWrite1hTokens, outputTokens, reasoningTokens };
}

/** Absent for the standard tier. */
export function tierOf({ speed, service_tier: tier }: Fields): string | undefined {
  if (speed === 'fast') return speed;
  return tier === 'standard' ? undefined : asName(tier);
}

/** A response can consult another model, whose tokens are in none of the response's own counts. */
export const advisorsIn = ({ iterations }: Fields): Fields[] =>
  listOf(iterations)
    .map(fieldsOf)
    .filter(({ type }) => type === 'advisor_message');

export const skillCalledBy = ({ name, input }: Fields): string | undefined =>
  name === 'Skill' ? asName(fieldsOf(input).skill ?? fieldsOf(input).command) : undefined;

/** The slash command that a prompt was typed as. */
export const skillTypedIn = (prompt: string): string | undefined =>
  prompt.startsWith('<command-') ? asName(prompt.match(/<command-name>\/?([^<]+)</)?.[1]) : undefined;

export function toToolUse(block: Fields): ToolUse {
  const skill = skillCalledBy(block);
  if (skill) return skillUse(skill);
  const name = asName(block.name) ?? 'unknown';
  const { command, timeout } = fieldsOf(block.input);
  const seconds = isShellTool(name) ? asText(command)?.match(SLEEP)?.[1] : undefined;
  if (seconds) return { name, polled: 'command', waitMs: Number(seconds) * SECOND_MS };
  const polled = POLLING_TOOLS.get(name);
  return { name, polled, waitMs: polled && asCount(timeout) };
}

/** The size of a result's text, as its line holds it. Images are left out, since they cost far less than their size. */
export function resultBytes({ content }: Fields): number {
  const texts =
    typeof content === 'string' ? [content] : listOf(content).map((part) => asText(fieldsOf(part).text) ?? '');
  return texts.reduce((sum, text) => sum + Buffer.byteLength(JSON.stringify(text)) - '""'.length, 0);
}

/** Notes the skills and MCP servers that an attachment tells the model of. */
export function noteLoaded(context: ModelContext, { type, names, content, addedNames }: Fields): void {
  const valid = (values: unknown[]): string[] => values.flatMap((value) => asName(value) ?? []);
  if (type === 'skill_listing') {
    const listed = names ?? [...(asText(content) ?? '').matchAll(/^- ([\w.:-]+): /gm)].map(([, name]) => name);
    addLoaded(context, 'skills', valid(listOf(listed)));
  }
  // A server is known by its name as the names of its tools spell it.
  const added = listOf(addedNames).map(String);
  if (type === 'deferred_tools_delta') {
    addLoaded(context, 'mcpServers', valid(added.map((tool) => tool.match(/^mcp__(.+?)__/)?.[1])));
  }
  if (type === 'mcp_instructions_delta') {
    addLoaded(context, 'mcpServers', valid(added.map((server) => server.replace(/[^\w-]/g, '_'))));
  }
}
