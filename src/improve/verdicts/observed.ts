import type { Window } from '../../analyze/window.ts';
import { isAgentChange, settingChanges } from '../../config/change.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { shellQuote } from '../../system/text.ts';
import { DAY_MS } from '../../system/time.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { aimsAtCost } from '../measures/guards.ts';
import { MEASURES } from '../measures/measures.ts';
import { MIN_UNITS } from '../statistics/weigh.ts';
import { judgeBeforeAfter } from './before-after.ts';
import { confoundersOf } from './confounders.ts';
import type { Records } from './ending.ts';
import { endingOf } from './ending.ts';
import { expectedEnd } from './pace.ts';
import { reachOf, WHOLE_AGENT } from './reach.ts';
import { BEFORE_MS, sampleAround } from './sample.ts';
import { bareVerdict, type Verdict } from './verdict.ts';

export interface Evidence extends Records {
  window: Pick<Window, 'sql' | 'until'>;
}

/** Compares the threads before a change with those that it reached until its measuring ended. */
export async function observedVerdict(entry: LedgerEntry, measure: MeasureName, evidence: Evidence): Promise<Verdict> {
  const { window, config, ledger } = evidence;
  const appliedMs = Date.parse(entry.ts);
  const ending = endingOf(entry, evidence);
  const endMs = Math.min(window.until, ending?.ts ? Date.parse(ending.ts) : Infinity);
  const reach = entry.changes.some(isAgentChange)
    ? WHOLE_AGENT
    : reachOf(settingChanges(entry.changes), config.settings);
  const sample = await sampleAround(window, reach, appliedMs, endMs);
  const judgement = judgeBeforeAfter(measure, sample);
  if (!judgement) {
    const note = `The ${BEFORE_MS / DAY_MS} days before the change have fewer than ${MIN_UNITS} threads to compare with.`;
    return bareVerdict('done', note);
  }

  const others = ledger.filter((other) => other !== entry);
  const isHarmful = judgement.state === 'worse' && (ending?.isInForce ?? true);
  const lacking = aimsAtCost(measure) ? 'their tokens' : MEASURES[measure].label;
  return {
    ...judgement,
    basis: 'observational',
    expectedEnd: await expectedEnd(window, reach, judgement.needs),
    note: judgement.state === 'done' ? `Too few turns recorded ${lacking} to compare.` : undefined,
    confounders: confoundersOf(sample, reach, others, config.settings),
    command: isHarmful ? `tandem suggest --undo=${shellQuote(entry.candidateId)}` : undefined,
  };
}
