// Writes each sample turn as the runner, Codex and Claude Code would record it, so that the demo runs the real import.

import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Row } from '../../log/row.ts';
import { appendRows } from '../../log/store.ts';
import { claudePath, codexPath } from '../../system/home.ts';
import { SECOND_MS } from '../../system/time.ts';
import { makePrivateFolder } from '../../system/write.ts';
import type { SampleTurn } from './week.ts';

export const SAMPLE_FOLDER = '/sample/project';
export const SAMPLE_MODELS = { codex: 'sample-codex', claude: 'sample-claude' };
const cwd = SAMPLE_FOLDER;
/** About the size of one request of a short turn. */
const REQUEST_TOKENS = 20_000;

export function rolloutPath(threadId: string, startedAt: string): string {
  const name = `rollout-${startedAt.slice(0, 19).replaceAll(':', '-')}-${threadId}.jsonl`;
  return codexPath('sessions', ...startedAt.slice(0, 10).split('-'), name);
}

export function writeLines(path: string, records: object[]): void {
  makePrivateFolder(dirname(path));
  writeFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(''));
}

function writeRollout(turn: SampleTurn): void {
  const { startedAt, ts, threadId, turnId: turn_id, effort, sandbox } = turn;
  const requests = Math.ceil(turn.inputTokens / REQUEST_TOKENS);
  const usageAfter = (made: number): object => {
    const part = (tokens: number): number => Math.round((tokens * made) / requests);
    return {
      input_tokens: part(turn.inputTokens),
      cached_input_tokens: part(turn.cachedInputTokens),
      output_tokens: part(turn.outputTokens),
      reasoning_output_tokens: part(turn.reasoningTokens),
      total_tokens: part(turn.inputTokens) + part(turn.outputTokens),
    };
  };
  const [primary, secondary] = turn.quota.map(({ windowMinutes, usedPercent, resetsAt = '' }) => ({
    used_percent: usedPercent,
    window_minutes: windowMinutes,
    resets_at: Math.round(Date.parse(resetsAt) / SECOND_MS),
  }));
  const atStart = (type: string, payload: object): object => ({ timestamp: startedAt, type, payload });
  const atEnd = (payload: object): object => ({ timestamp: ts, type: 'event_msg', payload });
  writeLines(rolloutPath(threadId, startedAt), [
    atStart('session_meta', { id: threadId, timestamp: startedAt, cwd, source: 'exec' }),
    atStart('event_msg', { type: 'task_started', turn_id }),
    atStart('turn_context', { cwd, model: SAMPLE_MODELS.codex, effort, sandbox_policy: { type: sandbox } }),
    ...Array.from({ length: requests }, (_, index) =>
      atEnd({
        type: 'token_count',
        info: { total_token_usage: usageAfter(index + 1), last_token_usage: usageAfter(1) },
        rate_limits: { primary, secondary },
      }),
    ),
    atEnd({ type: turn.outcome === 'ok' ? 'task_complete' : 'turn_aborted', turn_id, last_agent_message: 'sample' }),
  ]);
}

function toolCall({ startedAt, ts, threadId, toolUseId, skill, outcome, responseChars }: SampleTurn): object[] {
  const use = { type: 'tool_use', id: toolUseId, name: 'mcp__codex__codex', input: { prompt: `sample ${threadId}` } };
  const content = outcome === 'ok' ? JSON.stringify({ threadId, content: 'x'.repeat(responseChars) }) : 'timed out';
  const result = { type: 'tool_result', tool_use_id: toolUseId, content, is_error: outcome !== 'ok' };
  return [
    { type: 'assistant', timestamp: startedAt, cwd, attributionSkill: skill, message: { content: [use] } },
    { type: 'user', timestamp: ts, cwd, message: { content: [result] } },
  ];
}

/** The runner's row omits the tokens and the reply's size, which the import reads from the agents' files. */
function runnerRow(turn: SampleTurn): Row {
  const { inputTokens, cachedInputTokens, outputTokens, reasoningTokens, quota, responseChars, ...seen } = turn;
  return { ...seen, observer: 'runner', origin: 'tandem', agent: 'codex', cwd };
}

export function leaveRecords(session: string, turns: SampleTurn[]): void {
  for (const turn of turns) writeRollout(turn);
  writeLines(claudePath('projects', '-sample-project', `${session}.jsonl`), turns.flatMap(toolCall));
  appendRows(turns.map(runnerRow));
}
