import { statSync } from 'node:fs';
import * as z from 'zod/mini';
import type { QuotaReading } from '../../log/row.ts';
import { readTail } from '../../system/files.ts';
import { MINUTE_MS } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import type { LastQuota } from '../agent.ts';
import { listRollouts, rolloutsBegunIn } from './rollout/files.ts';
import { toQuota } from './rollout/limits.ts';
import { readMeta } from './rollout/records.ts';
import { currentAccount } from './user-config.ts';

const TAIL_BYTES = 256 * 1024;
const MAX_FILES = 20;

const snapshotSchema = z.object({
  timestamp: timeSchema,
  payload: z.object({ rate_limits: z.unknown() }),
});

function accountQuotaIn(line: string): LastQuota | undefined {
  const snapshot = line.includes('"rate_limits"') ? parseJsonAs(snapshotSchema, line) : undefined;
  if (!snapshot) return undefined;

  const readAt = Date.parse(snapshot.timestamp);
  const windows = toQuota(snapshot.payload.rate_limits, readAt).filter(({ limit }) => !limit);
  const isOpen = ({ resetsAt, windowMinutes }: QuotaReading): boolean =>
    (resetsAt ? Date.parse(resetsAt) : readAt + windowMinutes * MINUTE_MS) > Date.now();
  return windows.length > 0 ? { readAt, windows: windows.filter(isOpen) } : undefined;
}

function lastQuotaInFile(path: string): LastQuota | undefined {
  for (const line of readTail(path, TAIL_BYTES).toString().split('\n').reverse()) {
    const quota = accountQuotaIn(line);
    if (quota) return quota;
  }
  return undefined;
}

function isOfCurrentAccount(path: string): boolean {
  const account = readMeta(path)?.account;
  return account === undefined || account === currentAccount();
}

/** The file that was written last need not hold the latest reading: its turn may have waited long since. */
function lastQuotaIn(paths: string[]): LastQuota | undefined {
  const newest = paths
    .filter((path) => path.endsWith('.jsonl'))
    .map((path) => ({ path, changedAt: statSync(path).mtimeMs }))
    .sort((a, b) => b.changedAt - a.changedAt);
  let latest: LastQuota | undefined;
  for (const { path, changedAt } of newest.slice(0, MAX_FILES)) {
    if (latest && changedAt < latest.readAt) break;
    const quota = lastQuotaInFile(path);
    if (quota && quota.readAt > (latest?.readAt ?? 0) && isOfCurrentAccount(path)) latest = quota;
  }
  return latest;
}

/** The current account's latest reading. Looking only at threads begun `since` is quick enough for a status line. */
export function latestQuota(since?: number): LastQuota | undefined {
  try {
    return lastQuotaIn(since === undefined ? listRollouts() : rolloutsBegunIn([{ from: since, to: Date.now() }]));
  } catch {
    // A reading only informs, so a file that cannot be read must stop nothing.
    return undefined;
  }
}
