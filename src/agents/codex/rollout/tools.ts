// What a rollout says of tools: which were called, and how much they returned.
import { skillUse, type ToolUse } from '../../context.ts';
import { asName, asText, type Fields, fieldsOf } from '../../fields.ts';

const WAIT = /(?:yield_time_ms|timeout_ms)["']?\s*:\s*(\d{1,9})\b/;
/** `chars` with anything but an empty string. */
const TYPES_SOMETHING = /\bchars["']?\s*:(?!\s*(""|''|``))/;
const INNER_CALL = /\btools\.(\w{1,128})\(/;
const SKILL_FILE = /([\w.-]{1,64})\/SKILL\.md/;
/** Codex cuts a tool's text at about this size, so only a longer output is worth searching for an image. */
const MAX_TEXT_BYTES = 48_000;
const IMAGE = Buffer.from('"input_image"');
const OUTPUT = Buffer.from('"output":');

function toUse(name: string, input: string): ToolUse {
  // Before commands had a `wait` of their own, that was the name of the wait for subagents, which takes their ids.
  const isForAgents = name === 'wait_agent' || (name === 'wait' && input.includes('"ids"'));
  const isForCommand = name === 'wait' || (name === 'write_stdin' && !TYPES_SOMETHING.test(input));
  if (!isForAgents && !isForCommand) return { name };
  return { name, polled: isForAgents ? 'subagent' : 'command', waitMs: Number(input.match(WAIT)?.[1]) || undefined };
}

/** The tools behind one call. `exec` runs a script that calls the others, and a skill is used by reading its file. */
export function toToolUses({ name, namespace, arguments: args, input }: Fields): ToolUse[] {
  const text = asText(args ?? input) ?? '';
  const server = asText(namespace)?.startsWith('mcp__') ? `${String(namespace).replace(/__$/, '')}__` : '';
  const [, ...inner] = name === 'exec' ? text.split(INNER_CALL) : [];
  const uses = inner.flatMap((part, index) => (index % 2 ? [] : toUse(part, inner[index + 1] ?? '')));
  if (uses.length === 0) uses.push(toUse(asName(`${server}${name}`) ?? 'unknown', text));
  const isRead = text.includes('/SKILL.md') && uses.every((use) => use.name !== 'apply_patch');
  const skill = isRead ? text.match(SKILL_FILE)?.[1] : undefined;
  return skill ? [...uses, skillUse(skill)] : uses;
}

/** The size of an output's text, as its line holds it. An image costs far fewer tokens than its size would suggest. */
export function outputBytes(line: Buffer): number {
  const image = line.length > MAX_TEXT_BYTES ? line.indexOf(IMAGE) : -1;
  return Math.max(0, (image < 0 ? line.length : image) - line.indexOf(OUTPUT));
}

/** The skills that a `world_state` record offers the model, each on a line `- name: description (file: …)`. */
export function skillsIn({ state }: Fields): string[] {
  const listing = asText(fieldsOf(fieldsOf(state).host_skills).body) ?? '';
  return [...listing.matchAll(/^- ([\w.:-]{1,128}): .*SKILL\.md\)?$/gm)].flatMap(([, name]) => name ?? []);
}
