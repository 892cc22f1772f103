// How a change that an experiment confirmed comes to be applied.

import { isDeepStrictEqual } from 'node:util';
import { readComparisons } from '../paired/record.ts';
import type { Experiment } from '../trials/experiment.ts';
import { isOvertaken, named, ruleOf } from '../trials/experiment.ts';
import { readTrials } from '../trials/trial.ts';
import type { ChosenCandidate } from './decide.ts';
import type { LedgerEntry } from './ledger.ts';
import { readLedger } from './ledger.ts';

/** True when `entry` applied what the experiment had confirmed by then. */
export function keeps({ decision, ts, changes }: LedgerEntry, { end, changes: tried }: Experiment): boolean {
  const isLater = end?.state === 'confirmed' && Date.parse(end.ts) <= Date.parse(ts);
  return decision === 'applied' && isLater && isDeepStrictEqual(changes, tried);
}

/** Makes a candidate from a confirmed experiment, since no rule need raise its change any more. */
export function chooseConfirmed(reference: string): ChosenCandidate | undefined {
  const ledger = readLedger().items;
  const isOpen = (experiment: Experiment): boolean =>
    experiment.end?.state === 'confirmed' &&
    !ledger.some((entry) => keeps(entry, experiment)) &&
    !isOvertaken(experiment);
  // A file of settings is not stored, and the rest of such a comparison's changes were not confirmed alone.
  const compared = readComparisons().items.filter(({ hasSettingsFile }) => !hasSettingsFile);
  const found = named<Experiment>([...readTrials().items, ...compared].filter(isOpen), reference);
  if (!found) return undefined;
  const { candidateId: id, title, skill = null, measure, changes } = found;
  return { candidate: { id, rule: ruleOf(found), title, skill, measure, changes, also: [] }, asOf: Date.now() };
}
