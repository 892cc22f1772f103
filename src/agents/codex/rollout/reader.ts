// Reads a rollout's turns and requests, from its start or from where an earlier reading stopped.

import type { FileReading, Position } from '../../history.ts';
import { type BuilderOptions, initialState, type RolloutState, TurnBuilder } from './builder.ts';
import { isFailedCommand } from './calls.ts';
import type { Interest, RolloutRecord } from './lines.ts';
import { CALLS, END, forEachRecord, MESSAGE, OUTPUTS, PROMPTS, RESPONSE, SNAPSHOT, START } from './lines.ts';
import { toMeta } from './records.ts';
import { noteStart, START_RECORDS } from './start.ts';

export interface RolloutOptions extends BuilderOptions {
  end?: number;
  from?: Position;
}

type RecordHandler = (builder: TurnBuilder, record: RolloutRecord) => void;

const each = (kinds: string[], step: RecordHandler): [string, RecordHandler][] => kinds.map((kind) => [kind, step]);

const COMMAND = 'event_msg/item_completed/CommandExecution';

const STEPS = new Map<string, RecordHandler>([
  [START, (builder, { time, payload }) => builder.begin(time, payload)],
  ['turn_context', (builder, record) => builder.turnContext(record)],
  ['event_msg/thread_settings_applied', (builder, record) => builder.threadSettings(record)],
  ['world_state', (builder, record) => builder.worldState(record)],
  [MESSAGE, (builder, record) => builder.message(record)],
  [SNAPSHOT, (builder, record) => builder.snapshot(record)],
  [RESPONSE, (builder, record) => builder.response(record)],
  ['compacted', (builder, record) => builder.compacted(record)],
  ...each(PROMPTS, (builder, record) => builder.prompt(record)),
  ...each(CALLS, (builder, record) => builder.call(record)),
  [COMMAND, (builder, { line }) => isFailedCommand(line) && builder.calls.noteFailure()],
  ...each(OUTPUTS, (builder, record) => builder.output(record)),
  ...each(['event_msg/patch_apply_end', 'event_msg/item_completed/FileChange'], (builder, record) =>
    builder.change(record),
  ),
  ...each(['event_msg/exited_review_mode', 'event_msg/item_completed/ExitedReviewMode'], (builder, record) =>
    builder.review(record),
  ),
  ...each([END, 'event_msg/turn_aborted'], (builder, record) => builder.end(record)),
]);

/** The turns that a file's own thread ran. What it copied from a parent is left out. */
export function readRollout(path: string, options: RolloutOptions = {}): FileReading {
  const { from, end = Infinity, onPrompt } = options;
  let builder = from && new TurnBuilder(from.state as RolloutState, options);

  const skimmed = new Set(['compacted', MESSAGE, COMMAND, ...OUTPUTS, ...(onPrompt ? [] : PROMPTS)]);
  const interestIn = (kind: string): Interest => {
    if (!builder) return kind === 'session_meta' ? 'parse' : undefined;
    if (START_RECORDS.includes(kind)) return builder.state.context.last ? undefined : 'parse';
    if (!STEPS.has(kind)) return undefined;
    return skimmed.has(kind) ? 'skim' : 'parse';
  };
  const visit = (record: RolloutRecord): undefined => {
    const meta = builder ? undefined : toMeta(record);
    if (meta) builder = new TurnBuilder(initialState(meta, path), options);
    const isOwn = (record.ordinal ?? Infinity) >= (builder?.state.meta.firstOwnOrdinal ?? 0);
    if (!builder || !isOwn) return;
    const { context } = builder.state;
    if (!context.last && builder.state.meta.role === 'main') noteStart(context, record);
    STEPS.get(record.kind)?.(builder, record);
  };
  const { skippedLines, offset } = forEachRecord(path, interestIn, visit, { from: from?.offset ?? 0, to: end });
  const state = builder?.state;
  return {
    turns: builder?.finish() ?? [],
    calls: [],
    shellRuns: [],
    position: { offset, state },
    skippedLines,
    threadId: state?.meta.threadId,
    forkedFrom: state?.copy.goesByTotals ? state.meta.forkedFrom : undefined,
  };
}
