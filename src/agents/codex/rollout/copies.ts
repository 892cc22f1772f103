// A fork or subagent may begin with a copy of its parent's records, under new timestamps and with nothing to mark it.
// Three tests find the copy, the surest first: the time in a turn's UUIDv7, running totals that a relative's file also
// has, and records that were written faster than a model answers.

import type { Usage } from '../../../log/request.ts';
import { collect } from '../../../system/files.ts';
import { MINUTE_MS, SECOND_MS, timeOfId } from '../../../system/time.ts';
import { fileIdInName } from './files.ts';
import { forEachRecord, parsing, type RolloutRecord, readMeta, SNAPSHOT, type ThreadMeta } from './records.ts';
import { toSnapshot } from './usage.ts';

/** Finds the files that tell where a copy ends. */
export interface Relatives {
  fileOf: (threadId: string) => string | undefined;
  /** The forks of the same parent that were made before this one. */
  elderSiblings: (fork: ThreadMeta) => string[];
}

/** What is known so far of a file's copied part. */
export interface CopyState {
  hasEnded?: boolean;
  /** Its ids do not tell where the copy ends, so its totals were compared with its relatives'. */
  goesByTotals?: boolean;
  lacksParent?: boolean;
  /** The time of the last record that followed the file's start with no pause. */
  burstUntil?: number;
}

const keyOf = (total: Usage): string => Object.values(total).join();

function totalsIn(paths: string[]): Set<string> {
  const totals = new Set<string>();
  const add = ({ payload }: RolloutRecord): undefined => {
    const { total } = toSnapshot(payload);
    if (total) totals.add(keyOf(total));
  };
  for (const path of paths) forEachRecord(path, parsing(SNAPSHOT), add);
  return totals;
}

export class Copies {
  private readonly sourceId?: string;
  private readonly threadTime?: number;
  private sharedTotals?: Set<string>;

  constructor(
    private readonly meta: ThreadMeta,
    private readonly state: CopyState,
    private readonly relatives: Relatives,
  ) {
    this.sourceId = meta.forkedFrom ?? meta.parentIds[0];
    const time = timeOfId(meta.threadId);
    if (time !== undefined && Math.abs(time - meta.createdAt) < MINUTE_MS) this.threadTime = time;
  }

  /** A turn that is older than its thread is a copy. Undefined where the ids hold no times to compare. */
  isCopiedTurn(turnId: string | undefined): boolean | undefined {
    if (this.sourceId === undefined) return false;
    const time = timeOfId(turnId ?? '');
    if (time === undefined || this.threadTime === undefined || time === this.threadTime) return undefined;
    return time < this.threadTime;
  }

  /** The copy is written in one burst, faster than a model answers. */
  isInBurst(time: number): boolean {
    const { forkedFrom, createdAt } = this.meta;
    return forkedFrom !== undefined && time - Math.max(createdAt, this.state.burstUntil ?? 0) < SECOND_MS;
  }

  /** Whether the parent had this total. If its file is gone, the older forks stand in, so shared requests count once. */
  private isShared(total: Usage, sourceId: string): boolean {
    if (!this.sharedTotals) {
      const parent = this.relatives.fileOf(sourceId);
      this.state.goesByTotals = true;
      // Only a fork is sure to have copied anything.
      this.state.lacksParent ||= parent === undefined && this.meta.forkedFrom !== undefined;
      this.sharedTotals = totalsIn(parent === undefined ? this.relatives.elderSiblings(this.meta) : [parent]);
    }
    return this.sharedTotals.has(keyOf(total));
  }

  /** For a turn that `isCopiedTurn` cannot judge: the copy lasts while its totals are ones that the parent had. */
  judgeTotal(total: Usage | undefined, time: number, turnStartedAt: number): 'own' | 'shared' | 'in-burst' {
    const { state, sourceId } = this;
    if (state.hasEnded || sourceId === undefined) return 'own';
    let isShared = total !== undefined && this.isShared(total, sourceId);
    const goesByTime = state.lacksParent || !total;
    // After a burst, a request that took its time is the fork's own, even if a sibling's was just as large.
    if (goesByTime && state.burstUntil !== undefined && time - turnStartedAt >= SECOND_MS) isShared = false;
    const isInBurst = goesByTime && this.isInBurst(time);
    if (isInBurst) state.burstUntil = time;
    state.hasEnded = !isShared && !isInBurst;
    if (isShared) return 'shared';
    return isInBurst ? 'in-burst' : 'own';
  }
}

/** A damaged file is skipped here, and reported when it is imported itself. */
function withMetas(paths: string[]): { path: string; meta: ThreadMeta }[] {
  return collect(paths, (path) => {
    const meta = readMeta(path);
    return meta && { path, meta };
  }).items;
}

const isElder = (a: ThreadMeta, b: ThreadMeta): boolean =>
  a.createdAt === b.createdAt ? a.threadId < b.threadId : a.createdAt < b.createdAt;

/** Looks among these files, and finds a thread even in one that was renamed. */
export function relativesAmong(paths: string[]): Relatives {
  let byId: Map<string | undefined, string> | undefined;
  let forks: ReturnType<typeof withMetas> | undefined;
  return {
    fileOf(threadId) {
      byId ??= new Map(paths.map((path) => [fileIdInName(path) ?? withMetas([path])[0]?.meta.threadId, path]));
      return byId.get(threadId);
    },
    elderSiblings(fork) {
      if (fork.forkedFrom === undefined) return [];
      forks ??= withMetas(paths).filter(({ meta }) => meta.forkedFrom);
      return forks.flatMap(({ path, meta }) =>
        meta.forkedFrom === fork.forkedFrom && isElder(meta, fork) ? path : [],
      );
    },
  };
}
