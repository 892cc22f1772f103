// Reads what `codex exec` printed, for a command that someone else ran.

import { sumTokens, type Tokens } from '../../log/row.ts';
import { parseLine } from '../../system/lines.ts';
import type { Failure } from '../agent.ts';
import { asText, fieldsOf } from '../fields.ts';
import { classifyFailure } from './failure.ts';
import { toUsage } from './rollout/usage.ts';

/** What the terminal output of one `codex exec` shows. */
export interface PrintedRun {
  threadId?: string;
  /** Absent when the output does not show how the turn ended. */
  ending?: Failure | { outcome: 'ok' };
  isJson?: boolean;
  /** The thread's running total, which is this turn's only on a new thread. */
  threadTokens?: Tokens;
}

const SESSION_LINE = /^session id: ([0-9a-f-]{36})\s*$/;

const PLUGIN_LINE = /^\[codex\] Thread ready \(([0-9a-f-]{36})\)/;

/** A quick test that some output may show a run. */
export const MAY_SHOW_RUN = /session id: |thread\.started|Thread ready/;

/** Splits a script's output into the runs that it shows, with or without `--json`. */
export function readPrintedRuns(output: string): PrintedRun[] {
  const runs: PrintedRun[] = [];
  const current = (): PrintedRun => runs.at(-1) ?? (runs[runs.push({}) - 1] as PrintedRun);
  let previous = '';
  let inBanner = false;
  for (const line of output.split('\n')) {
    const { type, thread_id, error, usage } = (line.startsWith('{') && parseLine(Buffer.from(line))) || {};
    if (type === 'thread.started' && typeof thread_id === 'string') runs.push({ threadId: thread_id, isJson: true });
    if (type === 'turn.failed') current().ending = classifyFailure(asText(fieldsOf(error).message) ?? '');
    if (type === 'turn.completed') {
      const total = toUsage(usage);
      Object.assign(current(), { ending: { outcome: 'ok' }, threadTokens: total && sumTokens([total]) });
    }
    // An answer can quote a session line, so only one in the banner counts.
    inBanner ||= line.startsWith('workdir: ') && previous.startsWith('--------');
    const threadId = line.match(inBanner ? SESSION_LINE : PLUGIN_LINE)?.[1];
    if (threadId && (inBanner || threadId !== runs.at(-1)?.threadId)) runs.push({ threadId });
    if (line.startsWith('--------')) inBanner = false;
    previous = line;
  }
  return runs;
}

/** Why a run without `--json` failed. Codex echoes the prompt and its commands, so only its error lines are read. */
export function printedFailure(output: string): Failure {
  const errors = output.split('\n').filter((line) => /^(error|command timed out)/i.test(line));
  return classifyFailure(errors.at(-1) ?? '');
}
