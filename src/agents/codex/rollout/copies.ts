// A fork or subagent may begin with a copy of its parent's records, under new timestamps and with nothing to mark it.
import type { Tokens } from '../../../log/row.ts';
import { MINUTE_MS, SECOND_MS } from '../../../system/time.ts';
import { threadIdInName, timeOfId } from './files.ts';
import { forEachRecord, SNAPSHOT } from './lines.ts';
import { readMeta, type ThreadMeta } from './records.ts';
import { toSnapshot } from './requests.ts';

export type Locate = (threadId: string) => string | undefined;

const keyOf = (total: Tokens): string => Object.values(total).join();

function totalsIn(path: string): Set<string> {
  const totals = new Set<string>();
  forEachRecord(path, new Set([SNAPSHOT]), (record) => {
    const { total } = toSnapshot(record);
    if (total) totals.add(keyOf(total));
  });
  return totals;
}

export class Copies {
  private readonly sourceId?: string;
  private readonly threadTime?: number;
  private sourceTotals?: Set<string> | null;
  private isPast = false;

  constructor(
    private readonly meta: ThreadMeta,
    private readonly locate: Locate,
  ) {
    this.sourceId = meta.forkedFrom ?? meta.parentId;
    const time = timeOfId(meta.threadId);
    if (time !== undefined && Math.abs(time - meta.createdAt) < MINUTE_MS) this.threadTime = time;
  }

  /** Whether the copy's end had to be told by time alone, because the parent's file is gone. */
  get lacksParent(): boolean {
    return this.sourceTotals === null;
  }

  /** A turn that is older than its thread is a copy. Undefined where the ids hold no times to compare. */
  isCopiedTurn(turnId: string | undefined): boolean | undefined {
    if (this.sourceId === undefined) return false;
    const time = timeOfId(turnId ?? '');
    if (time === undefined || this.threadTime === undefined || time === this.threadTime) return undefined;
    return time < this.threadTime;
  }

  /** The copy is written at once, faster than a model answers. */
  isInFirstMoment(time: number): boolean {
    return this.meta.forkedFrom !== undefined && time - this.meta.createdAt < SECOND_MS;
  }

  /** For a turn that `isCopiedTurn` cannot judge: the copy lasts while its totals are ones that the parent had. */
  isCopiedTotal(total: Tokens | undefined, time: number): boolean {
    if (this.isPast || this.sourceId === undefined) return false;
    if (this.sourceTotals === undefined) {
      const path = this.locate(this.sourceId);
      this.sourceTotals = path === undefined ? null : totalsIn(path);
    }
    const isCopy = total && this.sourceTotals ? this.sourceTotals.has(keyOf(total)) : this.isInFirstMoment(time);
    this.isPast = !isCopy;
    return isCopy;
  }
}

function threadIdOf(path: string): string | undefined {
  try {
    return threadIdInName(path) ?? readMeta(path)?.threadId;
  } catch {
    // Whoever reads the whole file reports it.
    return undefined;
  }
}

/** Finds threads among these files, even in one that was renamed. */
export function locatorAmong(paths: string[]): Locate {
  let byThreadId: Map<string | undefined, string> | undefined;
  return (threadId) => {
    byThreadId ??= new Map(paths.map((path) => [threadIdOf(path), path]));
    return byThreadId.get(threadId);
  };
}
