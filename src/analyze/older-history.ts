// When a result on recent history could differ from that on all of it, so that a first import must not leave the rest.

import type { Imported } from '../import/import.ts';
import startupContext, { namesUnused } from '../rules/startup-context.ts';
import type { Advice } from './advise.ts';
import { createPricing } from './cost/pricing.ts';

type Part = NonNullable<Imported['partial']>;

/** With no recent use, a command says when the latest was. And any older bill helps to price what the list lacks. */
export function figuresNeedOlder({ agents, requests }: Part): boolean {
  const { tariffOf } = createPricing();
  return (
    requests.length === 0 ||
    (agents.includes('claude') &&
      requests.some(
        ({ agent, source, time }) => agent === 'claude' && tariffOf({ ...source, agent }).at(time, 0).source !== 'list',
      ))
  );
}

/** Only the whole log can show that something was never used. */
export function adviceNeedsOlder(advice: Advice | undefined, { agents }: Part): boolean {
  const all = advice?.candidates.flatMap((candidate) => [candidate, ...candidate.also]) ?? [];
  return all.some(
    ({ id, evidence }) => namesUnused(evidence) && agents.some((agent) => id === `${startupContext.id}:${agent}`),
  );
}
