// For an agent with no reading of its limits: the five-hour window that the history implies, and what it has cost.

import type { Unstored } from '../import/summary.ts';
import { HOUR_MS, isoTime, MINUTE_MS } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { ESTIMATED_USD } from './cost/kinds.ts';
import { currentAccounts } from './limits.ts';
import { onAccount } from './tables/readings.ts';
import { withWindow } from './window.ts';

const WINDOW_MS = 5 * HOUR_MS;
/** Windows follow each other from a break of five hours, which nearly everyone takes within this many days. */
const DAYS = 3;
/** Over a shorter time, one request would set the pace. */
const MIN_PACE_MS = 15 * MINUTE_MS;

export interface InferredWindow {
  agent: AgentName;
  startedAt: string;
  resetsAt: string;
  tokens: number;
  /** At API prices. */
  costUsd: number;
  /** The part of the cost whose price or tokens are estimated. */
  estimatedUsd: number;
  usdPerHour: number;
  /** The cost at the reset, at this pace. */
  projectedUsd: number;
}

interface Use {
  agent: AgentName;
  at: number;
  tokens: number;
  costUsd: number;
  estimatedUsd: number;
}

/** A window opens with the first request after the last one has ended. */
function openWindow(agent: AgentName, uses: Use[], now: number): InferredWindow[] {
  const start = uses.reduce((opened, { at }) => (at >= opened + WINDOW_MS ? at : opened), -Infinity);
  if (start + WINDOW_MS <= now) return [];
  const sumOf = (field: 'tokens' | 'costUsd' | 'estimatedUsd'): number =>
    uses.reduce((sum, use) => sum + (use.at >= start ? use[field] : 0), 0);
  const costUsd = sumOf('costUsd');
  const usdPerHour = (costUsd / Math.max(now - start, MIN_PACE_MS)) * HOUR_MS;
  const projectedUsd = costUsd + (usdPerHour * (start + WINDOW_MS - now)) / HOUR_MS;
  const [startedAt, resetsAt] = [isoTime(start), isoTime(start + WINDOW_MS)];
  return [
    {
      agent,
      startedAt,
      resetsAt,
      tokens: sumOf('tokens'),
      costUsd,
      estimatedUsd: sumOf('estimatedUsd'),
      usdPerHour,
      projectedUsd,
    },
  ];
}

export async function inferWindows(agents: AgentName[], now: number, unstored?: Unstored): Promise<InferredWindow[]> {
  if (agents.length === 0) return [];
  const uses = await withWindow({ days: DAYS, until: now, unstored }, ({ sql }) =>
    sql<Use>(
      `SELECT agent, epoch_ms(ts) AS "at", inputTokens + outputTokens AS tokens, costUsd, ${ESTIMATED_USD} AS estimatedUsd
       FROM uses WHERE ${onAccount(currentAccounts())} ORDER BY ts`,
    ),
  );
  const usesOf = (wanted: AgentName): Use[] => uses.filter(({ agent }) => agent === wanted);
  return agents.flatMap((agent) => openWindow(agent, usesOf(agent), now));
}
