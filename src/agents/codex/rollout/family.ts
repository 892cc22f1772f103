import type { Outcome, QuotaReading, Tokens } from '../../../log/row.ts';
import { addTokens } from '../../../log/row.ts';
import { isoTime } from '../../../system/time.ts';
import type { ThreadMeta, TurnSettings } from './records.ts';
import type { Scan, ScannedTurn } from './scan.ts';

/** A turn with the work of the subagents and reviews that it started. */
export interface HistoryTurn extends TurnSettings {
  turnId: string;
  startedAt: string;
  /** Absent while it has no end record. */
  endedAt?: string;
  lastSeenAt: string;
  elapsedMs?: number;
  outcome: Outcome;
  errorKind?: string;
  tokens?: Tokens;
  quota?: QuotaReading[];
  /** By patches. Never 0, since a shell command's writes leave no record. */
  filesChanged?: number;
  isReview?: boolean;
}

export interface FoldedThread {
  meta: ThreadMeta;
  turns: HistoryTurn[];
}

function latestQuota(members: ScannedTurn[]): QuotaReading[] | undefined {
  const readings = members
    .flatMap(({ quota }) => quota ?? [])
    .sort((a, b) => (a.readAt ?? '').localeCompare(b.readAt ?? ''));
  const byWindow = new Map(readings.map((reading) => [`${reading.limit} ${reading.windowMinutes}`, reading]));
  return byWindow.size > 0 ? [...byWindow.values()] : undefined;
}

function withChildren(turn: ScannedTurn, children: ScannedTurn[] | undefined): ScannedTurn {
  if (!children) return turn;
  const members = [turn, ...children];
  return {
    ...turn,
    // Only a review's child records what it ran with.
    settings: turn.settings ?? children[0]?.settings,
    tokens: members.flatMap(({ tokens }) => tokens ?? []).reduce<Tokens | undefined>(addTokens, undefined),
    quota: latestQuota(members),
    files: [...new Set(members.flatMap(({ files }) => files ?? []))],
  };
}

function toHistoryTurn(meta: ThreadMeta, turn: ScannedTurn): HistoryTurn {
  const { settings } = turn;
  const lastSeenAt = isoTime(turn.lastSeenAt);
  return {
    turnId: turn.turnId,
    startedAt: isoTime(turn.startedAt),
    endedAt: turn.hasEnded ? lastSeenAt : undefined,
    lastSeenAt,
    elapsedMs: turn.elapsedMs,
    cwd: settings?.cwd ?? meta.cwd,
    model: settings?.model,
    effort: settings?.effort,
    sandbox: settings?.sandbox,
    outcome: turn.outcome,
    errorKind: turn.errorKind,
    tokens: turn.tokens,
    quota: turn.quota,
    filesChanged: turn.files?.length || undefined,
    isReview: turn.isReview,
  };
}

/** Gives each child's turns to the turn that started them. A child whose parent is not among the scans stays a thread. */
export function foldChildren(scans: Pick<Scan, 'meta' | 'turns'>[]): FoldedThread[] {
  const threads = scans.flatMap(({ meta, turns }) => (meta ? { meta, turns } : []));
  const byThreadId = new Map(threads.map((thread) => [thread.meta.threadId, thread]));
  const topTurns = new Map<string, ScannedTurn>();
  for (const turn of threads.flatMap(({ meta, turns }) => (meta.isChild ? [] : turns))) topTurns.set(turn.turnId, turn);

  /** `seen` ends the walk should files name each other as parents. */
  function ownerOf(turn: ScannedTurn, meta: ThreadMeta, seen: string[]): ScannedTurn | undefined {
    if (!meta.isChild) return turn;
    const named = topTurns.get(turn.turnId) ?? topTurns.get(turn.rootTurnId ?? '');
    if (named) return named;
    if (seen.includes(meta.threadId)) return undefined;
    const parent = byThreadId.get(meta.parentId ?? '');
    const starter = parent?.turns.findLast(({ startedAt }) => startedAt <= turn.startedAt) ?? parent?.turns[0];
    return parent && starter ? ownerOf(starter, parent.meta, [...seen, meta.threadId]) : turn;
  }

  const children = new Map<ScannedTurn, ScannedTurn[]>();
  const folded = new Set<ScannedTurn>();
  for (const { meta, turns } of threads.filter(({ meta }) => meta.isChild)) {
    for (const turn of turns) {
      const owner = ownerOf(turn, meta, []) ?? turn;
      if (owner === turn) continue;
      children.set(owner, [...(children.get(owner) ?? []), turn]);
      folded.add(turn);
    }
  }
  return threads.map(({ meta, turns }) => ({
    meta,
    turns: turns
      .filter((turn) => !folded.has(turn))
      .map((turn) => toHistoryTurn(meta, withChildren(turn, children.get(turn)))),
  }));
}
