// Reads a rollout's turns and requests: one file for the import, from its start or from where an earlier reading
// stopped, or one whole thread for a caller that follows it.

import { spanOfRow, sumTokens, type Tokens } from '../../../log/row.ts';
import { orUndefined } from '../../../system/errors.ts';
import { SECOND_MS } from '../../../system/time.ts';
import type { FileReading, HistoryRow, Position, SeenTurn } from '../../history.ts';
import { groupByOwner, withFamily } from '../../history.ts';
import { type BuilderOptions, initialState, type RolloutState, TurnBuilder } from './builder.ts';
import { isFailedCommand } from './calls.ts';
import { findRollouts, rolloutsBegunIn } from './files.ts';
import type { Interest, RolloutRecord } from './records.ts';
import {
  CALLS,
  END,
  forEachRecord,
  MESSAGE,
  OUTPUTS,
  PROMPTS,
  RESPONSE,
  readMeta,
  SNAPSHOT,
  START,
  toMeta,
} from './records.ts';
import { noteWorldSkills } from './skills.ts';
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
  ['world_state', ({ state }, record) => noteWorldSkills(state, record)],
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
    problem: state ? undefined : 'it names no thread',
    provider: state?.meta.provider,
    forkedFrom: state?.copy.goesByTotals ? state.meta.forkedFrom : undefined,
  };
}

/** A turn with the work of the subagents and reviews that it started. */
export interface HistoryTurn extends HistoryRow {
  /** Absent while it has no end record. */
  endedAt?: string;
  lastSeenAt: string;
  tokens?: Tokens;
}

export interface ThreadHistory {
  threadId: string;
  cwd?: string;
  turns: HistoryTurn[];
}

/** A review's child begins just before its turn does, and a running turn's just after its latest record. */
const MARGIN_MS = 30 * SECOND_MS;

function readIfChild(path: string, family: Set<string>): SeenTurn[] {
  const meta = readMeta(path);
  if (!meta || meta.role === 'main' || family.has(meta.threadId)) return [];
  if (meta.parentIds[0] && !family.has(meta.parentIds[0])) return [];
  family.add(meta.threadId);
  return readRollout(path).turns;
}

/** Only a thread that began during one of the turns can be a child, so few files are opened. */
function descendantsOf(turns: SeenTurn[], family: Set<string>): SeenTurn[] {
  if (turns.length === 0) return [];
  const spans = turns
    .map(({ row }) => spanOfRow(row))
    .map(({ from, to }) => ({ from: from - MARGIN_MS, to: to + MARGIN_MS }));
  // Another thread's damaged file must not hide this one's turns.
  const children = rolloutsBegunIn(spans).flatMap((path) => orUndefined(() => readIfChild(path, family)) ?? []);
  return [...children, ...descendantsOf(children, family)];
}

function toHistoryTurn(own: SeenTurn, members: SeenTurn[]): HistoryTurn[] {
  const tokens = sumTokens(members.flatMap(({ requests }) => requests.map(({ usage }) => usage)));
  if (own.needsTokens && !tokens) return [];
  const row = withFamily(own.row, members);
  return [{ ...row, endedAt: row.elapsedMs === undefined ? undefined : row.ts, lastSeenAt: row.ts, tokens }];
}

/** One thread's turns, oldest first. Undefined when Codex has no history of it. */
export async function readThreadHistory(threadId: string): Promise<ThreadHistory | undefined> {
  const paths = findRollouts(threadId);
  const meta = paths[0] === undefined ? undefined : readMeta(paths[0]);
  if (!meta) return undefined;
  const own = paths.flatMap((path) => readRollout(path).turns);
  const families = groupByOwner([...own, ...descendantsOf(own, new Set([meta.threadId]))]);
  const turns = own.flatMap((turn) => toHistoryTurn(turn, families.get(turn.row.turnId) ?? [turn]));
  return { threadId: meta.threadId, cwd: meta.cwd, turns };
}
