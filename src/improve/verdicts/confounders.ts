import { isAgentChange, settingChanges } from '../../config/change.ts';
import type { Settings } from '../../config/settings.ts';
import { utcDay } from '../../system/time.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { overlap, type Reach, reachOf } from './reach.ts';
import type { Sample, SampledTurn } from './sample.ts';

/** If a model's share of the threads moved by this much, the model counts as changed. */
const MODEL_SHIFT = 0.25;
const LENGTH_FACTOR = 2;

/** Each model's share of the threads. A thread counts by its first turn, since a fallback may use another model. */
function modelShares(turns: SampledTurn[]): Map<string, number> {
  const firstModels = new Map(turns.toReversed().map(({ threadId, model }) => [threadId, model]));
  const models = [...firstModels.values()].filter((model) => model !== null);
  const shares = new Map<string, number>();
  for (const model of models) shares.set(model, (shares.get(model) ?? 0) + 1 / models.length);
  return shares;
}

function modelChange({ before, after }: Sample): string[] {
  const [then, now] = [modelShares(before), modelShares(after)];
  const ahead = (shares: Map<string, number>, other: Map<string, number>): string | undefined =>
    [...shares].find(([model, share]) => other.size > 0 && share - (other.get(model) ?? 0) >= MODEL_SHIFT)?.[0];
  const [from, to] = [ahead(then, now), ahead(now, then)];
  return from || to ? [`the model changed${from ? ` from ${from}` : ''}${to ? ` to ${to}` : ''}`] : [];
}

/** A thread's first turn has little in the cache and its later ones carry more context, so length moves a turn's cost. */
function lengthChange({ before, after }: Sample): string[] {
  const usualLength = (turns: SampledTurn[]): number =>
    turns.length / new Set(turns.map(({ threadId }) => threadId)).size;
  const [then, now] = [usualLength(before), usualLength(after)];
  const hasMoved = Math.max(then / now, now / then) >= LENGTH_FACTOR;
  return hasMoved ? [`threads went from ${then.toFixed(1)} to ${now.toFixed(1)} turns on average`] : [];
}

function otherChanges(others: LedgerEntry[], reach: Reach, { before, after }: Sample, settings: Settings): string[] {
  const [from, to] = [before[0]?.startMs ?? Infinity, after.at(-1)?.endMs ?? -Infinity];
  const agents = new Set([...before, ...after].map(({ agent }) => agent));
  return others.flatMap(({ candidateId, ts, undoneAt, changes }) => {
    const changed = settingChanges(changes);
    const reachesTurns = changed.length > 0 && overlap(reach, reachOf(changed, settings));
    if (!reachesTurns && !changes.filter(isAgentChange).some(({ agent }) => agents.has(agent))) return [];
    return Object.entries({ applied: ts, undone: undoneAt }).flatMap(([verb, time]) =>
      time && Date.parse(time) > from && Date.parse(time) < to ? `${candidateId} was ${verb} on ${utcDay(time)}` : [],
    );
  });
}

/** What else differs between the two sides of `sample`. `others` is the ledger without the change itself. */
export function confoundersOf(sample: Sample, reach: Reach, others: LedgerEntry[], settings: Settings): string[] {
  return [
    ...(reach.kept?.model === undefined ? modelChange(sample) : []),
    ...lengthChange(sample),
    ...otherChanges(others, reach, sample, settings),
    ...(sample.before.every(({ isOwn }) => isOwn) ? [] : ['Tandem did not run all of the threads before the change']),
  ];
}
