// Which tools a rollout's calls used, and which calls only polled something that was still running.

import { skillUse, type ToolUse } from '../../context.ts';
import { asName, asText, type Fields, fieldsOf } from '../../fields.ts';
import { type SkillList, skillsRead } from './skills.ts';

export interface ScriptCall {
  name: string;
  /** The source from this call up to the next. */
  rest: string;
}

const COMMENT = String.raw`//.*|/\*[^]*?(?:\*/|$)`;
/** A string goes on past a line's end. The script is then broken, but what follows is still the string's text. */
const quoted = (quote: string): string => String.raw`${quote}[^${quote}\\]*(?:\\[^][^${quote}\\]*)*${quote}?`;
/** After a value, a slash divides. */
const BEFORE_REGEX = String.raw`(?:^|[^\w$)\]"'\x60\s]|\b(?:return|typeof|case|of|in|else|await|void))\s*`;
const REGEX = String.raw`/(?<=${BEFORE_REGEX}/)(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\]?)*/?`;
const TOOL_CALL = String.raw`tools(?<!(?:[\w$]|[^.]\.)tools)\s*(?:\??\.\s*(\w+)|\[["'](\w+)["']\])\s*\(`;
const TOKEN = new RegExp([COMMENT, quoted('"'), quoted("'"), REGEX, TOOL_CALL, '[`{}]'].join('|'), 'g');
/** A template's text, up to its end or its next placeholder. */
const TEMPLATE_TEXT = /[^`\\$]*(?:(?:\\.|\$(?!\{))[^`\\$]*)*(?:`|(\$\{))?/sy;

/** No model writes this much, and a far longer string would overflow the pattern's stack. */
const MAX_SCRIPT_CHARS = 2 ** 20;

/**
 * In code mode the model calls `tools.NAME(…)` from JavaScript, and a rollout has no record of most of those calls.
 * Patches and commands are strings in that script and may look like calls, so it is tokenised and never searched.
 */
export function callsInScript(source: string): ScriptCall[] {
  const script = source.slice(0, MAX_SCRIPT_CHARS);
  const calls: { name: string; at: number }[] = [];
  const open: ('block' | 'placeholder')[] = [];
  TOKEN.lastIndex = 0;
  // Most scripts are one call with a long argument, which need not be read.
  while (script.includes('tools', TOKEN.lastIndex)) {
    const match = TOKEN.exec(script);
    if (!match) break;
    const [token, property, key] = match;
    const name = property ?? key;
    if (name) calls.push({ name, at: match.index });
    if (token === '{') open.push('block');
    if (token === '`' || (token === '}' && open.pop() === 'placeholder')) {
      TEMPLATE_TEXT.lastIndex = TOKEN.lastIndex;
      if (TEMPLATE_TEXT.exec(script)?.[1]) open.push('placeholder');
      TOKEN.lastIndex = TEMPLATE_TEXT.lastIndex;
    }
  }
  return calls.map(({ name, at }, index) => ({ name, rest: script.slice(at, calls[index + 1]?.at) }));
}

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

export const inputOf = (call: Fields): string => asText(call.arguments ?? call.input) ?? '';

/** The tools behind one call. `exec` runs a script that calls the others. */
function toolsBehind(call: Fields): ToolUse[] {
  const { name, namespace } = call;
  const text = inputOf(call);
  const server = asText(namespace)?.startsWith('mcp__') ? `${String(namespace).replace(/__$/, '')}__` : '';
  const uses = name === 'exec' ? callsInScript(text).map((inner) => toUse(knownName(inner.name), inner.rest)) : [];
  return uses.length > 0 ? uses : [toUse(asName(`${server}${name}`) ?? 'unknown', text)];
}

const isCommandPoll = (call: Fields): boolean => toolsBehind(call).every(({ polled }) => polled === 'command');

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

/** Codex's whole reply to a poll that found no output. */
const EMPTY_REPLIES = [
  /^Chunk ID: \w+\nWall time: .+\nProcess running with session ID \d+\nOriginal token count: 0\nOutput:\n$/,
  /^Script running with cell ID \S+\nWall time .+\nOutput:\n$/,
  /^Script completed\nWall time .+\nOutput:\n(\{[^{}]*"session_id":\d+,[^{}]*"output":""\}\s*)+$/,
];
/** A script that printed nothing also counts as an empty poll, if it waited as long as one. */
const SILENT_SCRIPT = /^Script completed\nWall time ([\d.]+) seconds\nOutput:\n$/;
const SHORTEST_POLL_SECONDS = 5;

function isEmptyReply(output: unknown, call: Fields): boolean {
  const text = outputText(output) ?? '';
  const waited = call.name === 'exec' && Number(text.match(SILENT_SCRIPT)?.[1]) >= SHORTEST_POLL_SECONDS;
  return waited || EMPTY_REPLIES.some((reply) => reply.test(text));
}

/** A prompt, a message from a subagent, the end of any command, a compaction: whatever the model did not write itself. */
function isNews(type: unknown, payload: Fields): boolean {
  if (type === 'response_item') return payload.type !== 'reasoning' && payload.role !== 'assistant';
  if (payload.type !== 'item_completed') return type === 'compacted';
  return !['AgentMessage', 'Reasoning'].includes(String(fieldsOf(payload.item).type));
}

/** How many requests in a row, at the end of a live rollout, only polled commands and got no output. */
export function emptyPollsAtEnd(records: Fields[]): number {
  const awaited = new Map<unknown, Fields>();
  let [inARow, isEmpty] = [0, true];
  for (const record of records) {
    const payload = fieldsOf(record.payload);
    const kind = record.type === 'response_item' ? String(payload.type) : '';
    if (/^(function|custom_tool)_call$/.test(kind)) {
      isEmpty = (isEmpty || awaited.size === 0) && isCommandPoll(payload);
      awaited.set(payload.call_id, payload);
    } else if (kind.endsWith('_call_output')) {
      const call = awaited.get(payload.call_id);
      isEmpty &&= call !== undefined && isEmptyReply(payload.output, call);
      awaited.delete(payload.call_id);
      if (awaited.size === 0) inARow = isEmpty ? inARow + 1 : 0;
    } else if (isNews(record.type, payload) || payload.type === 'task_started') {
      [inARow, isEmpty] = [0, false];
      // A call that was interrupted may never be answered.
      if (payload.type === 'task_started') awaited.clear();
    }
  }
  return awaited.size === 0 ? inARow : 0;
}
