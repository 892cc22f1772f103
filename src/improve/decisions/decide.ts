import type { Change } from '../../config/change.ts';
import { refreshSetup } from '../../install/sync.ts';
import { UserError, WriteError } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { shellQuote, truncate } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import type { Choice } from './choose.ts';
import { type Decision, decisionStore, type Entry, inForce, readLedger, recordDecision } from './ledger.ts';
import { checkChanges, makeChanges, undoing } from './make-changes.ts';

/** What a decision did, or would do. */
export interface Outcome {
  id: string;
  decision: Decision['decision'] | 'trial' | 'stopped';
  title: string;
  changes: Change[];
  /** What is left for the user to do. */
  steps: string[];
  caveat?: string;
  expiresAt?: string;
  dryRun: boolean;
}

interface Options {
  dryRun?: boolean;
  reason?: string;
}

type Subject = Pick<Decision, 'candidateId' | 'alsoIds' | 'rule' | 'skill' | 'measure' | 'title'>;

const APPLY_HINT = 'Run "tandem suggest" for advice on the present value.';
const UNDO_HINT = 'Keep your value, or put the applied one back and undo again.';

/** One decision at a time, each later than the last, so that their order is never in doubt. */
function deciding(decide: (ledger: Entry[], ts: string) => Promise<Outcome>): Promise<Outcome> {
  return withLock('decisions', () => {
    const ledger = readLedger().items;
    const now = Date.now();
    const isTaken = ledger.some(({ ts, undoneAt }) => [ts, undoneAt].includes(isoTime(now)));
    return decide(ledger, isoTime(isTaken ? now + 1 : now));
  });
}

function already(decision: Decision['decision'], id: string): UserError {
  const hint = `To take that back, run "tandem suggest --undo=${shellQuote(id)}".`;
  return new UserError(`${id} is already ${decision}.`, hint);
}

function decisionOn({ candidate, asOf }: Choice, ledger: Entry[]): Subject {
  const { id, also, rule, skill, measure, title } = candidate;
  const applied = inForce(ledger, id, Date.now()).findLast(({ decision }) => decision === 'applied');
  if (applied && Date.parse(applied.ts) >= asOf) throw already('applied', id);
  return { candidateId: id, alsoIds: also.map((other) => other.id), rule, skill, measure, title };
}

export function applyCandidate(choice: Choice, options: Options & { at?: number } = {}): Promise<Outcome> {
  const { dryRun = false, reason, at } = options;
  const { id, title, step, caveat, repairsSetup } = choice.candidate;
  return deciding(async (ledger, ts) => {
    const about = decisionOn(choice, ledger);
    const changes = checkChanges(choice.candidate.changes, APPLY_HINT);
    const outcome: Outcome = { id, decision: 'applied', title, changes, steps: step ? [step] : [], caveat, dryRun };
    if (dryRun) return outcome;
    // A fix that was left to the user may never be made, so there is nothing to judge.
    const measure = changes.length > 0 ? about.measure : null;
    // Recorded first, so that a process killed half-way leaves no change without its undo.
    const recordId = recordDecision({
      ts: at ? isoTime(at) : ts,
      decision: 'applied',
      ...about,
      measure,
      reason,
      changes,
    });
    await makeChanges(changes, APPLY_HINT).catch((error: unknown) => {
      // A change that could not be taken back must keep its undo.
      if (undoing(changes).length === 0 || !(error instanceof WriteError)) decisionStore.remove(recordId);
      throw error;
    });
    return { ...outcome, steps: [...(await refreshSetup(changes, repairsSetup)), ...outcome.steps] };
  });
}

export function rejectCandidate(choice: Choice, options: Options & { forMs?: number } = {}): Promise<Outcome> {
  const { dryRun = false, reason, forMs } = options;
  const { id, title } = choice.candidate;
  return deciding(async (ledger, ts) => {
    const about = decisionOn(choice, ledger);
    // A second rejection would leave the first in force after an undo, or after its own expiry.
    if (inForce(ledger, id, Date.now()).at(-1)?.decision === 'rejected') throw already('rejected', id);
    const expiresAt = forMs === undefined ? undefined : isoTime(Date.parse(ts) + forMs);
    if (!dryRun) recordDecision({ ts, decision: 'rejected', ...about, reason, expiresAt, changes: [] });
    return { id, decision: 'rejected', title, changes: [], steps: [], expiresAt, dryRun };
  });
}

function lastInForce(ledger: Entry[], reference: string): Entry {
  const ofRule = new Set(ledger.filter(({ rule }) => rule === reference).map(({ candidateId }) => candidateId));
  const latest = (id: string): Entry[] => inForce(ledger, id, Date.now()).slice(-1);
  const [entry, ...others] = latest(reference).length > 0 ? latest(reference) : [...ofRule].flatMap(latest);
  if (entry && others.length === 0) return entry;
  throw new UserError(
    `${entry ? 'Several decisions are' : 'No decision is'} in force on "${truncate(reference, 80)}".`,
    'Run "tandem suggest --history" to see the ids.',
  );
}

/** Takes back the last decision on a candidate: restores what an apply changed, or reopens a rejection. */
export function undoDecision(id: string, { dryRun = false, reason }: Options = {}): Promise<Outcome> {
  return deciding(async (ledger, ts) => {
    const { candidateId, rule, title = candidateId, ...entry } = lastInForce(ledger, id);
    const changes = checkChanges(undoing(entry.changes), UNDO_HINT);
    const outcome: Outcome = { id: candidateId, decision: 'undone', title, changes, steps: [], dryRun };
    if (dryRun) return outcome;
    // Recorded last, so that an undo that was killed half-way can be run again.
    await makeChanges(changes, UNDO_HINT);
    recordDecision({ ts, decision: 'undone', candidateId, rule, title, undoes: entry.ts, reason, changes });
    return { ...outcome, steps: await refreshSetup(entry.changes) };
  });
}
