import * as z from 'zod/mini';
import { type Change, changeSchema, changesSetup, describeChange } from '../config/change.ts';
import { mechanicsSchema } from '../rules/replay/fixes.ts';
import type { Replayed } from '../rules/replay/replayer.ts';
import {
  type Diagnosis,
  type Fix,
  MEASURE_NAMES,
  type MeasureName,
  MIN_SHARE,
  type Rule,
  SEVERITIES,
} from '../rules/rule.ts';
import { count, grouped, percent, shellQuote } from '../system/text.ts';
import { isoTime } from '../system/time.ts';
import type { Baseline } from './baseline.ts';
import { estimatedWorth, noWorth, replayedWorth, rounded, roundedShare, savingSchema } from './saving.ts';

const NAMED_THREADS = 3;
/** Advice with one of these aims is only about cost. */
const COST_MEASURES: (MeasureName | null)[] = ['sessionCost', 'tokens', 'inputTokens', 'outputTokens', 'longReplies'];

const adviceSchema = z.object({
  /** Its place in the list, from 1. */
  number: z.int(),
  id: z.string(),
  rule: z.string(),
  /** Whose it is, in a report on several people. */
  person: z.optional(z.string()),
  severity: z.enum(SEVERITIES),
  title: z.string(),
  evidence: z.string(),
  sample: z.object({ size: z.number(), unit: z.enum(['turn', 'thread']) }),
  /** The estimated tokens that the fix would save in a week, and the turns that it would affect. */
  weekly: z.object({ tokens: z.nullable(z.number()), turns: z.nullable(z.number()) }),
  /** What applying does. A list that an older release kept has no saving. */
  saving: z._default(savingSchema, { agent: 'codex', basis: 'estimated', share: null, tokens: null, costUsd: null }),
  /** What the user's own step might add. It is never part of a total. */
  stepSaving: z.optional(savingSchema),
  /** The share of extra work that would cancel `saving`. */
  breakEven: z.optional(z.number()),
  /** What the agent does now, its defaults included, and what it would do. */
  mechanics: z.optional(z.object({ before: mechanicsSchema, after: mechanicsSchema })),
  /** What the replay takes for granted, and what might get worse. */
  assumes: z.optional(z.string()),
  downside: z.optional(z.string()),
  /** The threads with the most to save, each with its part of `saving.share`. */
  threads: z.optional(z.array(z.object({ threadId: z.string(), share: z.number() }))),
  /** The agent's running cost, as it was and as replayed. */
  replay: z.optional(z.array(z.object({ ts: z.string(), actual: z.number(), replayed: z.number() }))),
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

/** What depends on the value of a candidate's setting. */
const valueSchema = z.extend(
  z.pick(adviceSchema, {
    title: true,
    evidence: true,
    weekly: true,
    saving: true,
    breakEven: true,
    mechanics: true,
    downside: true,
    threads: true,
    changes: true,
  }),
  { value: z.number(), adds: z.object({ count: z.number(), noun: z.string() }) },
);

/** A schema, because the list that was last shown is kept in a file. */
export const candidateSchema = z.extend(adviceSchema, {
  /** Each harmless value that was replayed, the advised one too. Only on request. */
  values: z.optional(z.array(valueSchema)),
});

export type Candidate = z.infer<typeof candidateSchema>;

export function candidateId(rule: Rule, { subject }: Diagnosis): string {
  return subject ? `${rule.id}:${subject}` : rule.id;
}

/** A candidate, with what the analysis needs to rank it and to replay it with others. */
export interface ScoredCandidate {
  candidate: Candidate;
  diagnosis: Diagnosis;
  weeklyUsd: number;
  stepUsd: number;
}

const needsRunner = (change: Change): boolean => change.kind === 'setting' && !changesSetup(change);

function caveatOf({ toll, fix }: Diagnosis): string | undefined {
  if (!toll?.foreignTurns || !fix.changes.some(needsRunner)) return undefined;
  const whose = `${grouped(toll.foreignTurns)} of the ${count(toll.turns, 'turn')} behind this`;
  return `Tandem did not run ${whose}, and the setting reaches only turns that it runs.`;
}

/** A setting that would reach none of the turns behind the advice becomes a step. */
function reachingFix({ toll, fix }: Diagnosis): Fix {
  const idle = toll?.turns && toll.foreignTurns === toll.turns ? fix.changes.filter(needsRunner) : [];
  if (idle.length === 0) return fix;
  const step = `Make this change where those calls are made, or delegate through Tandem's bridge and set it there (${idle.map(describeChange).join('; ')}).`;
  return {
    ...fix,
    changes: fix.changes.filter((change) => !idle.includes(change)),
    step: [step, fix.step].filter(Boolean).join(' '),
  };
}

function replayDetail({ threads, curve }: Replayed, withCurve?: boolean): Pick<Candidate, 'threads' | 'replay'> {
  const figures = (usd: number): number => Number(usd.toPrecision(6));
  const points = curve.map(({ time, actual, replayed }) => ({
    ts: isoTime(time),
    actual: figures(actual),
    replayed: figures(replayed),
  }));
  return {
    threads: threads.slice(0, NAMED_THREADS).map(({ threadId, share }) => ({ threadId, share: roundedShare(share) })),
    ...(withCurve && { replay: points }),
  };
}

/** The mechanics that the fixes change, on both sides. */
function mechanicsChanged({ fixes, present }: Replayed): Candidate['mechanics'] {
  const after = mechanicsSchema.parse({ ...fixes, ...fixes.inProjects });
  return { before: Object.fromEntries(Object.entries(present).filter(([name]) => name in after)), after };
}

export function scoreCandidate(
  rule: Rule,
  diagnosis: Diagnosis,
  baseline: Baseline,
  withCurve?: boolean,
): ScoredCandidate {
  const { title, sample, toll, replayed, stepReplayed, assumes, downside } = diagnosis;
  const id = candidateId(rule, diagnosis);
  const fix = reachingFix(diagnosis);
  const worth = replayed ? replayedWorth(replayed, baseline) : estimatedWorth(diagnosis, baseline);
  const isByHand = fix.changes.length === 0 && !fix.repairsSetup;
  const { saving, weeklyUsd } = isByHand ? noWorth(worth.saving) : worth;
  const ofStep = isByHand ? worth : stepReplayed && replayedWorth(stepReplayed, baseline);
  const weeks = diagnosis.isOfLastWeek ? 1 : baseline.weeksIn(baseline.turnsMs);
  const turns = toll?.turns ? rounded(toll.turns / weeks) : null;
  const { share } = saving;
  const candidate: Candidate = {
    number: 0,
    id,
    rule: rule.id,
    severity: diagnosis.severity ?? rule.severity,
    title,
    evidence: diagnosis.evidence,
    sample,
    weekly: { tokens: saving.tokens, turns },
    saving,
    stepSaving: ofStep?.saving.share ? ofStep.saving : undefined,
    breakEven: share && share < 1 ? Number((share / (1 - share)).toFixed(4)) : undefined,
    mechanics: replayed && !isByHand ? mechanicsChanged(replayed) : undefined,
    assumes,
    downside,
    ...(replayed && replayDetail(replayed, withCurve)),
    caveat: caveatOf(diagnosis),
    skill: diagnosis.skill ?? null,
    measure: diagnosis.measure ?? rule.measure,
    ...fix,
    command: `tandem suggest --apply=${shellQuote(id)}`,
    also: [],
  };
  return { candidate, diagnosis, weeklyUsd, stepUsd: ofStep?.weeklyUsd ?? 0 };
}

export function valuesOf(rule: Rule, diagnosis: Diagnosis, baseline: Baseline): Candidate['values'] {
  return diagnosis
    .variants?.()
    .filter(({ replayed }) => !replayed.harmed)
    .map(({ value, adds, ...variant }) =>
      valueSchema.parse({ ...scoreCandidate(rule, { ...diagnosis, ...variant }, baseline).candidate, value, adds }),
    );
}

/** Advice about rights, failures or the quota is listed whatever it saves, and so is advice of unknown size. */
export function isWorthListing({ candidate, diagnosis }: ScoredCandidate): boolean {
  const { severity, measure, saving, stepSaving, changes } = candidate;
  const isUnknown = changes.length > 0 ? saving.share === null : !stepSaving && !diagnosis.replayed;
  const isLarge = Math.max(saving.share ?? 0, stepSaving?.share ?? 0) >= MIN_SHARE;
  return severity === 'high' || !COST_MEASURES.includes(measure) || isUnknown || isLarge;
}

function byPriority(
  { candidate: a, weeklyUsd: aUsd, stepUsd: aStepUsd }: ScoredCandidate,
  { candidate: b, weeklyUsd: bUsd, stepUsd: bStepUsd }: ScoredCandidate,
): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    bUsd - aUsd ||
    bStepUsd - aStepUsd ||
    (b.weekly.tokens ?? 0) - (a.weekly.tokens ?? 0) ||
    (b.weekly.turns ?? 0) - (a.weekly.turns ?? 0) ||
    b.sample.size - a.sample.size ||
    (a.id < b.id ? -1 : 1)
  );
}

const settingsOf = ({ changes }: Candidate): string[] =>
  changes.flatMap((change) => (change.kind === 'setting' ? change.key : []));

/** Sends advice that has no fix of its own to the replayed fix that saves the same agent most. */
function withBestSaving({ candidate, diagnosis }: ScoredCandidate, ordered: ScoredCandidate[]): Candidate {
  const { agent } = candidate.saving;
  const saves = (other: ScoredCandidate): boolean => other.diagnosis.replayed?.agent === agent && other.weeklyUsd > 0;
  const best = diagnosis.isEasedBySavings && ordered.find(saves)?.candidate;
  if (!best) return candidate;
  const pointer = `Take the advice ${best.id}, which would have saved ${percent(best.saving.share ?? 0)}.`;
  return { ...candidate, step: [pointer, candidate.step].filter(Boolean).join(' ') };
}

/** Orders and numbers the candidates. One that would change the same setting as a higher one is folded into it. */
export function rank(scoredCandidates: ScoredCandidate[]): Candidate[] {
  const ordered = scoredCandidates.toSorted(byPriority);
  const ranked: Candidate[] = [];
  for (const candidate of ordered.map((scored) => withBestSaving(scored, ordered))) {
    const { id, rule, evidence } = candidate;
    const higher = ranked.find((other) => settingsOf(other).some((key) => settingsOf(candidate).includes(key)));
    if (higher) higher.also.push({ id, rule, evidence });
    else ranked.push({ ...candidate, number: ranked.length + 1, also: [] });
  }
  return ranked;
}
