import * as z from 'zod/mini';
import { changeSchema, changesSetup } from '../config/change.ts';
import { type Diagnosis, MEASURE_NAMES, type Rule, SEVERITIES } from '../rules/rule.ts';
import { count, grouped, shellQuote } from '../system/text.ts';

/** A schema, because the list that was last shown is kept in a file. */
export const candidateSchema = z.object({
  /** Its place in the list, from 1. */
  number: z.int(),
  id: z.string(),
  rule: z.string(),
  severity: z.enum(SEVERITIES),
  title: z.string(),
  evidence: z.string(),
  sample: z.object({ size: z.number(), unit: z.enum(['turn', 'thread']) }),
  /** The estimated tokens that the fix would save in a week, and the turns that it would affect. */
  weekly: z.object({ tokens: z.nullable(z.number()), turns: z.nullable(z.number()) }),
  /** Set when some of the evidence is from turns that the fix cannot reach. */
  caveat: z.optional(z.string()),
  skill: z.nullable(z.string()),
  measure: z.nullable(z.enum(MEASURE_NAMES)),
  changes: z.array(changeSchema),
  step: z.optional(z.string()),
  repairsSetup: z.optional(z.boolean()),
  command: z.string(),
  /** What to run first, for a change of a review's model or effort. */
  compareCommand: z.optional(z.string()),
  /** Other advice that would change the same setting. */
  also: z.array(z.object({ id: z.string(), rule: z.string(), evidence: z.string() })),
});

export type Candidate = z.infer<typeof candidateSchema>;

export function candidateId(rule: Rule, { subject }: Diagnosis): string {
  return subject ? `${rule.id}:${subject}` : rule.id;
}

function caveatOf({ toll, fix }: Diagnosis): string | undefined {
  const needsRunner = fix.changes.some((change) => change.kind === 'setting' && !changesSetup(change));
  if (!toll?.foreignTurns || !needsRunner) return undefined;
  const whose = `${grouped(toll.foreignTurns)} of the ${count(toll.turns, 'turn')} behind this`;
  return `Tandem did not run ${whose}, and the setting reaches only turns that it runs.`;
}

/** `weeks` is the time over which the finding's toll was taken. */
export function toCandidate(rule: Rule, finding: Diagnosis, weeks: number): Candidate {
  const { title, evidence, sample, toll, fix } = finding;
  const id = candidateId(rule, finding);
  const perWeek = (amount?: number | null): number | null =>
    amount ? Number((amount / (finding.isOfLastWeek ? 1 : weeks)).toPrecision(2)) : null;
  return {
    number: 0,
    id,
    rule: rule.id,
    severity: finding.severity ?? rule.severity,
    title,
    evidence,
    sample,
    weekly: { tokens: perWeek(toll?.tokens), turns: perWeek(toll?.turns) },
    caveat: caveatOf(finding),
    skill: finding.skill ?? null,
    measure: finding.measure ?? rule.measure,
    ...fix,
    command: `tandem suggest --apply=${shellQuote(id)}`,
    also: [],
  };
}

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
