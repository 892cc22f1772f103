import { SECOND_MS } from '../../../system/time.ts';
import { foldChildren, type HistoryTurn } from './family.ts';
import { findRollouts, rolloutsBegunIn } from './files.ts';
import { readMeta } from './records.ts';
import { type Scan, scanRollout } from './scan.ts';

export type { HistoryTurn };

export interface ThreadHistory {
  threadId: string;
  cwd?: string;
  turns: HistoryTurn[];
}

/** A review's child begins just before its turn does, and a running turn's just after its latest record. */
const MARGIN_MS = 30 * SECOND_MS;

/** Someone else's damaged file must not hide this thread's turns. */
function scanIfChild(path: string, family: Map<string, Scan>): Scan | undefined {
  try {
    const meta = readMeta(path);
    const isOurs = meta?.isChild && !family.has(meta.threadId) && (!meta.parentId || family.has(meta.parentId));
    return isOurs ? scanRollout(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Only a thread that began during one of the turns can be a child, so few files are opened. */
function addChildren({ turns }: Scan, family: Map<string, Scan>): void {
  const spans = turns.map((turn) => ({ from: turn.startedAt - MARGIN_MS, to: turn.lastSeenAt + MARGIN_MS }));
  for (const path of rolloutsBegunIn(spans)) {
    const child = scanIfChild(path, family);
    if (!child?.meta) continue;
    family.set(child.meta.threadId, child);
    addChildren(child, family);
  }
}

/** One thread's turns, oldest first. Undefined when Codex has no history of it. */
export async function readThreadHistory(threadId: string): Promise<ThreadHistory | undefined> {
  const scans = findRollouts(threadId).map((path) => scanRollout(path));
  const scan = scans[0] && { ...scans[0], turns: scans.flatMap(({ turns }) => turns) };
  if (!scan?.meta) return undefined;
  const family = new Map([[scan.meta.threadId, scan]]);
  addChildren(scan, family);
  const [own] = foldChildren([...family.values()]);
  return { threadId: scan.meta.threadId, cwd: scan.meta.cwd, turns: own?.turns ?? [] };
}
