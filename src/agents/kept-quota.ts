// The latest reading of each window of one account, kept so that the next reader need not look for it.

import { realpathSync } from 'node:fs';
import * as z from 'zod/mini';
import { endOf, type TimedReading } from '../log/quota.ts';
import { collect, ifExists } from '../system/files.ts';
import { Store } from '../system/store.ts';
import { tryWriting } from '../system/write.ts';
import type { LastQuota } from './agent.ts';

const readingSchema = z.object({
  windowMinutes: z.number(),
  usedPercent: z.number(),
  resetsAt: z.optional(z.string()),
  limit: z.optional(z.string()),
  at: z.number(),
  /** Nothing told when it was taken, so `at` is when it was first seen. */
  isUndated: z.optional(z.boolean()),
});
const recordSchema = z.object({
  readings: z.array(readingSchema),
  /** Of a history: when all of it was last listed, the folders of its latest files, and a stamp of those files. */
  search: z.optional(z.object({ listedAt: z.number(), folders: z.array(z.string()), stamp: z.number() })),
});
export type KeptReading = z.infer<typeof readingSchema>;
type KeptRecord = z.infer<typeof recordSchema>;

const records = new Store('run/quota', /^[\w-]+$/, recordSchema);
const MAX_ID_CHARS = 200;

export class KeptQuota {
  private readonly id: string;

  /** The id is not the account's own, which is a hash: loading `node:crypto` would slow the status line by a tenth. */
  constructor(home: string, provider: string) {
    const account = `${ifExists(() => realpathSync(home)) ?? home} ${provider}`;
    this.id = Buffer.from(account).toString('base64url').slice(-MAX_ID_CHARS);
  }

  read(): KeptRecord | undefined {
    return collect([this.id], (id) => records.read(id)).items[0];
  }

  write(record: KeptRecord): void {
    tryWriting(() => records.write(this.id, record));
  }
}

export function openWindows(readings: TimedReading[]): LastQuota | undefined {
  const own = readings.filter(({ limit }) => !limit);
  if (own.length === 0) return undefined;
  const windows = own
    .filter((reading) => endOf(reading) > Date.now())
    .map(({ windowMinutes, usedPercent, resetsAt }) => ({ windowMinutes, usedPercent, resetsAt }));
  return { readAt: Math.max(...own.map(({ at }) => at)), windows };
}
