// The stream and the transcript carry the same messages, so one reader turns both into activity.

import * as z from 'zod/mini';
import { lenient } from '../../system/validate.ts';
import type { Activity } from '../agent.ts';
import { OpenResponse } from '../answers.ts';
import { WRITING_TOOLS } from './guard.ts';
import { SHELL_TOOLS } from './shell-tools.ts';
import { textOf } from './tool-call.ts';
import { type Block, blocksOf, toClaudeTokens } from './transcript-records.ts';

const text = lenient(z.string());

export const usageSchema = z.pipe(
  z.looseObject({ input_tokens: z.number() }),
  z.transform((usage) => toClaudeTokens(usage)),
);

export const messageSchema = z.object({
  id: text,
  model: text,
  content: z.optional(z.unknown()),
  usage: lenient(usageSchema),
});
export type Message = z.infer<typeof messageSchema>;

/** Claude Code words an error or a command's output as an assistant message that no model wrote. */
export const isSynthetic = ({ model }: Message): boolean => model === '<synthetic>';

const inputSchema = z.catch(z.object({ command: text, file_path: text, notebook_path: text }), {});

export type MessageEvent = Activity | { type: 'command-started'; command: string };

function callStarted({ name = '', input }: Block): MessageEvent[] {
  if (SHELL_TOOLS.includes(name)) return [{ type: 'command-started', command: inputSchema.parse(input).command ?? '' }];
  // One that does not fit the schema is refused and made again, so only the turn's last counts.
  return name === 'StructuredOutput' ? [{ type: 'message', text: JSON.stringify(input), isFinal: false }] : [];
}

function callEnded({ name = '', input }: Block, { is_error, content }: Block): Activity[] {
  const { command = '', file_path, notebook_path } = inputSchema.parse(input);
  if (SHELL_TOOLS.includes(name)) {
    const code = is_error ? textOf(content)?.match(/^Exit code (\d+)/)?.[1] : 0;
    return [{ type: 'command', command, exitCode: code === undefined ? undefined : Number(code) }];
  }
  const path = file_path ?? notebook_path;
  return WRITING_TOOLS.includes(name) && path && !is_error ? [{ type: 'files', paths: [path] }] : [];
}

/** Give it the messages of one conversation, in order. */
export function messageReader(): (role: string, message: Message) => MessageEvent[] {
  const calls = new Map<string | undefined, Block>();
  const response = new OpenResponse();
  let responseId: string | undefined;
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
