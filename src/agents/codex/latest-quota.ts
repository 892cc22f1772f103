import { closeSync, openSync, readSync, statSync } from 'node:fs';
import * as z from 'zod/mini';
import type { QuotaReading } from '../../log/row.ts';
import { WEEK_MS } from '../../system/time.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { rolloutsBegunIn } from './rollout/files.ts';
import { toQuota } from './rollout/limits.ts';

const TAIL_BYTES = 256 * 1024;
const MAX_FILES = 5;

const snapshotSchema = z.object({
  timestamp: z.string(),
  payload: z.object({ rate_limits: z.looseObject({ limit_id: lenient(z.string()) }) }),
});

function tailOf(path: string, size: number): string {
  const file = openSync(path, 'r');
  try {
    const tail = Buffer.allocUnsafe(Math.min(size, TAIL_BYTES));
    return tail.toString('utf8', 0, readSync(file, tail, { position: size - tail.length }));
  } finally {
    closeSync(file);
  }
}

function accountQuotaIn(line: string): QuotaReading[] {
  const snapshot = line.includes('"rate_limits"') ? parseJsonAs(snapshotSchema, line) : undefined;
  if (!snapshot) return [];
  const { rate_limits: limits } = snapshot.payload;
  const time = Date.parse(snapshot.timestamp);
  return toQuota({ limitId: limits.limit_id, json: JSON.stringify(limits), time }).filter(({ limit }) => !limit);
}

/** The account's windows that have not reset, from the ends of the last few rollouts. Quick enough for a status line. */
export function latestQuota(): QuotaReading[] {
  const now = Date.now();
  const newest = rolloutsBegunIn([{ from: now - WEEK_MS, to: now }])
    .filter((path) => path.endsWith('.jsonl'))
    .map((path) => ({ path, stats: statSync(path) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  for (const { path, stats } of newest.slice(0, MAX_FILES)) {
    for (const line of tailOf(path, stats.size).split('\n').reverse()) {
      const quota = accountQuotaIn(line);
      if (quota.length > 0) return quota.filter(({ resetsAt }) => !resetsAt || Date.parse(resetsAt) > now);
    }
  }
  return [];
}
