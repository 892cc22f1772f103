// Guards against harm from a compaction limit. The requests after each added compaction are compared with the rest of
// the same sessions, so drift from week to week cannot confound the result.

import { hasFlag, IS, type RecordedContext, type Recording } from '../../rules/replay/recording.ts';
import { binomialTail } from '../../rules/shared/tally.ts';
import { count, roughly } from '../../system/text.ts';
import type { Check } from '../verdicts/verdict.ts';
import type { Applied } from './applied.ts';
import { isAddedCompaction, steps } from './in-force.ts';

/** The effects of real compactions were measured over this many requests. */
const AFTERMATH_REQUESTS = 30;
/** A compaction within this many requests of the last one left too little room to work in. */
const RAPID_WITHIN_REQUESTS = 10;
const RAPID = { doubtful: 0.25, worse: 0.5 };
/** Measured: a real compaction is followed by at most 1.9 more tool errors, so only more than that is harm. */
const EXTRA_ERRORS = { doubtful: 2, worse: 3 };
const RISK = { doubtful: 0.1, worse: 0.005 };
const MIN_COMPACTIONS_FOR_HARM = 3;

interface Stretch {
  requests: number;
  errors: number;
  growth: number;
}

export interface Aftermath {
  compactions: number;
  /** The growth of the context beyond the usual, for each compaction. */
  rereadTokens: number;
  checks: Check[];
}

export function aftermathOf(recording: Recording, contexts: RecordedContext[], applied: Applied): Aftermath {
  const { input, toolErrors } = recording.columns;
  const [after, elsewhere]: [Stretch, Stretch] = [
    { requests: 0, errors: 0, growth: 0 },
    { requests: 0, errors: 0, growth: 0 },
  ];
  let [compactions, rapid] = [0, 0];
  const { compactAt: limit = Infinity } = applied.mechanics;
  for (const context of limit < Infinity ? contexts : []) {
    let since = Infinity;
    for (const [last, at] of steps(recording, context)) {
      since++;
      // A context that starts far past the limit is never near it, and compacts before every request.
      const isStuck = (input[at] ?? 0) > limit && hasFlag(recording.columns, at, IS.afterCompaction);
      if (isStuck || isAddedCompaction(recording, last, at, applied)) {
        compactions++;
        rapid += Number(since <= RAPID_WITHIN_REQUESTS);
        since = 0;
        continue;
      }
      const stretch = since <= AFTERMATH_REQUESTS ? after : elsewhere;
      stretch.requests++;
      stretch.errors += toolErrors[at] ?? 0;
      stretch.growth += Math.max(0, (input[at] ?? 0) - (input[last] ?? 0));
    }
  }
  if (compactions === 0) return { compactions, rereadTokens: 0, checks: [] };

  const extra = (figure: 'errors' | 'growth'): number =>
    (after[figure] - (after.requests * elsewhere[figure]) / (elsewhere.requests || Infinity)) / compactions;
  const findingOf = (exceeds: (level: 'doubtful' | 'worse') => boolean): Check['finding'] =>
    exceeds('worse') && compactions >= MIN_COMPACTIONS_FOR_HARM ? 'worse' : exceeds('doubtful') ? 'doubtful' : 'clear';
  const chance = binomialTail(
    after.errors,
    after.errors + elsewhere.errors,
    after.requests / (after.requests + elsewhere.requests),
  );
  const rereadTokens = Math.max(0, extra('growth'));
  const checks: Check[] = [
    {
      finding: findingOf((level) => extra('errors') > EXTRA_ERRORS[level] && chance < RISK[level]),
      evidence: `Against other stretches of these sessions, each of ${count(compactions, 'added compaction')} was followed by ${Math.max(0, extra('errors')).toFixed(1)} more tool errors and ${roughly(rereadTokens)} more tokens of reading.`,
    },
  ];
  if (rapid > 0) {
    checks.push({
      finding: findingOf((level) => rapid / compactions >= RAPID[level]),
      evidence: `${rapid} of them came within ${RAPID_WITHIN_REQUESTS} requests of the one before.`,
    });
  }
  return { compactions, rereadTokens, checks };
}
