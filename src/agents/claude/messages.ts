// The stream and the transcript carry the same messages, so one reader turns both into activity.

import type { Tokens } from '../../log/row.ts';
import type { Activity } from '../agent.ts';
import { OpenResponse } from '../answers.ts';
import { asText, type Fields, fieldsOf } from '../fields.ts';
import { WRITING_TOOLS } from './guard.ts';
import { isShellTool, textOf } from './tool-call.ts';
import { blocksOf, isSynthetic, toClaudeTokens } from './transcript/records.ts';

/** Undefined for a message that reports no usage. */
export const tokensIn = ({ usage }: Fields): Tokens | undefined =>
  typeof fieldsOf(usage).input_tokens === 'number' ? toClaudeTokens(fieldsOf(usage)) : undefined;

export type MessageEvent = Activity | { type: 'command-started'; command: string };

const commandOf = ({ input }: Fields): string => asText(fieldsOf(input).command) ?? '';

function callStarted(call: Fields): MessageEvent[] {
  const { name, input } = call;
  if (isShellTool(name)) return [{ type: 'command-started', command: commandOf(call) }];
  // An output that does not fit the schema is refused and made again, so only the turn's last one counts.
  return name === 'StructuredOutput' ? [{ type: 'message', text: JSON.stringify(input), isFinal: false }] : [];
}

function callEnded(call: Fields, { is_error, content }: Fields): Activity[] {
  if (isShellTool(call.name)) {
    const code = is_error ? textOf(content)?.match(/^Exit code (\d+)/)?.[1] : 0;
    return [{ type: 'command', command: commandOf(call), exitCode: code === undefined ? undefined : Number(code) }];
  }
  const { file_path, notebook_path } = fieldsOf(call.input);
  const path = asText(file_path ?? notebook_path);
  return WRITING_TOOLS.includes(String(call.name)) && path && !is_error ? [{ type: 'files', paths: [path] }] : [];
}

/** Give it the messages of one conversation, in order. */
export function messageReader(): (role: unknown, message: Fields) => MessageEvent[] {
  const calls = new Map<unknown, Fields>();
  const response = new OpenResponse();
  let responseId: unknown;
  return (role, message) => {
    if (role === 'user') {
      return blocksOf({ message }, 'tool_result').flatMap((result) => {
        const call = calls.get(result.tool_use_id);
        calls.delete(result.tool_use_id);
        return call ? callEnded(call, result) : [];
      });
    }
    // Each block of a response comes as a message of its own, with the response's id.
    if (message.id !== responseId) response.closeAs('answer');
    responseId = message.id;
    const text = isSynthetic(message) ? undefined : textOf(message.content);
    const said: Activity[] = text?.trim() ? [{ type: 'message', text }] : [];
    response.add(said[0]);
    const started = blocksOf({ message }, 'tool_use');
    if (started.length + blocksOf({ message }, 'server_tool_use').length > 0) response.closeAs('commentary');
    for (const call of started) calls.set(call.id, call);
    return [...said, ...started.flatMap(callStarted)];
  };
}
