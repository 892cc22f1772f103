// Reads from the end of a live rollout whether the model is only waiting for a command that has nothing to say.
import { type Fields, fieldsOf } from '../../fields.ts';
import { isCommandPoll, outputText } from './tools.ts';

/** Codex's whole reply to a poll that found no output. Any other reply is news. */
const EMPTY_REPLIES = [
  /^Chunk ID: \w+\nWall time: .+\nProcess running with session ID \d+\nOriginal token count: 0\nOutput:\n$/,
  /^Script running with cell ID \S+\nWall time .+\nOutput:\n$/,
  /^Script completed\nWall time .+\nOutput:\n(\{[^{}]*"session_id":\d+,[^{}]*"output":""\}\s*)+$/,
];
/** A script that prints only its command's output does not say that it still runs, but the time that it waited does. */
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

/** How many of the last requests in a row did nothing but poll commands, and learnt nothing. */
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
