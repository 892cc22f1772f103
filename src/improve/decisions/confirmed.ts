// How a change that an experiment confirmed comes to be applied.

import { type Change, isAgentChange } from '../../config/change.ts';
import { writableKey } from '../agent-settings/allowed.ts';
import { agentSetting } from '../agent-settings/read.ts';
import { isPaired, readComparisons } from '../paired/record.ts';
import { type Experiment, isOvertaken, named, ruleOf, tries } from '../trials/experiment.ts';
import { readTrials } from '../trials/trial.ts';
import type { ChosenCandidate } from './decide.ts';
import { type LedgerEntry, readLedger } from './ledger.ts';

/** True when `entry` applied what the experiment had confirmed by then. */
export function keeps({ decision, ts, changes }: LedgerEntry, experiment: Experiment): boolean {
  const { end } = experiment;
  const isLater = end?.state === 'confirmed' && Date.parse(end.ts) <= Date.parse(ts);
  return decision === 'applied' && isLater && tries(experiment, changes);
}

/** What the verdict needs to follow a model or an effort. */
function measured({ changes, end }: Experiment): LedgerEntry['compared'] {
  const tried = (name: string): string | undefined =>
    changes.filter(isAgentChange).find((change) => writableKey(change)?.comparedAs === name)?.to as string | undefined;
  const values = {
    model: tried('model')?.replace(/\[.*/, ''),
    effort: tried('effort'),
    subagentModel: tried('subagent-model'),
  };
  const cost = end?.comparisons.find(({ measure }) => measure === 'costUsd');
  return cost && Object.values(values).some(Boolean)
    ? { change: cost.change, interval: cost.interval, ...values }
    : undefined;
}

/** A comparison speaks for the project whose commits it ran, so a model or an effort is set there. */
function inProject(change: Change, project: string): Change {
  if (change.kind !== 'agent' || change.project || !writableKey(change)?.comparedAs) return change;
  return { ...change, project, from: agentSetting(change.agent, change.path, project) };
}

/** Makes a candidate from a confirmed experiment, since no rule need raise its change any more. */
export function chooseConfirmed(reference: string, isForAllProjects = false): ChosenCandidate | undefined {
  const ledger = readLedger().items;
  const isOpen = (experiment: Experiment): boolean =>
    experiment.end?.state === 'confirmed' &&
    // A comparison was paid for, so after an undo it can be applied again, as for other projects.
    !ledger.some((entry) => keeps(entry, experiment) && !(entry.undoneAt && isPaired(experiment))) &&
    !isOvertaken(experiment);
  // A file of settings is not stored, and the rest of such a comparison's changes were not confirmed alone.
  const compared = readComparisons().items.filter(({ hasSettingsFile }) => !hasSettingsFile);
  const found = named<Experiment>([...readTrials().items, ...compared].filter(isOpen), reference);
  if (!found) return undefined;
  const { candidateId: id, title, skill = null } = found;
  const changes =
    isPaired(found) && !isForAllProjects
      ? found.changes.map((change) => inProject(change, found.repository))
      : found.changes;
  const measure = changes.some(isAgentChange) ? 'sessionCost' : found.measure;
  return {
    candidate: { id, rule: ruleOf(found), title, skill, measure, changes, also: [] },
    asOf: Date.now(),
    compared: measured(found),
  };
}
