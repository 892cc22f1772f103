import { RISK_PER_RULE, RULES } from '../rules/index.ts';
import type { Rule, RuleContext } from '../rules/rule.ts';
import { describeError } from '../system/errors.ts';
import { WEEK_MS } from '../system/time.ts';
import { type Candidate, candidateId, rank, toCandidate } from './candidate.ts';
import { unmetNeeds } from './needs.ts';
import type { Window } from './window.ts';

export interface RuleResult {
  id: string;
  state: 'fired' | 'quiet' | 'skipped' | 'failed';
  /** Why it was skipped, or how it failed. */
  reason?: string;
}

export interface Advice {
  candidates: Candidate[];
  /** The ids of the advice that a rejection keeps out of the list. */
  rejected: string[];
  rules: RuleResult[];
}

export interface AdviceInputs extends Pick<RuleContext, 'config' | 'routines' | 'codexHasThread' | 'agentSetting'> {
  /** What the user has decided about a candidate. Without this, nothing counts as decided. */
  decided?: (id: string) => { appliedAt?: number; isRejected: boolean };
  rules?: Rule[];
}

/** A log that began three days ago is not scaled up to a week, nor down by the empty days before it. */
function weeksCovered({ from, until }: Window, evidenceFrom: number): number {
  return Math.min(until - from, Math.max(until - evidenceFrom, WEEK_MS)) / WEEK_MS;
}

async function candidatesOf(
  rule: Rule,
  window: Window,
  inputs: AdviceInputs,
  firstTurnAt: number,
): Promise<Candidate[]> {
  const find = (appliedAt: number) =>
    rule.find({ ...inputs, sql: window.sql, now: window.until, appliedAt, risk: RISK_PER_RULE });
  const candidates: Candidate[] = [];
  for (const found of await find(0)) {
    const id = candidateId(rule, found);
    const appliedAt = inputs.decided?.(id).appliedAt ?? 0;
    // Advice that was applied returns only if the turns since then raise it again.
    const findings = appliedAt ? await window.since(appliedAt, () => find(appliedAt)) : [found];
    const finding = findings.find((again) => candidateId(rule, again) === id);
    if (finding) candidates.push(toCandidate(rule, finding, weeksCovered(window, Math.max(firstTurnAt, appliedAt))));
  }
  return candidates;
}

/** Runs every rule that has its data. One that throws does not stop the rest. */
export async function advise(window: Window, inputs: AdviceInputs): Promise<Advice> {
  const unmet = await unmetNeeds(window, inputs.config.settings);
  const [first] = await window.sql<{ at: number | null }>(
    `SELECT epoch_ms(min(ts)) AS "at" FROM turns WHERE agent = 'codex' OR origin <> 'direct'`,
  );
  const found: Candidate[] = [];
  const rules: RuleResult[] = [];
  for (const rule of inputs.rules ?? RULES) {
    const lack = rule.needs.map((need) => unmet.get(need)).find(Boolean);
    if (lack) {
      rules.push({ id: rule.id, state: 'skipped', reason: lack });
      continue;
    }
    try {
      const candidates = await candidatesOf(rule, window, inputs, first?.at ?? window.from);
      found.push(...candidates);
      rules.push({ id: rule.id, state: candidates.length > 0 ? 'fired' : 'quiet' });
    } catch (error) {
      rules.push({ id: rule.id, state: 'failed', reason: describeError(error).split('\n')[0] });
    }
  }
  const isRejected = ({ id }: Candidate): boolean => inputs.decided?.(id).isRejected ?? false;
  return {
    candidates: rank(found.filter((candidate) => !isRejected(candidate))),
    rejected: found.filter(isRejected).map(({ id }) => id),
    rules,
  };
}
