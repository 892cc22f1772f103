// Reads a rollout's turns and requests: one file for the import, from its start or from where an earlier reading
// stopped, or one whole thread for a caller that follows it.

import { spanOfRow, sumTokens, type Tokens } from '../../../log/row.ts';
import { orUndefined } from '../../../system/errors.ts';
import { SECOND_MS } from '../../../system/time.ts';
import type { FileReading, HistoryRow, Position, SeenTurn } from '../../history.ts';
import { groupByOwner, withFamily } from '../../history.ts';
import { type BuilderOptions, initialState, type RolloutState, TurnBuilder } from './builder.ts';
import { noteCommand } from './calls.ts';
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

type Step = [kinds: string[], Interest, (builder: TurnBuilder, record: RolloutRecord) => void];

const item = (type: string): string => `event_msg/item_completed/${type}`;

const STEPS: Step[] = [
  [[START], 'parse', (builder, { time, payload }) => builder.begin(time, payload)],
  [['turn_context'], 'parse', (builder, record) => builder.turnContext(record)],
  [['event_msg/thread_settings_applied'], 'parse', (builder, record) => builder.threadSettings(record)],
  [['world_state'], 'parse', ({ state }, record) => noteWorldSkills(state, record)],
  [[MESSAGE], 'skim', (builder, record) => builder.message(record)],
  [[SNAPSHOT], 'parse', (builder, record) => builder.snapshot(record)],
  [[RESPONSE], 'parse', (builder, record) => builder.response(record)],
  [['compacted'], 'skim', (builder, record) => builder.compacted(record)],
  [PROMPTS, 'skim', (builder, record) => builder.prompt(record)],
  [CALLS, 'parse', (builder, record) => builder.call(record)],
  [[item('CommandExecution')], 'skim', ({ state }, { line }) => noteCommand(state.calls, line)],
  [OUTPUTS, 'skim', (builder, record) => builder.output(record)],
  [['event_msg/patch_apply_end', item('FileChange')], 'parse', (builder, record) => builder.change(record)],
  [['event_msg/exited_review_mode', item('ExitedReviewMode')], 'parse', (builder, record) => builder.review(record)],
  [[END, 'event_msg/turn_aborted'], 'parse', (builder, record) => builder.end(record)],
];
const STEP_OF = new Map(STEPS.flatMap(([kinds, interest, take]) => kinds.map((kind) => [kind, { interest, take }])));

/** The turns that a file's own thread ran. What it copied from a parent is left out. */
export function readRollout(path: string, options: RolloutOptions = {}): FileReading {
  const { from, end = Infinity } = options;
  let builder = from && new TurnBuilder(from.state as RolloutState, options);

  const interestIn = (kind: string): Interest => {
    if (!builder) return kind === 'session_meta' ? 'parse' : undefined;
    if (START_RECORDS.includes(kind)) return builder.state.context.last ? undefined : 'parse';
    return STEP_OF.get(kind)?.interest;
  };
  const visit = (record: RolloutRecord): undefined => {
    const meta = builder ? undefined : toMeta(record);
    if (meta) builder = new TurnBuilder(initialState(meta, path), options);
    const isOwn = (record.ordinal ?? Infinity) >= (builder?.state.meta.firstOwnOrdinal ?? 0);
    if (!builder || !isOwn) return;
    const { context } = builder.state;
    if (!context.last && builder.state.meta.role === 'main') noteStart(context, record);
    STEP_OF.get(record.kind)?.take(builder, record);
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
