// What earlier turns learned about an agent's usage limits.

import * as z from 'zod/mini';
import type { Agent, Launch } from '../agents/agent.ts';
import { windowName } from '../log/quota.ts';
import { UserError } from '../system/errors.ts';
import { Store } from '../system/store.ts';
import { formatDuration, HOUR_MS, isoTime, isRecent, MINUTE_MS, timeAgo } from '../system/time.ts';
import type { Job } from './job.ts';
import type { Plan } from './plan.ts';
import type { VerifiedAttempt } from './verify.ts';

const NEARLY_SPENT_PERCENT = 90;
/** A plan can be upgraded or topped up, so even a weekly limit is tried again after this long. */
const LONGEST_HOLD_MS = HOUR_MS;
const HOLD_WITHOUT_RESET_MS = 2 * MINUTE_MS;

export const LIMIT_KINDS = ['quota', 'rate_limit', 'capacity'];

const holdSchema = z.object({
  since: z.number(),
  until: z.number(),
  errorKind: z.string(),
  resetsAt: z.optional(z.string()),
});
const holds = new Store('run', /^\w+-hold$/, holdSchema);

export function currentHold({ name }: Agent): z.infer<typeof holdSchema> | undefined {
  const hold = holds.read(`${name}-hold`);
  return hold && isRecent(hold.since, hold.until - hold.since) ? hold : undefined;
}

export function describeReset(resetsAt: string): string {
  return `It resets at ${resetsAt}, in ${formatDuration(Math.max(0, Date.parse(resetsAt) - Date.now()))}.`;
}

export function refuseWhileHeld(agent: Agent): void {
  const hold = currentHold(agent);
  if (!hold) return;
  const reset = hold.resetsAt ? ` ${describeReset(hold.resetsAt)}` : '';
  throw new UserError(
    `${agent.label} hit a limit (${hold.errorKind}) that no fallback got around.${reset}`,
    `Tandem holds its turns until ${isoTime(hold.until)}. Go on without it; a turn with "force" tries anyway.`,
  );
}

/** For a write turn, which would leave its edits half done if the quota ran out. */
export function quotaWarnings(agent: Agent): string[] {
  const { windows = [], readAt = 0 } = agent.lastQuota?.() ?? {};
  return windows.flatMap(({ windowMinutes, usedPercent, resetsAt }) => {
    if (usedPercent < NEARLY_SPENT_PERCENT) return [];
    const reading = `${usedPercent}% used ${timeAgo(readAt)}`;
    const warning = `${agent.label}'s ${windowName(windowMinutes)} quota was ${reading}, so edits may stop half done.`;
    return resetsAt ? `${warning} ${describeReset(resetsAt)}` : warning;
  });
}

/** A limit that nothing got around holds further turns, and a success lifts the hold. */
export function noteEnding(agent: Agent, { outcome, errorKind = '', resetsAt }: Job): void {
  if (outcome === 'ok') holds.remove(`${agent.name}-hold`);
  if (!LIMIT_KINDS.includes(errorKind)) return;
  const now = Date.now();
  const until = Math.min(resetsAt ? Date.parse(resetsAt) : now + HOLD_WITHOUT_RESET_MS, now + LONGEST_HOLD_MS);
  holds.write(`${agent.name}-hold`, { since: now, until, errorKind, resetsAt });
}

const CARRY_ON =
  'Your last turn was cut off by a usage limit. Carry on with the request above from where it stopped, ' +
  'without redoing finished work, and answer it in full.';

export const hitLimit = ({ failure }: VerifiedAttempt): boolean => LIMIT_KINDS.includes(failure?.errorKind ?? '');

/** The one retry after a limit: on the same thread, with another model. Undefined when there is none to make. */
export async function fallbackLaunch({ agent, choices }: Plan, first: VerifiedAttempt): Promise<Launch | undefined> {
  const { launch, threadId, facts, tookPrompt } = first;
  const choice = hitLimit(first) ? await agent.fallback(facts, choices) : undefined;
  return choice && { ...launch, ...choice, threadId, prompt: tookPrompt ? CARRY_ON : launch.prompt };
}
