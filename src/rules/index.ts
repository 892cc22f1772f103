import bypassedBridge from './bypassed-bridge.ts';
import effortTooHigh from './effort-too-high.ts';
import frequentFallback from './frequent-fallback.ts';
import incidentRepeat from './incident-repeat.ts';
import longThread from './long-thread.ts';
import modelChanged from './model-changed.ts';
import quotaPace from './quota-pace.ts';
import resumeFallback from './resume-fallback.ts';
import reviewChurn from './review-churn.ts';
import routineCandidate from './routine-candidate.ts';
import type { Rule } from './rule.ts';
import sandboxDowngrade from './sandbox-downgrade.ts';
import sandboxDrift from './sandbox-drift.ts';
import staleActiveThreads from './stale-active-threads.ts';
import tagClusterRoutine from './tag-cluster-routine.ts';
import timeoutTuning from './timeout-tuning.ts';
import tokenEfficiencyRouteViaAgent from './token-efficiency-route-via-agent.ts';
import usageModeDrift from './usage-mode-drift.ts';

export const RULES: Rule[] = [
  bypassedBridge,
  effortTooHigh,
  frequentFallback,
  incidentRepeat,
  longThread,
  modelChanged,
  quotaPace,
  resumeFallback,
  reviewChurn,
  routineCandidate,
  sandboxDowngrade,
  sandboxDrift,
  staleActiveThreads,
  tagClusterRoutine,
  timeoutTuning,
  tokenEfficiencyRouteViaAgent,
  usageModeDrift,
];

/** The rules that test rates share a 5% risk of giving advice on a healthy history. */
export const RISK_PER_RULE = 0.05 / RULES.filter(({ testsRates }) => testsRates).length;
