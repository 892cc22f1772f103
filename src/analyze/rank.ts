import { SEVERITIES } from '../rules/rule.ts';
import type { Candidate } from './candidate.ts';

function byPriority(a: Candidate, b: Candidate): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    (b.weekly.tokens ?? 0) - (a.weekly.tokens ?? 0) ||
    (b.weekly.turns ?? 0) - (a.weekly.turns ?? 0) ||
    b.sample.size - a.sample.size ||
    (a.id < b.id ? -1 : 1)
  );
}

const settingsOf = ({ changes }: Candidate): string[] =>
  changes.flatMap((change) => (change.kind === 'setting' ? change.key : []));

/** Orders and numbers the candidates. One that would change the same setting as a higher one is folded into it. */
export function rank(candidates: Candidate[]): Candidate[] {
  const ranked: Candidate[] = [];
  for (const candidate of candidates.toSorted(byPriority)) {
    const { id, rule, evidence } = candidate;
    const higher = ranked.find((other) => settingsOf(other).some((key) => settingsOf(candidate).includes(key)));
    if (higher) higher.also.push({ id, rule, evidence });
    else ranked.push({ ...candidate, number: ranked.length + 1, also: [] });
  }
  return ranked;
}
