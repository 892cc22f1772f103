import type { Candidate } from '../../analyze/candidate.ts';
import { describeChange, settingChanges } from '../../config/change.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { utcDay } from '../../system/time.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { endedVerdict, keeps, trialVerdict } from '../trials/control.ts';
import type { Trial } from '../trials/trial.ts';
import { type Evidence, endingOf, observedVerdict } from './observed.ts';
import { BEFORE_MS } from './sample.ts';
import { bareVerdict, type JudgedChange, type Verdict } from './verdict.ts';

/** Only a change of settings is measured. A fix to single threads or routines leaves nothing to compare. */
function measureOf({ measure, changes }: LedgerEntry): MeasureName | null {
  return measure && settingChanges(changes).length > 0 ? measure : null;
}

/** The earliest time from which the verdicts need rows of the log. */
export function evidenceFrom(ledger: LedgerEntry[]): number | undefined {
  const oldest = ledger.find(measureOf);
  return oldest && Date.parse(oldest.ts) - BEFORE_MS;
}

async function appliedVerdict(entry: LedgerEntry, trials: Trial[], evidence: Evidence): Promise<Verdict> {
  const measure = measureOf(entry);
  const confirmation = trials.findLast((trial) => keeps(entry, trial))?.end;
  const verdict = confirmation
    ? endedVerdict(confirmation)
    : measure
      ? await observedVerdict(entry, measure, evidence)
      : bareVerdict('done');

  const { until } = evidence.window;
  const ending = endingOf(entry, evidence);
  const wasStillInForce = ending?.ts && Date.parse(entry.ts) <= until && Date.parse(ending.ts) > until;
  if (!ending || wasStillInForce) return verdict;
  if (ending.how === 'undone') return { ...verdict, state: 'undone', stateAtUndo: verdict.state, needs: 0 };
  const state = verdict.state === 'measuring' ? 'done' : verdict.state;
  return { ...verdict, state, needs: 0, note: 'The setting has been changed again since, so the measuring is over.' };
}

/** Every apply and trial with its verdict, newest first. A confirmed trial that was then applied is listed once. */
export async function judgeChanges(trials: Trial[], evidence: Evidence): Promise<JudgedChange[]> {
  const judged: JudgedChange[] = [];
  for (const entry of evidence.ledger.filter(({ decision }) => decision === 'applied')) {
    const { candidateId: id, title = id, ts: appliedAt, undoneAt, reason, skill = null, changes } = entry;
    const about = { id, title, appliedAt, undoneAt, reason, skill, measure: measureOf(entry), changes };
    judged.push({ ...about, decision: 'applied', ...(await appliedVerdict(entry, trials, evidence)) });
  }
  for (const trial of trials.filter((trial) => !evidence.ledger.some((entry) => keeps(entry, trial)))) {
    const { candidateId: id, title, startedAt: appliedAt, reason, skill = null, measure, changes } = trial;
    const about = { id, title, appliedAt, reason, skill, measure, changes };
    judged.push({ ...about, decision: 'trial', ...trialVerdict(trial, evidence.window.until) });
  }
  return judged.sort((a, b) => Date.parse(b.appliedAt) - Date.parse(a.appliedAt));
}

function trackRecord({ decision, state, stateAtUndo = state, appliedAt }: JudgedChange): string | undefined {
  if (decision === 'trial' && state === 'measuring') return 'This change is on trial, and applying it ends the trial.';
  if (!['worse', 'no-effect', 'confirmed'].includes(stateAtUndo)) return undefined;
  const how = decision === 'trial' ? 'put on trial' : 'applied';
  return `This change was ${how} on ${utcDay(appliedAt)}, and the verdict was ${stateAtUndo}.`;
}

/** Adds the earlier verdict to a candidate whose change has been tried before. */
export function withTrackRecord(candidate: Candidate, judged: JudgedChange[]): Candidate {
  const edits = ({ changes }: Pick<Candidate, 'changes'>): string => changes.map(describeChange).join();
  const [record] = judged.flatMap((change) => (edits(change) === edits(candidate) && trackRecord(change)) || []);
  return record ? { ...candidate, caveat: [record, candidate.caveat].filter(Boolean).join(' ') } : candidate;
}
