// What a rollout says of tools: which were called.
import { skillUse, type ToolUse } from '../../context.ts';
import { asName, asText, type Fields, fieldsOf } from '../../fields.ts';
import { callsIn } from './script.ts';
import { type SkillList, skillsRead } from './skills.ts';

const WAIT = /(?:yield_time_ms|timeout_ms)["']?\s*:\s*(\d{1,9})\b/;
/** `chars` with anything but an empty string. */
const TYPES_SOMETHING = /\bchars["']?\s*:(?!\s*(""|''|``))/;
/** What a script can call, besides the tools of a namespace. */
const BUILT_IN = new Set(
  `apply_patch close_agent create_goal exec_command get_goal list_agents list_mcp_resource_templates list_mcp_resources
  read_mcp_resource request_permissions request_user_input resume_agent send_input send_message shell shell_command
  spawn_agent update_goal update_plan view_image wait wait_agent write_stdin`.split(/\s+/),
);
const IN_NAMESPACE = /^(mcp__\w+|clock|collaboration|goals|image_gen|message_user|multi_agent_v\d|web)__\w+$/;

function toUse(name: string, input: string): ToolUse {
  // Before commands had a `wait` of their own, that was the name of the wait for subagents, which takes their ids.
  const isForAgents = name === 'wait_agent' || (name === 'wait' && input.includes('"ids"'));
  const isForCommand = name === 'wait' || (name === 'write_stdin' && !TYPES_SOMETHING.test(input));
  if (!isForAgents && !isForCommand) return { name };
  return { name, polled: isForAgents ? 'subagent' : 'command', waitMs: Number(input.match(WAIT)?.[1]) || undefined };
}

/** A script can name a tool that does not exist, and a broken one can have a patch's text in the place of code. */
const knownName = (name: string): string =>
  ((BUILT_IN.has(name) || IN_NAMESPACE.test(name)) && asName(name)) || 'unknown';

const inputOf = (call: Fields): string => asText(call.arguments ?? call.input) ?? '';

/** The tools behind one call. `exec` runs a script that calls the others. */
function toolsBehind(call: Fields): ToolUse[] {
  const { name, namespace } = call;
  const text = inputOf(call);
  const server = asText(namespace)?.startsWith('mcp__') ? `${String(namespace).replace(/__$/, '')}__` : '';
  const uses = name === 'exec' ? callsIn(text).map((inner) => toUse(knownName(inner.name), inner.rest)) : [];
  return uses.length > 0 ? uses : [toUse(asName(`${server}${name}`) ?? 'unknown', text)];
}

export const isCommandPoll = (call: Fields): boolean => toolsBehind(call).every(({ polled }) => polled === 'command');

/** A skill is used by reading its file. */
export function toToolUses(call: Fields, listed: () => SkillList): ToolUse[] {
  const [uses, text] = [toolsBehind(call), inputOf(call)];
  const readsSkill = text.includes('SKILL.md') && uses.some((use) => use.name !== 'apply_patch');
  return readsSkill ? [...uses, ...skillsRead(text, listed()).map(skillUse)] : uses;
}

/** Undefined for an output that has more than text. */
export function outputText(output: unknown): string | undefined {
  const parts = Array.isArray(output) ? output.map((part) => fieldsOf(part).text) : [output];
  return parts.every((part) => typeof part === 'string') ? parts.join('') : undefined;
}
