import type { Candidate } from '../../analyze/candidate.ts';
import { type Change, changeTarget, describeChange, isAgentChange, settingChanges } from '../../config/change.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { DAY_MS, utcDay } from '../../system/time.ts';
import { keeps } from '../decisions/confirmed.ts';
import { hasExpired, type LedgerEntry } from '../decisions/ledger.ts';
import { hasQualityEvidence } from '../measures/guards.ts';
import { pairedVerdict } from '../paired/judge.ts';
import { isPaired, type PairedComparison } from '../paired/record.ts';
import { agentReachedBy, HABITS_MS } from '../savings/applied.ts';
import { judgeSavings, type SavedInAll } from '../savings/verdict.ts';
import { trialVerdict } from '../trials/control.ts';
import type { Trial } from '../trials/trial.ts';
import { beforeAndAfter, FIRST_VERDICT, type VerdictInputs } from './before-after.ts';
import { endingOf } from './ending.ts';
import { expectedEnd, PACE_DAYS } from './pace.ts';
import { reachOf } from './reach.ts';
import { BEFORE_MS } from './sample.ts';
import { bareVerdict, endedVerdict, type JudgedChange, type Verdict } from './verdict.ts';

/** Only a change of settings is measured. A fix to single threads or routines leaves nothing to compare. */
function measureOf({ measure, changes }: LedgerEntry): MeasureName | null {
  return measure && (settingChanges(changes).length > 0 || changes.some(isAgentChange)) ? measure : null;
}

/** The earliest time from which the verdicts need rows of the log. */
export function verdictsNeedFrom(ledger: LedgerEntry[], trials: Trial[], until = Date.now()): number | undefined {
  const times = [
    ...ledger.filter(measureOf).map((entry) => Date.parse(entry.ts) - (agentReachedBy(entry) ? HABITS_MS : BEFORE_MS)),
    ...(trials.some(({ end }) => !end) ? [until - PACE_DAYS * DAY_MS] : []),
  ];
  return times.length > 0 ? Math.min(...times) : undefined;
}

async function measuredVerdict(entry: LedgerEntry, inputs: VerdictInputs): Promise<Verdict> {
  const measure = measureOf(entry);
  if (!measure) return bareVerdict('done');
  if (Date.parse(entry.ts) > inputs.window.until)
    return { ...bareVerdict('measuring'), basis: 'observational', needs: FIRST_VERDICT };
  return beforeAndAfter(entry, measure, inputs);
}

/** What is left of a verdict once the change has been undone or replaced. */
function afterEnding(entry: LedgerEntry, verdict: Verdict, inputs: VerdictInputs): Verdict {
  const { until } = inputs.window;
  const ending = endingOf(entry, inputs);
  const endedLater = ending?.ts && Date.parse(entry.ts) <= until && Date.parse(ending.ts) > until;
  if (!ending || endedLater || (ending.canBeUndone && verdict.basis !== 'observational')) return verdict;
  // No later session will settle what is still unknown.
  const inForce = verdict.inForce?.state === 'unknown' ? undefined : verdict.inForce;
  const command = ending.canBeUndone ? verdict.command : undefined;
  const over = { ...verdict, inForce, needs: 0, expectedEnd: undefined, command };
  if (ending.how === 'undone') return { ...over, state: 'undone', stateAtUndo: verdict.state };
  const what = ending.how === 'joined' ? `${ending.key} was changed` : 'The setting was changed again';
  const note = `${what}${ending.ts ? ` on ${utcDay(ending.ts)}` : ''}, so the measuring is over.`;
  return { ...over, state: verdict.state === 'measuring' ? 'done' : verdict.state, note };
}

async function experimentVerdict(
  experiment: Trial | PairedComparison,
  { window, config }: VerdictInputs,
): Promise<Verdict> {
  if (isPaired(experiment)) return pairedVerdict(experiment);
  const verdict = trialVerdict(experiment, window.until);
  const reach = reachOf(experiment.changes, config.settings);
  return { ...verdict, expectedEnd: await expectedEnd(window, reach, verdict.needs) };
}

/** Every apply and experiment with its verdict, newest first. A confirmed one that was then applied is listed once. */
export async function judgeChanges(
  experiments: (Trial | PairedComparison)[],
  inputs: VerdictInputs,
): Promise<{ changes: JudgedChange[]; saved: SavedInAll | null }> {
  const { verdicts, saved } = await judgeSavings(inputs);
  const judged: Omit<JudgedChange, 'hasQualityEvidence'>[] = [];
  for (const entry of inputs.ledger.filter(({ decision }) => decision === 'applied')) {
    const { candidateId: id, title = id, ts: appliedAt, undoneAt, reason, skill = null, changes } = entry;
    const about = { id, title, appliedAt, undoneAt, reason, skill, measure: measureOf(entry), changes };
    const confirmed = experiments.findLast((experiment) => keeps(entry, experiment));
    const followed = verdicts.get(entry);
    const { saved, promised, inForce, state = 'done' } = followed ?? {};
    const verdict =
      confirmed?.end && !['worse', 'not-in-force'].includes(state)
        ? { ...endedVerdict(confirmed, confirmed.end), saved, promised, inForce }
        : (followed ?? (await measuredVerdict(entry, inputs)));
    judged.push({ ...about, decision: 'applied', ...afterEnding(entry, verdict, inputs) });
  }
  for (const experiment of experiments.filter((one) => !inputs.ledger.some((entry) => keeps(entry, one)))) {
    const { candidateId: id, title, startedAt: appliedAt, reason, skill, measure, changes } = experiment;
    const about = { id, title, appliedAt, reason, skill: skill ?? null, measure, changes };
    const decision = isPaired(experiment) ? 'compared' : 'trial';
    judged.push({ ...about, decision, ...(await experimentVerdict(experiment, inputs)) });
  }
  const changes = judged
    .map((change) => ({ ...change, hasQualityEvidence: hasQualityEvidence(change.comparisons) }))
    .sort((a, b) => Date.parse(b.appliedAt) - Date.parse(a.appliedAt));
  return { changes, saved };
}

/** A tighter value waits for the verdict on the one before it. It would be ignored too, or do more of the same harm. */
export function isHeldBack({ changes }: Candidate, judged: JudgedChange[], isAskedFor = false): boolean {
  const targets = changes.filter(isAgentChange).map(changeTarget);
  const isTightened = (change: Change): boolean => Number(change.to) > 0 && targets.includes(changeTarget(change));
  const state = judged.find(
    ({ measure, state, changes }) => measure === 'sessionCost' && state !== 'undone' && changes.some(isTightened),
  )?.state;
  return state === 'not-in-force' || (!isAskedFor && (state === 'measuring' || state === 'worse'));
}

function trackRecord({ decision, state, stateAtUndo = state, appliedAt }: JudgedChange): string | undefined {
  if (decision === 'trial' && state === 'measuring') return 'This change is on trial, and applying it ends the trial.';
  if (!['worse', 'no-effect', 'inconclusive', 'confirmed'].includes(stateAtUndo)) return undefined;
  const how = { trial: 'put on trial', compared: 'compared', applied: 'applied' }[decision];
  return `This change was ${how} on ${utcDay(appliedAt)}, and the verdict was ${stateAtUndo}.`;
}

/** Adds the earlier verdict to a candidate whose change has been tried before. */
export function withTrackRecord(candidate: Candidate, judged: JudgedChange[]): Candidate {
  const edits = ({ changes }: Pick<Candidate, 'changes'>): string => changes.map(describeChange).join();
  const [record] = judged.flatMap((change) => (edits(change) === edits(candidate) && trackRecord(change)) || []);
  return record ? { ...candidate, caveat: [record, candidate.caveat].filter(Boolean).join(' ') } : candidate;
}

interface Rejection {
  id: string;
  state: 'rejected' | 'expired' | 'undone';
  title: string;
  expiresAt?: string;
  undoneAt?: string;
  changes: Change[];
}

export type HistoryEntry = { ts: string; reason?: string | null } & (
  | JudgedChange
  | ({ decision: 'rejected' } & Rejection)
);

/** Every apply, trial and rejection with what became of it, newest first. */
export function historyOf(ledger: LedgerEntry[], changes: JudgedChange[], now: number): HistoryEntry[] {
  const rejections = ledger
    .filter(({ decision }) => decision === 'rejected')
    .map((entry): HistoryEntry => {
      const { ts, candidateId: id, title = id, reason, expiresAt, undoneAt } = entry;
      const state = undoneAt ? 'undone' : hasExpired(entry, now) ? 'expired' : 'rejected';
      return { ts, decision: 'rejected', id, state, title, reason, expiresAt, undoneAt, changes: [] };
    });
  const entries = [...changes.map((change) => ({ ts: change.appliedAt, ...change })), ...rejections];
  return entries.sort((a, b) => Date.parse(b.ts) - Date.parse(a.ts));
}
