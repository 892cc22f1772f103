// One line for each rule. A test fails if a rule's file is missing here.
export { default as bypassedBridge } from './bypassed-bridge.ts';
export { default as effortTooHigh } from './effort-too-high.ts';
export { default as frequentFallback } from './frequent-fallback.ts';
export { default as incidentRepeat } from './incident-repeat.ts';
export { default as longThread } from './long-thread.ts';
export { default as modelChanged } from './model-changed.ts';
export { default as quotaPace } from './quota-pace.ts';
export { default as resumeFallback } from './resume-fallback.ts';
export { default as reviewChurn } from './review-churn.ts';
export { default as routineCandidate } from './routine-candidate.ts';
export { default as sandboxDowngrade } from './sandbox-downgrade.ts';
export { default as sandboxDrift } from './sandbox-drift.ts';
export { default as staleActiveThreads } from './stale-active-threads.ts';
export { default as tagClusterRoutine } from './tag-cluster-routine.ts';
export { default as timeoutTuning } from './timeout-tuning.ts';
export { default as tokenEfficiencyRouteViaAgent } from './token-efficiency-route-via-agent.ts';
export { default as usageModeDrift } from './usage-mode-drift.ts';
