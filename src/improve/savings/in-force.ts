// Whether a new session shows that a change of an agent's settings has taken effect.

import { BYTES_PER_TOKEN, CACHE_MS } from '../../rules/replay/assumptions.ts';
import { isCleared, isNearLimit } from '../../rules/replay/compactions.ts';
import type { Mechanics } from '../../rules/replay/fixes.ts';
import { obeysCaps } from '../../rules/replay/outputs.ts';
import { POLL, restoredPolls } from '../../rules/replay/polls.ts';
import { hasFlag, IS, type RecordedContext, type Recording } from '../../rules/replay/recording.ts';
import { grouped, roughly } from '../../system/text.ts';
import type { Applied } from './applied.ts';

/** An agent counts a context a little differently than the service does. */
const CONTEXT_SLACK = 1.1;
/** Polls vary by themselves, so a session counts only if the old pace would have taken this share more of them. */
const CLEARLY_SLOWER = 1 / 3;

/** How often one context kept to a setting, and how often it did not. */
export interface Tally {
  kept: number;
  broken: number;
}

interface Test {
  /** Completes "3 of 4 sessions …". */
  did: (mechanics: Mechanics) => string;
  tally: (recording: Recording, context: RecordedContext, applied: Applied) => Tally;
}

/** Each request of the conversation but the first, with the one before it. */
export function* steps({ columns }: Recording, { requests }: RecordedContext): Generator<[last: number, at: number]> {
  let last: number | undefined;
  for (const at of requests) {
    if (hasFlag(columns, at, IS.summary)) continue;
    if (last !== undefined) yield [last, at];
    last = at;
  }
}

/** Whether the context was compacted between two requests because of the applied limit. */
export function isAddedCompaction(recording: Recording, last: number, at: number, applied: Applied): boolean {
  const { columns, models } = recording;
  const lastSize = columns.input[last] ?? 0;
  const isSmall = applied.backwards.smallModels?.includes(models[columns.model[last] ?? 0]?.model ?? null);
  return isNearLimit(lastSize, applied.mechanics.compactAt) && isCleared(recording, at, lastSize) && !isSmall;
}

function tallied(verdicts: (boolean | undefined)[]): Tally {
  const count = (wanted: boolean): number => verdicts.filter((verdict) => verdict === wanted).length;
  return { kept: count(true), broken: count(false) };
}

const capTest = (name: 'outputCap' | 'readCap', what: string): Test => ({
  did: (mechanics) => `cut ${what} at ${grouped(mechanics[name] ?? 0)}`,
  tally(recording, context, { mechanics }) {
    const { columns, outputs } = recording;
    return tallied(
      [...steps(recording, context)].flatMap(([last, at]) => {
        const grownBytes = ((columns.input[at] ?? 0) - (columns.input[last] ?? 0)) * BYTES_PER_TOKEN;
        const first = columns.firstOutput[at] ?? 0;
        return Array.from({ length: (columns.firstOutput[at + 1] ?? 0) - first }, (_, offset) => {
          const obeys = obeysCaps(recording, first + offset, { [name]: mechanics[name] });
          // Some versions of Codex do not record the cut, and then only the context shows it.
          return obeys === false && grownBytes < (outputs.sentBytes[first + offset] ?? 0) / 2 ? undefined : obeys;
        });
      }),
    );
  },
});

const cacheTest = (name: 'cacheMs' | 'subagentCacheMs', whose: string): Test => ({
  did: (mechanics) => `kept ${whose} cache for ${mechanics[name] === CACHE_MS.long ? 'an hour' : 'five minutes'}`,
  tally({ columns }, { role, requests }, { mechanics }) {
    const isLong = mechanics[name] === CACHE_MS.long;
    const writes = (role === 'main') === (name === 'cacheMs') ? requests.filter((at) => columns.written[at]) : [];
    return tallied(Array.from(writes, (at) => Boolean(columns.written1h[at]) === isLong));
  },
});

/** A command that ends soon or keeps printing is polled as before, so this can never show that a wait is not in force. */
const pollTest = (kind: keyof typeof POLL): Test => ({
  did: () => `waited longer between polls of a ${kind}`,
  tally(recording, context, { mechanics, backwards }) {
    const { columns } = recording;
    const polls = [...steps(recording, context)].filter(([last]) => columns.poll[last] === POLL[kind]);
    const fixes = { ...backwards, without: mechanics };
    const spared = polls.reduce((sum, [last, at]) => sum + restoredPolls(columns, last, at, fixes), 0);
    return { kept: Number(spared > polls.length * CLEARLY_SLOWER), broken: 0 };
  },
});

export const TESTS: Record<keyof Mechanics, Test> = {
  compactAt: {
    did: ({ compactAt = 0 }) => `compacted at about ${roughly(compactAt)} tokens`,
    tally(recording, context, applied) {
      const limit = (applied.mechanics.compactAt ?? Infinity) * CONTEXT_SLACK;
      return tallied(
        [...steps(recording, context)].map(([last, at]) => {
          const lastSize = recording.columns.input[last] ?? 0;
          if (isAddedCompaction(recording, last, at, applied)) return true;
          return lastSize > limit && !isCleared(recording, at, lastSize) ? false : undefined;
        }),
      );
    },
  },
  outputCap: capTest('outputCap', 'long output'),
  readCap: capTest('readCap', 'a long Read'),
  cacheMs: cacheTest('cacheMs', 'their'),
  subagentCacheMs: cacheTest('subagentCacheMs', "their subagents'"),
  isPremiumTier: {
    did: () => 'ran on the standard tier',
    tally: ({ columns, models }, { requests }) =>
      tallied(Array.from(requests, (at) => !models[columns.model[at] ?? 0]?.isPremiumTier)),
  },
  holdsPolls: pollTest('command'),
  waitsForSubagents: pollTest('subagent'),
  asksUser: {
    did: () => 'ran while no model reviewed approvals',
    // A session with no review may have needed none, so a review in any session speaks against them all.
    tally({ contexts, columns }, _, { from, to }) {
      const isMeanwhile = (time = 0): boolean => time >= from && time < to;
      const isReview = ({ role, requests }: RecordedContext): boolean =>
        role === 'approval-review' && isMeanwhile(columns.time[requests[0] ?? 0]);
      return tallied([!contexts.some(isReview)]);
    },
  },
};
