import { isDeepStrictEqual } from 'node:util';
import type { Window } from '../../analyze/window.ts';
import { settingChanges } from '../../config/change.ts';
import { valueAt } from '../../config/keys.ts';
import type { Config } from '../../config/store.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { shellQuote } from '../../system/text.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { MEASURES } from '../statistics/measures.ts';
import { FIRST_LOOK, judgeBeforeAfter } from './before-after.ts';
import { confoundersOf } from './confounders.ts';
import { reachOf } from './reach.ts';
import { sampleAround } from './sample.ts';
import { bareVerdict, type Verdict } from './verdict.ts';

export interface Evidence {
  window: Pick<Window, 'sql' | 'until'>;
  config: Config;
  ledger: LedgerEntry[];
}

/** How a change stopped being in force. When the user changed the value by hand, the time is unknown. */
export interface Ending {
  how: 'undone' | 'replaced';
  ts?: string;
}

export function endingOf(entry: LedgerEntry, { config, ledger }: Evidence): Ending | undefined {
  if (entry.undoneAt) return { how: 'undone', ts: entry.undoneAt };
  const settings = settingChanges(entry.changes);
  const isAt = (side: 'from' | 'to'): boolean =>
    settings.every((change) => isDeepStrictEqual(valueAt(config.stored, change.key) ?? null, change[side]));
  const successor = ledger
    .slice(ledger.indexOf(entry) + 1)
    .find(
      (later) =>
        !later.undoneAt && settingChanges(later.changes).some(({ key }) => settings.some((own) => own.key === key)),
    );
  if (successor) return { how: 'replaced', ts: successor.ts };
  return isAt('to') ? undefined : { how: isAt('from') ? 'undone' : 'replaced' };
}

/** Compares the threads before a change with those that it reached while it was in force. */
export async function observedVerdict(entry: LedgerEntry, measure: MeasureName, evidence: Evidence): Promise<Verdict> {
  const { window, config, ledger } = evidence;
  const appliedMs = Date.parse(entry.ts);
  if (appliedMs > window.until) return { ...bareVerdict('measuring'), basis: 'observational', needs: FIRST_LOOK };

  const ending = endingOf(entry, evidence);
  const endMs = Math.min(window.until, ending?.ts ? Date.parse(ending.ts) : Infinity);
  const reach = reachOf(settingChanges(entry.changes), config.settings);
  const judged = judgeBeforeAfter(measure, await sampleAround(window, reach, appliedMs, endMs));
  if (!judged) return bareVerdict('done', 'The log has too few threads from before the change to compare with.');

  const { used, ...judgement } = judged;
  const others = ledger.filter((other) => other !== entry);
  const isHarmful = judgement.state === 'worse' && !ending;
  return {
    ...judgement,
    basis: 'observational',
    note: judgement.state === 'done' ? `Too few turns recorded ${MEASURES[measure].label} to compare.` : undefined,
    confounders: confoundersOf(used, reach, others, config.settings),
    command: isHarmful ? `tandem suggest --undo=${shellQuote(entry.candidateId)}` : undefined,
  };
}
