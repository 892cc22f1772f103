// Today's cost: the log's last sum, and what each open Claude Code session says that it has spent since.

import * as z from 'zod/mini';
import type { StatusPayload } from '../agents/claude/status-line.ts';
import { costToday } from '../analyze/daily/today.ts';
import { orUndefined } from '../system/errors.ts';
import { ageOf } from '../system/files.ts';
import { Store } from '../system/store.ts';
import { isUuid } from '../threads/id.ts';

/** Older steps are joined, under the earliest time, so that none is ever counted beside the sum that has it. */
const MAX_STEPS = 100;

const sessionSchema = z.object({
  /** The most that the session has shown, and when that was. */
  costUsd: z.number(),
  seenAt: z.number(),
  /** When the cost was last seen to grow, which shows a response even if only a subagent got one. */
  grewAt: z.optional(z.number()),
  /** Each of today's increases, dated by the earliest time at which it can have been spent. */
  steps: z.array(z.object({ at: z.number(), usd: z.number() })),
});
type Session = z.infer<typeof sessionSchema>;

const sessions = new Store('run/spending', { test: isUuid }, sessionSchema);

const midnight = (): number => new Date().setHours(0, 0, 0, 0);
const totalOf = (steps: Session['steps']): number => steps.reduce((sum, { usd }) => sum + usd, 0);

function withCost(known: Session | undefined, costUsd: number, { durationMs = 0, responses }: StatusPayload): Session {
  const now = Date.now();
  const since = known ? responses.find((time) => time > known.seenAt) : Math.min(now - durationMs, ...responses);
  const step = { at: Math.min(since ?? now, now), usd: costUsd - (known?.costUsd ?? 0) };
  const steps = [...(known?.steps ?? []), step].filter(({ at }) => at >= midnight());
  const [first, second, ...rest] = steps;
  const isLong = first && second && steps.length > MAX_STEPS;
  const kept = isLong ? [{ at: first.at, usd: first.usd + second.usd }, ...rest] : steps;
  return { costUsd, seenAt: now, grewAt: known && now, steps: kept };
}

/** Keeps the session's cost for the other status lines. A home that cannot be written must not blank this one. */
export function noteSpending(payload: StatusPayload): Session | undefined {
  const { sessionId = '', costUsd } = payload;
  const known = orUndefined(() => sessions.read(sessionId));
  if (costUsd === undefined || (known && costUsd <= known.costUsd)) return known;
  const session = withCost(known, costUsd, payload);
  orUndefined(() => sessions.write(sessionId, session));
  return session;
}

export interface TodaysCost {
  costUsd: number;
  /** Unset until the log has been summed today, and so while Codex and closed sessions are missing. */
  summedAt?: number;
}

/** `own` is the asking session, which counts even if it could not be kept. */
export function todaysCost(ownId: string | undefined, own: Session | undefined): TodaysCost | undefined {
  const summed = costToday();
  if (!summed && !own) return undefined;
  const from = summed?.summedAt ?? midnight() - 1;
  const ids = orUndefined(() => sessions.ids()) ?? [];
  const others = sessions.list(ids.filter((id) => id !== ownId && ageOf(sessions.path(id)) <= Date.now() - from));
  const steps = [...others.items, ...(own ? [own] : [])].flatMap(({ steps }) => steps);
  const costUsd = (summed?.costUsd ?? 0) + totalOf(steps.filter(({ at }) => at > from));
  // A step that spans the sum is left out until the next one, but the day never costs less than one session did in it.
  const ownUsd = totalOf(own?.steps.filter(({ at }) => at >= midnight()) ?? []);
  return { costUsd: Math.max(costUsd, ownUsd), summedAt: summed?.summedAt };
}
