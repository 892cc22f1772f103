import { RISK_PER_RULE, RULES } from '../rules/index.ts';
import type { Diagnosis, Rule, RuleContext } from '../rules/rule.ts';
import { describeError } from '../system/errors.ts';
import { AGENTS, type AgentName } from '../system/vocabulary.ts';
import { type Baseline, baselineOf } from './baseline.ts';
import {
  type Candidate,
  candidateId,
  isWorthListing,
  rank,
  type ScoredCandidate,
  scoreCandidate,
  valuesOf,
} from './candidate.ts';
import { unmetNeeds } from './needs.ts';
import { replayedWorth, type Saving } from './saving.ts';
import type { Window } from './window.ts';

export interface RuleResult {
  id: string;
  state: 'fired' | 'quiet' | 'skipped' | 'failed';
  /** Why it was skipped, or how it failed. */
  reason?: string;
}

/** One replay of an agent's requests with all that applying would do. They overlap, so it is not the sum of their savings. */
export interface TotalSaving extends Saving {
  candidates: string[];
  /** In a report on several people. */
  person?: string;
}

export interface Advice {
  candidates: Candidate[];
  /** One for each agent that has replayed advice. */
  totalSavings: TotalSaving[];
  /** The whole that a share is of: each agent's cost in the window, at the prices of its end. */
  spentUsd: Partial<Record<AgentName, number>>;
  /** How many requests the rules could replay. */
  replayedRequests: number;
  /** The ids of the advice that a rejection keeps out of the list. */
  rejected: string[];
  rules: RuleResult[];
}

export interface AdviceInputs
  extends Pick<RuleContext, 'config' | 'routines' | 'limits' | 'codexHasThread' | 'agentSetting' | 'pastUse'> {
  /** What the user has decided about a candidate. Without this, nothing counts as decided. */
  decided?: (id: string) => { appliedAt?: number; isRejected: boolean };
  /** Whether a candidate must wait, because the verdict on an earlier value of its setting is open. */
  isHeldBack?: (candidate: Candidate) => boolean;
  /** Only these candidates are listed and totalled. */
  only?: string[];
  rules?: Rule[];
  /** Give each replayed candidate the curve of its saving. */
  withDetail?: boolean;
  /** Give a candidate that chose a value the others that it tried. Detail includes them. */
  withValues?: boolean;
}

async function candidatesOf(
  rule: Rule,
  window: Window,
  inputs: AdviceInputs,
  whole: Baseline,
): Promise<ScoredCandidate[]> {
  const find = async ({ sql }: Window, baseline: Baseline, appliedAt: number): Promise<ScoredCandidate[]> => {
    const { replayers } = baseline;
    const context = { ...inputs, sql, replayers, now: window.until, appliedAt, risk: RISK_PER_RULE };
    const describe = (diagnosis: Diagnosis): ScoredCandidate => {
      const scored = scoreCandidate(rule, diagnosis, baseline, inputs.withDetail);
      if (inputs.withDetail || inputs.withValues) scored.candidate.values = valuesOf(rule, diagnosis, baseline);
      return scored;
    };
    return (await rule.find(context)).map(describe).filter(isWorthListing);
  };
  const scoredCandidates: ScoredCandidate[] = [];
  for (const found of await find(window, whole, 0)) {
    const id = candidateId(rule, found.diagnosis);
    const appliedAt = inputs.decided?.(id).appliedAt ?? 0;
    // Advice that was applied returns only if the turns since then raise it again.
    const later = window.with({ beganAfter: appliedAt });
    const since = appliedAt ? await find(later, await baselineOf(later, inputs.agentSetting), appliedAt) : [found];
    scoredCandidates.push(...since.filter(({ candidate }) => candidate.id === id && !inputs.isHeldBack?.(candidate)));
  }
  return scoredCandidates;
}

async function totalSaving(
  agent: AgentName,
  scoredCandidates: ScoredCandidate[],
  baseline: Baseline,
): Promise<TotalSaving[]> {
  const own = scoredCandidates.flatMap(({ candidate, diagnosis: { replayed } }) =>
    replayed?.agent === agent && candidate.changes.length > 0 ? { id: candidate.id, ...replayed } : [],
  );
  const replayer = own.length > 0 && (await baseline.replayers()).find(({ recording }) => recording.agent === agent);
  if (!replayer) return [];
  const { saving } = replayedWorth(replayer.saving(Object.assign({}, ...own.map(({ fixes }) => fixes))), baseline);
  return [{ ...saving, candidates: own.map(({ id }) => id) }];
}

/** Runs every rule that has its data. One that throws does not stop the rest. */
export async function advise(window: Window, inputs: AdviceInputs, known?: Baseline): Promise<Advice> {
  const baseline = known ?? (await baselineOf(window, inputs.agentSetting));
  const replayedRequests = AGENTS.reduce((sum, agent) => sum + (baseline.spendingOf(agent)?.requests ?? 0), 0);
  const unmet = await unmetNeeds(window, inputs, replayedRequests);
  const found: ScoredCandidate[] = [];
  const rules: RuleResult[] = [];
  for (const rule of inputs.rules ?? RULES) {
    const lack = rule.needs.map((need) => unmet.get(need)).find(Boolean);
    if (lack) {
      rules.push({ id: rule.id, state: 'skipped', reason: lack });
      continue;
    }
    try {
      const scoredCandidates = await candidatesOf(rule, window, inputs, baseline);
      found.push(...scoredCandidates);
      rules.push({ id: rule.id, state: scoredCandidates.length > 0 ? 'fired' : 'quiet' });
    } catch (error) {
      rules.push({ id: rule.id, state: 'failed', reason: describeError(error).split('\n')[0] });
    }
  }
  const isRejected = ({ candidate }: ScoredCandidate): boolean => inputs.decided?.(candidate.id).isRejected ?? false;
  const listed = found.filter((scored) => !isRejected(scored) && (inputs.only?.includes(scored.candidate.id) ?? true));
  return {
    candidates: rank(listed),
    totalSavings: (await Promise.all(AGENTS.map((agent) => totalSaving(agent, listed, baseline)))).flat(),
    spentUsd: Object.fromEntries(
      AGENTS.flatMap((agent) => baseline.spendingOf(agent) ?? []).map(({ agent, usd }) => [agent, usd]),
    ),
    replayedRequests,
    rejected: found.filter(isRejected).map(({ candidate }) => candidate.id),
    rules,
  };
}
