// What a transcript's messages say of tokens, tools and skills.

import type { Usage } from '../../../log/request.ts';
import { SECOND_MS } from '../../../system/time.ts';
import type { ToolUse } from '../../context.ts';
import { skillUse } from '../../context.ts';
import type { Fields } from '../../fields.ts';
import { asCount, asName, asText, fieldsOf, listOf } from '../../fields.ts';
import { isShellTool } from '../shell-tools.ts';
import { toClaudeTokens } from '../transcript-records.ts';

const POLLING_TOOLS = new Map<unknown, ToolUse['polled']>([
  ['BashOutput', 'command'],
  ['TaskOutput', 'command'],
  ['AgentOutputTool', 'subagent'],
]);

const COMMAND = /^(?:<command-(name|message)>[^<]*<\/command-\1>\s*){2}/;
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

/** Absent where the response says `global`, `not_available` or nothing. */
export const regionOf = ({ inference_geo: region }: Fields): string | undefined =>
  typeof region === 'string' && /^[a-z]{2}(-[a-z\d]{1,12}){0,2}$/.test(region) ? region : undefined;

/** A response that made several passes over its context reports their sum. The last pass has the context's size. */
export function contextTokensOf({ iterations }: Fields): number | undefined {
  const passes = listOf(iterations).filter((pass) => fieldsOf(pass).type === 'message');
  return passes.length > 1 ? toClaudeTokens(fieldsOf(passes.at(-1))).inputTokens : undefined;
}

/** A response can consult another model, whose tokens are in none of the response's own counts. */
export const advisorsIn = ({ iterations }: Fields): Fields[] =>
  listOf(iterations)
    .map(fieldsOf)
    .filter(({ type }) => type === 'advisor_message');

/**
 * The skill as the session lists it: a plugin's can be called without its prefix. Older versions list none, and there a
 * call or a command is all the evidence that there is.
 */
export function ifListed(skill: string | undefined, listed: string[] | undefined): string | undefined {
  if (!skill || !listed || listed.includes(skill)) return skill;
  return listed.find((name) => name.endsWith(`:${skill}`));
}

export function skillCalledBy({ name, input }: Fields, listed: string[] | undefined): string | undefined {
  const { skill, command } = fieldsOf(input);
  return name === 'Skill'
    ? ifListed(
        asName(
          asText(skill ?? command)
            ?.trim()
            .replace(/^\//, ''),
        ),
        listed,
      )
    : undefined;
}

/** The slash command that a prompt was typed as. Anyone can type these tags, so it counts only once it is listed. */
export const skillTypedIn = (prompt: string): string | undefined =>
  COMMAND.test(prompt) ? asName(prompt.match(/<command-name>\/?([^<]+)</)?.[1]) : undefined;

/** Without `names`, a description can hold lines that look like entries. The count then shows it. */
export function namesInListing({ names, content, skillCount }: Fields): string[] | undefined {
  const found = names ?? [...(asText(content) ?? '').matchAll(/^- ([\w.:-]+)(?:: |$)/gm)].map(([, name]) => name);
  const isExact = names !== undefined || listOf(found).length === skillCount;
  return isExact ? listOf(found).flatMap((name) => asName(name) ?? []) : undefined;
}

/** All the skills that a session has listed, after this attachment. Undefined while any part of the list is unknown. */
export function withListing(listed: string[] | undefined, attachment: Fields): string[] | undefined {
  if (attachment.type !== 'skill_listing' || (!listed && attachment.isInitial === false)) return listed;
  const names = namesInListing(attachment);
  return names && [...new Set([...(listed ?? []), ...names])];
}

export function toToolUse(block: Fields, listed: string[] | undefined): ToolUse {
  const skill = skillCalledBy(block, listed);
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
