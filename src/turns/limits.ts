// What earlier turns learned about an agent's usage limits.
import * as z from 'zod/mini';
import type { Agent } from '../agents/agent.ts';
import type { Job } from '../jobs/job.ts';
import type { QuotaReading } from '../log/row.ts';
import { UserError } from '../system/errors.ts';
import { readText, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { formatDuration, HOUR_MS, isoTime, MINUTE_MS } from '../system/time.ts';
import { parseJsonAs } from '../system/validate.ts';

const NEARLY_SPENT_PERCENT = 90;
/** A plan can be upgraded or topped up, so even a weekly limit is tried again after this long. */
const LONGEST_HOLD_MS = HOUR_MS;
const HOLD_WITHOUT_RESET_MS = 2 * MINUTE_MS;

export const LIMIT_KINDS = ['quota', 'rate_limit', 'capacity'];

const readingSchema = z.object({
  windowMinutes: z.number(),
  usedPercent: z.number(),
  resetsAt: z.optional(z.string()),
});
const limitsSchema = z.object({
  readAt: z.optional(z.number()),
  quota: z.optional(z.array(readingSchema)),
  hold: z.optional(z.object({ until: z.number(), errorKind: z.string(), resetsAt: z.optional(z.string()) })),
});
type Limits = z.infer<typeof limitsSchema>;

const limitsFile = ({ name }: Agent): string => tandemPath('run', `${name}-limits.json`);

export function readLimits(agent: Agent): Limits {
  return parseJsonAs(limitsSchema, readText(limitsFile(agent)) ?? '') ?? {};
}

export function describeReset(resetsAt: string): string {
  return `It resets at ${resetsAt}, in ${formatDuration(Math.max(0, Date.parse(resetsAt) - Date.now()))}.`;
}

export function refuseWhileHeld(agent: Agent): void {
  const { hold } = readLimits(agent);
  if (!hold || hold.until <= Date.now()) return;
  const reset = hold.resetsAt ? ` ${describeReset(hold.resetsAt)}` : '';
  throw new UserError(
    `${agent.label} hit a limit (${hold.errorKind}) that no fallback got around.${reset}`,
    `Tandem holds its turns until ${isoTime(hold.until)}. Go on without it, or pass "force" to try anyway.`,
  );
}

/** For a write turn, which would leave its edits half done if the quota ran out. */
export function quotaWarnings(agent: Agent): string[] {
  const { quota = [], readAt = 0 } = readLimits(agent);
  return quota.flatMap(({ windowMinutes, usedPercent, resetsAt }) => {
    const windowMs = windowMinutes * MINUTE_MS;
    const hasReset = (resetsAt ? Date.parse(resetsAt) : readAt + windowMs) <= Date.now();
    if (hasReset || usedPercent < NEARLY_SPENT_PERCENT) return [];
    const reading = `${usedPercent}% used ${formatDuration(Date.now() - readAt)} ago`;
    const warning = `${agent.label}'s ${formatDuration(windowMs)} quota was ${reading}, so edits may stop half done.`;
    return resetsAt ? `${warning} ${describeReset(resetsAt)}` : warning;
  });
}

export function noteQuota(agent: Agent, quota: QuotaReading[] | undefined): void {
  if (quota?.length) writeJson(limitsFile(agent), { ...readLimits(agent), readAt: Date.now(), quota });
}

/** A limit that nothing got around holds further turns, and a success lifts the hold. */
export function noteEnding(agent: Agent, { outcome, errorKind = '', resetsAt }: Job): void {
  const { hold, ...rest } = readLimits(agent);
  if (outcome === 'ok' && hold) writeJson(limitsFile(agent), rest);
  if (!LIMIT_KINDS.includes(errorKind)) return;
  const now = Date.now();
  const until = Math.min(resetsAt ? Date.parse(resetsAt) : now + HOLD_WITHOUT_RESET_MS, now + LONGEST_HOLD_MS);
  writeJson(limitsFile(agent), { ...rest, hold: { until, errorKind, resetsAt } });
}
