// Compares the threads before a change with those after it. Work drifts, so for an agent's own settings this only
// watches for harm, and the saving is replayed.

import type { Window } from '../../analyze/window.ts';
import { holdsPolls, isAgentChange, settingChanges } from '../../config/change.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { shellQuote } from '../../system/text.ts';
import { DAY_MS } from '../../system/time.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { aimsAtCost, weighThreads } from '../measures/guards.ts';
import { MEASURES } from '../measures/measures.ts';
import { type MeasuredThread, measuredThreads } from '../measures/threads.ts';
import type { Comparison } from '../statistics/comparison.ts';
import { progressOf } from '../statistics/interval.ts';
import { MIN_UNITS, type Weighing } from '../statistics/weigh.ts';
import { confoundersOf } from './confounders.ts';
import { endingOf, type Records } from './ending.ts';
import { expectedEnd } from './pace.ts';
import { reachOf, wholeAgent } from './reach.ts';
import { BEFORE_MS, type Sample, type SampledTurn, sampleAround, THREADS_AFTER } from './sample.ts';
import { bareVerdict, type Verdict, type VerdictState } from './verdict.ts';

/** The first few threads after a change tend to be one piece of work, so nothing is called before this many. */
export const FIRST_VERDICT = 10;
/** With fewer threads than this, a real effect is often missed, so the verdict cannot yet be `no-effect`. */
const NO_EFFECT_FROM = 50;
/** Assumed, where a decision recorded no promise: what a change was to take from a turn's cost. */
const USUAL_PROMISE = 0.2;

export interface VerdictInputs extends Records {
  window: Window;
}

/** `done` means that all the threads are in, and that too few had the measure. */
export type Judgement = Pick<Verdict, 'state' | 'comparisons' | 'against' | 'needs'>;

const threadsOf = (turns: SampledTurn[]): MeasuredThread[] => measuredThreads(turns, (turn) => turn);

/** A fix for a kind of failure promises to end it. */
function rulesOutHalf({ measure, before, interval: [best] }: Comparison, promise: number): boolean {
  return best > -(aimsAtCost(measure) ? promise : before) / 2 || before === 0;
}

function stateOf({ kind, comparisons: [aim] }: Weighing, threads: number, promise: number): VerdictState {
  if (kind === 'harm' || kind === 'benefit') return kind === 'harm' ? 'worse' : 'improved';
  if (kind === 'nothing' && aim && threads >= NO_EFFECT_FROM && rulesOutHalf(aim, promise)) return 'no-effect';
  if (threads < THREADS_AFTER) return 'measuring';
  return kind === 'unknown' ? 'done' : 'inconclusive';
}

/** What the intervals say now. Undefined when there is too little before the change to compare with. */
export function judgeBeforeAfter(measure: MeasureName, sample: Sample, promise = USUAL_PROMISE): Judgement | undefined {
  const sides = { before: threadsOf(sample.before), after: threadsOf(sample.after) };
  const [before, after] = [sides.before.length, sides.after.length];
  if (before < MIN_UNITS) return undefined;
  if (after < FIRST_VERDICT) return { state: 'measuring', comparisons: [], against: [], needs: FIRST_VERDICT - after };
  const progress = progressOf({ before, after }, { before, after: THREADS_AFTER });
  const weighing = weighThreads(measure, sides, { progress, isObservational: true });
  const { against, comparisons } = weighing;
  const state = stateOf(weighing, after, promise);
  const goal = state === 'measuring' && after < NO_EFFECT_FROM ? NO_EFFECT_FROM : THREADS_AFTER;
  return { state, against, comparisons, needs: state === 'worse' ? 0 : Math.max(0, goal - after) };
}

/** Judges a change by the threads that it reached until its measuring ended. */
export async function beforeAndAfter(
  entry: LedgerEntry,
  measure: MeasureName,
  inputs: VerdictInputs,
): Promise<Verdict> {
  const { window, config, ledger } = inputs;
  const ending = endingOf(entry, inputs);
  const endMs = Math.min(window.until, ending?.ts ? Date.parse(ending.ts) : Infinity);
  const agent = entry.changes.find(isAgentChange)?.agent ?? (entry.changes.some(holdsPolls) ? 'codex' : undefined);
  const reach = agent
    ? wholeAgent(measure === 'sessionCost' ? agent : undefined)
    : reachOf(settingChanges(entry.changes), config.settings);
  const sample = await sampleAround(window, reach, Date.parse(entry.ts), endMs);
  const judgement = judgeBeforeAfter(measure, sample, entry.promised?.share || undefined);
  if (!judgement) {
    const note = `The ${BEFORE_MS / DAY_MS} days before the change have fewer than ${MIN_UNITS} threads to compare with.`;
    return bareVerdict('done', note);
  }

  const others = ledger.filter((other) => other !== entry);
  const lacking = aimsAtCost(measure) ? 'their tokens' : MEASURES[measure].label;
  return {
    ...judgement,
    basis: 'observational',
    promised: entry.promised,
    expectedEnd: reach.agent ? undefined : await expectedEnd(window, reach, judgement.needs),
    note: judgement.state === 'done' ? `Too few turns recorded ${lacking} to compare.` : undefined,
    confounders: confoundersOf(sample, reach, others, config.settings),
    command: judgement.state === 'worse' ? `tandem suggest --undo=${shellQuote(entry.candidateId)}` : undefined,
  };
}
