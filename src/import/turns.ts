import { foldChildren, type HistoryTurn } from '../agents/codex/rollout/family.ts';
import type { ThreadMeta } from '../agents/codex/rollout/records.ts';
import type { Scan, ScannedTurn } from '../agents/codex/rollout/scan.ts';
import { accountId } from '../log/quota.ts';
import type { Row } from '../log/row.ts';
import { codexPath } from '../system/home.ts';
import type { Logged } from './logged.ts';

export interface FoundTurn {
  row: Row & { threadId: string; turnId: string };
  meta: ThreadMeta;
  path: string;
  isReview?: boolean;
}

interface ThreadFile {
  path: string;
  meta: ThreadMeta;
  turns: ScannedTurn[];
  lacksParent?: boolean;
}

/** A thread that is being packed or archived has two files, and one may be behind. */
function oneOfEachThread(rollouts: Map<string, Scan>): Map<string, ThreadFile> {
  const threads = new Map<string, ThreadFile>();
  for (const [path, { meta, turns, lacksParent }] of rollouts) {
    if (!meta) continue;
    const twin = threads.get(meta.threadId);
    if (!twin) threads.set(meta.threadId, { path, meta, turns, lacksParent });
    else {
      const bySighting = [...twin.turns, ...turns].sort((a, b) => a.lastSeenAt - b.lastSeenAt);
      twin.turns = [...new Map(bySighting.map((turn) => [turn.turnId, turn])).values()];
    }
  }
  return threads;
}

function toRow({ threadId, isChild, provider }: ThreadMeta, turn: HistoryTurn, index: number): FoundTurn['row'] {
  const { turnId, startedAt, lastSeenAt, cwd, model, effort, sandbox, elapsedMs, outcome, errorKind } = turn;
  return {
    ts: lastSeenAt,
    observer: 'history',
    agent: 'codex',
    account: provider && accountId(codexPath(), provider),
    // A caller's row for the same turn makes it a delegation.
    origin: 'direct',
    threadId,
    turnId,
    newThread: index === 0 && !isChild,
    startedAt,
    cwd,
    model,
    effort,
    sandbox,
    elapsedMs,
    outcome,
    errorKind,
    ...turn.tokens,
    filesChanged: turn.filesChanged,
    quota: turn.quota,
  };
}

/**
 * Every turn on disk, once. Files come and go between imports, so a subagent's tokens stay where the log first put
 * them: in its parent's turn if that was there, and else in a turn of its own. Nor is a fork judged anew once its parent
 * is gone.
 */
export function findTurns(rollouts: Map<string, Scan>, logged: Logged): FoundTurn[] {
  const threads = oneOfEachThread(rollouts);
  const standsAlone = ({ meta, turns }: ThreadFile): boolean =>
    meta.isChild && turns.some(({ turnId }) => logged.hasTurn(meta.threadId, turnId));
  const scans = [...threads.values()].map((thread) =>
    standsAlone(thread) ? { ...thread, meta: { ...thread.meta, isChild: false } } : thread,
  );
  return foldChildren(scans).flatMap(({ meta: { threadId, isChild }, turns }) => {
    const { meta, path, lacksParent } = threads.get(threadId) as ThreadFile;
    const found = turns.map((turn, index) => ({ row: toRow(meta, turn, index), meta, path, isReview: turn.isReview }));
    const wasCounted = ({ row }: FoundTurn): boolean =>
      logged.has(row) || logged.hasThreadAt(meta.parentId, row.startedAt ?? row.ts);
    if (isChild) return found.filter((turn) => !wasCounted(turn));
    return lacksParent ? found.filter(({ row }) => !logged.hasThreadAt(threadId, row.ts)) : found;
  });
}
