// Writes each sample session as its agent would record it.
import { randomUUID } from 'node:crypto';
import { claudePath } from '../../system/home.ts';
import { isoTime, SECOND_MS } from '../../system/time.ts';
import { SAMPLE_FOLDER as cwd, rolloutPath, SAMPLE_MODELS, writeLines } from './records.ts';
import { CHARS_PER_TOKEN, type SampleRequest, type SampleSession } from './sessions.ts';

const beganAt = (turn: SampleRequest[] = []): number => (turn[0]?.time ?? 0) - SECOND_MS;

function codexRequest({ time, input, cached, output, action, resultChars }: SampleRequest, turnId: string): object[] {
  const record = (type: string, payload: object): object => ({ timestamp: isoTime(time), type, payload });
  const usage = record('token_usage_record', {
    usage: {
      input_tokens: input,
      cached_input_tokens: cached,
      output_tokens: output,
      reasoning_output_tokens: Math.round(output / 3),
    },
  });
  if (action === 'compact') return [usage, record('compacted', { message: 'sample' })];
  if (action === 'answer')
    return [usage, record('event_msg', { type: 'task_complete', turn_id: turnId, last_agent_message: 'sample' })];
  const name = action === 'poll' ? 'write_stdin' : 'exec_command';
  return [
    record('response_item', { type: 'function_call', name, arguments: '{"yield_time_ms":1000}' }),
    usage,
    record('response_item', { type: 'function_call_output', output: 'x'.repeat(resultChars) }),
  ];
}

function writeRollout({ id, turns }: SampleSession): void {
  const timestamp = isoTime(beganAt(turns[0]));
  const records = turns.flatMap((turn) => {
    const [turnId, begun] = [randomUUID(), isoTime(beganAt(turn))];
    return [
      { timestamp: begun, type: 'event_msg', payload: { type: 'task_started', turn_id: turnId } },
      { timestamp: begun, type: 'turn_context', payload: { cwd, model: SAMPLE_MODELS.codex, effort: 'medium' } },
      ...turn.flatMap((request) => codexRequest(request, turnId)),
    ];
  });
  const meta = { timestamp, type: 'session_meta', payload: { id, timestamp, cwd, source: 'cli' } };
  writeLines(rolloutPath(id, timestamp), [meta, ...records]);
}

function claudeRequest({ time, input, cached, output, action, resultChars }: SampleRequest): object[] {
  const [id, timestamp] = [randomUUID(), isoTime(time)];
  if (action === 'compact') {
    const summary = { role: 'user', content: 'x'.repeat(output * CHARS_PER_TOKEN) };
    return [
      {
        type: 'system',
        subtype: 'compact_boundary',
        compactMetadata: { trigger: 'auto', preTokens: input },
        timestamp,
      },
      { type: 'user', isCompactSummary: true, message: summary, timestamp },
    ];
  }
  const usage = {
    input_tokens: 0,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: input - cached,
    cache_creation: { ephemeral_1h_input_tokens: input - cached },
    output_tokens: output,
  };
  const response = (block: object, reason: string): object => ({
    type: 'assistant',
    message: {
      id: `msg_${id}`,
      model: SAMPLE_MODELS.claude,
      role: 'assistant',
      content: [block],
      stop_reason: reason,
      usage,
    },
    timestamp,
  });
  if (action === 'answer') return [response({ type: 'text', text: 'sample' }, 'end_turn')];
  const result = { type: 'tool_result', tool_use_id: `toolu_${id}`, content: 'x'.repeat(resultChars) };
  return [
    response({ type: 'tool_use', id: `toolu_${id}`, name: 'Read', input: {} }, 'tool_use'),
    { type: 'user', message: { role: 'user', content: [result] }, timestamp },
  ];
}

function writeTranscript({ id, turns }: SampleSession): void {
  const records = turns.flatMap((turn) => [
    {
      type: 'user',
      promptId: randomUUID(),
      message: { role: 'user', content: 'sample' },
      timestamp: isoTime(beganAt(turn)),
    },
    ...turn.flatMap(claudeRequest),
  ]);
  const complete = records.map((record) => ({ ...record, uuid: randomUUID(), cwd, sessionId: id }));
  writeLines(claudePath('projects', '-sample-project', `${id}.jsonl`), complete);
}

export function leaveSessions(sessions: SampleSession[]): void {
  for (const session of sessions) (session.agent === 'codex' ? writeRollout : writeTranscript)(session);
}
