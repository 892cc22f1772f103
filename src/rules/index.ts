import frequentFallback from './frequent-fallback.ts';
import incidentRepeat from './incident-repeat.ts';
import resumeFallback from './resume-fallback.ts';
import routineCandidate from './routine-candidate.ts';
import type { Rule } from './rule.ts';
import sandboxDowngrade from './sandbox-downgrade.ts';
import staleActiveThreads from './stale-active-threads.ts';
import tagClusterRoutine from './tag-cluster-routine.ts';
import timeoutTuning from './timeout-tuning.ts';
import tokenEfficiencyRouteViaAgent from './token-efficiency-route-via-agent.ts';
import usageModeDrift from './usage-mode-drift.ts';

export const RULES: Rule[] = [
  frequentFallback,
  incidentRepeat,
  resumeFallback,
  routineCandidate,
  sandboxDowngrade,
  staleActiveThreads,
  tagClusterRoutine,
  timeoutTuning,
  tokenEfficiencyRouteViaAgent,
  usageModeDrift,
];
