import { statSync } from 'node:fs';
import * as z from 'zod/mini';
import type { QuotaReading } from '../../log/row.ts';
import { readTail } from '../../system/files.ts';
import { MINUTE_MS } from '../../system/time.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import type { LastQuota } from '../agent.ts';
import { listRollouts, rolloutsBegunIn } from './rollout/files.ts';
import { toQuota } from './rollout/limits.ts';

const TAIL_BYTES = 256 * 1024;
const MAX_FILES = 5;

const snapshotSchema = z.object({
  timestamp: z.string(),
  payload: z.object({ rate_limits: z.looseObject({ limit_id: lenient(z.string()) }) }),
});

function accountQuotaIn(line: string): LastQuota | undefined {
  const snapshot = line.includes('"rate_limits"') ? parseJsonAs(snapshotSchema, line) : undefined;
  if (!snapshot) return undefined;
  const { rate_limits: limits } = snapshot.payload;
  const readAt = Date.parse(snapshot.timestamp);
  const windows = toQuota({ limitId: limits.limit_id, json: JSON.stringify(limits), time: readAt }).filter(
    ({ limit }) => !limit,
  );
  const isOpen = ({ resetsAt, windowMinutes }: QuotaReading): boolean =>
    (resetsAt ? Date.parse(resetsAt) : readAt + windowMinutes * MINUTE_MS) > Date.now();
  return windows.length > 0 ? { readAt, windows: windows.filter(isOpen) } : undefined;
}

function lastQuotaIn(paths: string[]): LastQuota | undefined {
  const newest = paths
    .filter((path) => path.endsWith('.jsonl'))
    .map((path) => ({ path, stats: statSync(path) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  for (const { path } of newest.slice(0, MAX_FILES)) {
    for (const line of readTail(path, TAIL_BYTES).toString().split('\n').reverse()) {
      const quota = accountQuotaIn(line);
      if (quota) return quota;
    }
  }
  return undefined;
}

/** From the ends of the rollouts last written. Looking only at threads begun `since` is quick enough for a status line. */
export function latestQuota(since?: number): LastQuota | undefined {
  try {
    return lastQuotaIn(since === undefined ? listRollouts() : rolloutsBegunIn([{ from: since, to: Date.now() }]));
  } catch {
    // A reading only informs, so a file that cannot be read must stop nothing.
    return undefined;
  }
}
