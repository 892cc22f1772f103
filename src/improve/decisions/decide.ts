import type { Candidate } from '../../analyze/candidate.ts';
import { roundedShare } from '../../analyze/saving.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import { type Change, changesSetup, isAgentChange } from '../../config/change.ts';
import { clearLeftLock } from '../../system/documents/user-file.ts';
import { UserError, WriteError } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { shellQuote, truncate } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import { isOfThisHome } from '../agent-settings/homes.ts';
import { planAgentChanges } from '../agent-settings/plan.ts';
import { documentFor } from '../agent-settings/read.ts';
import {
  type Decision,
  decisionStore,
  type LedgerEntry,
  readLedger,
  recordDecision,
  standingDecisions,
  standingOf,
} from './ledger.ts';
import { checkChanges, makeChanges, undoing, unmade } from './make-changes.ts';

/** A candidate, and when the evidence for it was read. */
export interface ChosenCandidate {
  candidate: Omit<Candidate, 'number' | 'severity' | 'evidence' | 'sample' | 'weekly' | 'saving' | 'command'> &
    Partial<Pick<Candidate, 'saving'>>;
  asOf: number;
  /** It was worked out for this decision, and not taken from a list. */
  isFresh?: boolean;
  compared?: Decision['compared'];
  /** The days that the evidence is from. */
  window?: WindowOptions;
}

/** What a decision did, or would do. */
export interface DecisionResult {
  id: string;
  decision: Decision['decision'] | 'trial' | 'stopped' | 'dropped';
  title: string;
  changes: Change[];
  /** What is left for the user to do. */
  steps: string[];
  caveat?: string;
  expiresAt?: string;
  /** When a trial will have all its threads, at the user's recent pace. */
  expectedEnd?: string;
  /** It writes the installed files again, although no setting changes. */
  isRepair?: boolean;
  dryRun: boolean;
  /** Set when the caller must now update the installed hooks and skills, or write them again. */
  setup?: 'update' | 'repair';
}

export interface DecisionOptions {
  dryRun?: boolean;
  reason?: string;
}

type Subject = Pick<Decision, 'candidateId' | 'alsoIds' | 'rule' | 'skill' | 'measure' | 'title'>;

export const APPLY_HINT = 'Run "tandem suggest" for advice on the present value.';
const UNDO_HINT = 'Keep your value, or put the applied one back and undo again.';

/** Makes one decision under a lock, and gives it a time that no other has, since decisions are ordered by time. */
function deciding<Result>(decide: (ledger: LedgerEntry[], ts: string) => Promise<Result>): Promise<Result> {
  return withLock('decisions', () => {
    const ledger = readLedger().items;
    const now = Date.now();
    const isTaken = ledger.some(({ ts, undoneAt }) => [ts, undoneAt].includes(isoTime(now)));
    return decide(ledger, isoTime(isTaken ? now + 1 : now));
  });
}

const setupFor = (changes: Change[]): DecisionResult['setup'] => (changes.some(changesSetup) ? 'update' : undefined);

function already(decision: Decision['decision'], id: string): UserError {
  const hint = `To take that back, run "tandem suggest --undo=${shellQuote(id)}".`;
  return new UserError(`${id} is already ${decision}.`, hint);
}

function decisionOn({ candidate, asOf }: ChosenCandidate, ledger: LedgerEntry[]): Subject {
  const { id, also, rule, skill, measure, title } = candidate;
  const { appliedAt } = standingOf(ledger.filter(isOfThisHome), id, Date.now());
  if (appliedAt !== undefined && appliedAt >= asOf) throw already('applied', id);
  return { candidateId: id, alsoIds: also.map((other) => other.id), rule, skill, measure, title };
}

/** An apply that was killed half-way has its record, and only its remaining changes are left to make. */
function unfinishedApply({ candidate, asOf }: ChosenCandidate, ledger: LedgerEntry[]): Change[] | undefined {
  const earlier = standingDecisions(ledger.filter(isOfThisHome), candidate.id, Date.now()).at(-1);
  const left = earlier?.decision === 'applied' && Date.parse(earlier.ts) >= asOf ? unmade(earlier.changes) : [];
  return left.length > 0 ? left : undefined;
}

export const isUnfinished = (chosen: ChosenCandidate): boolean =>
  unfinishedApply(chosen, readLedger().items) !== undefined;

/** What the verdict will need. A fix that is left to the user may never be made, so there is nothing to judge. */
function expectations(
  { candidate: { saving, mechanics, measure }, compared }: ChosenCandidate,
  changes: Change[],
): Partial<Decision> {
  if (changes.length === 0) return { measure: null };
  if (compared) return { measure, compared, promised: { share: roundedShare(-compared.change), costUsd: null } };
  return { measure, mechanics, promised: saving?.share ? { share: saving.share, costUsd: saving.costUsd } : undefined };
}

/** Applies all of the advice or none of it. Each piece gets a decision of its own, so that it can be undone alone. */
export function applyCandidates(
  all: ChosenCandidate[],
  options: DecisionOptions & { at?: number } = {},
): Promise<DecisionResult[]> {
  const { dryRun = false, reason, at } = options;
  return deciding(async (ledger, ts) => {
    const pieces = all.map((chosen) => {
      const left = unfinishedApply(chosen, ledger);
      const about = decisionOn(chosen, left ? [] : ledger);
      const wanted = checkChanges(left ?? chosen.candidate.changes, APPLY_HINT);
      return { ...chosen, about, isRecorded: left !== undefined, wanted };
    });
    const applied = ledger.flatMap((entry) => (entry.undoneAt ? [] : entry.changes));
    const allWanted = pieces.flatMap(({ wanted }) => wanted);
    const planned = await planAgentChanges(allWanted, applied, all[0]?.window, dryRun);
    const unassigned = [...planned];
    const plans = pieces.map((piece) => ({ ...piece, changes: unassigned.splice(0, piece.wanted.length) }));
    const results = plans.map(({ candidate, changes }): DecisionResult => {
      const { id, title, step, caveat, repairsSetup: isRepair } = candidate;
      const setup = dryRun ? undefined : isRepair ? 'repair' : setupFor(changes);
      return { id, decision: 'applied', title, changes, steps: step ? [step] : [], caveat, isRepair, dryRun, setup };
    });
    if (dryRun) return results;

    const recordIds: string[] = [];
    try {
      // Recorded first, so that a process killed half-way leaves no change without its undo.
      for (const [place, plan] of plans.entries()) {
        const { about, changes, isRecorded } = plan;
        const time = isoTime((at ?? Date.parse(ts)) + place);
        const decision = { ts: time, decision: 'applied', ...about, reason, changes } as const;
        if (!isRecorded) recordIds.push(recordDecision({ ...decision, ...expectations(plan, changes) }));
      }
      await makeChanges(planned, APPLY_HINT);
    } catch (error) {
      // A change that could not be taken back must keep its undo.
      if (!(error instanceof WriteError) || undoing(planned).length === 0)
        for (const id of recordIds) decisionStore.remove(id);
      throw error;
    }
    return results;
  });
}

export function rejectCandidate(
  chosen: ChosenCandidate,
  options: DecisionOptions & { forMs?: number } = {},
): Promise<DecisionResult> {
  const { dryRun = false, reason, forMs } = options;
  const { id, title } = chosen.candidate;
  return deciding(async (ledger, ts) => {
    const about = decisionOn(chosen, ledger);
    // A second rejection would leave the first in force after an undo, or after its own expiry.
    if (standingOf(ledger, id, Date.now()).isRejected) throw already('rejected', id);
    const expiresAt = forMs === undefined ? undefined : isoTime(Date.parse(ts) + forMs);
    if (!dryRun) recordDecision({ ts, decision: 'rejected', ...about, reason, expiresAt, changes: [] });
    return { id, decision: 'rejected', title, changes: [], steps: [], expiresAt, dryRun };
  });
}

function lastStanding(ledger: LedgerEntry[], reference: string): LedgerEntry {
  const ofRule = new Set(ledger.filter(({ rule }) => rule === reference).map(({ candidateId }) => candidateId));
  const latest = (id: string): LedgerEntry[] => {
    const standing = standingDecisions(ledger, id, Date.now());
    const here = standing.filter(isOfThisHome);
    return (here.length > 0 ? here : standing).slice(-1);
  };
  const [entry, ...others] = latest(reference).length > 0 ? latest(reference) : [...ofRule].flatMap(latest);
  if (entry && others.length === 0) return entry;
  throw new UserError(
    `${entry ? 'Several decisions are' : 'No decision is'} in force on "${truncate(reference, 80)}".`,
    'Run "tandem suggest --history" to see the ids.',
  );
}

/** Takes back the last decision on a candidate: restores what an apply changed, or reopens a rejection. */
export function undoDecision(id: string, { dryRun = false, reason }: DecisionOptions = {}): Promise<DecisionResult> {
  return deciding(async (ledger, ts) => {
    const { candidateId, rule, title = candidateId, ...entry } = lastStanding(ledger, id);
    const changes = checkChanges(undoing(entry.changes), UNDO_HINT);
    const result: DecisionResult = { id: candidateId, decision: 'undone', title, changes, steps: [], dryRun };
    if (dryRun) return result;
    // Recorded last, so that an undo that was killed half-way can be run again.
    await makeChanges(changes, UNDO_HINT);
    for (const change of entry.changes.filter(isAgentChange)) await clearLeftLock(documentFor(change).file);
    recordDecision({ ts, decision: 'undone', candidateId, rule, title, undoes: entry.ts, reason, changes });
    return { ...result, setup: setupFor(entry.changes) };
  });
}
