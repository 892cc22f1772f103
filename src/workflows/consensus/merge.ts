// Groups the topics on which the plans agree, and votes on each group.

import { mean, sum } from 'simple-statistics';
import type { Settings } from '../../config/settings.ts';
import { UserError } from '../../system/errors.ts';
import { areOpposed, nameDifferentThings, similarity } from '../words.ts';
import { HEADS, type Head, type HeadPlan, KINDS, type Kind, readTopics, type Topic } from './topics.ts';

/** Topics that say the same, at most one from each head. */
export type Group = [Topic, ...Topic[]];

function pairsOf<T>(items: T[]): [T, T][] {
  return items.flatMap((a, index) => items.slice(index + 1).map((b): [T, T] => [a, b]));
}

const leadSimilarity = (a: Topic, b: Topic): number => similarity(a.lead.words, b.lead.words);

const mayShareGroup = (a: Topic, b: Topic): boolean =>
  a.head !== b.head &&
  a.kind === b.kind &&
  !areOpposed(a.lead, b.lead) &&
  !(a.kind === 'decision' && nameDifferentThings(a.lead, b.lead));

const isVerbatim = (a: Topic, b: Topic): boolean => a.text === b.text && String(a.details) === String(b.details);

/** Agglomerative clustering, closest pair first, so that a topic never displaces a better match further down a plan. */
function groupTopics(topics: Topic[], threshold: number): Group[] {
  const groupOf = new Map(topics.map((topic): [Topic, Group] => [topic, [topic]]));
  const links = pairsOf(topics)
    .filter(([a, b]) => mayShareGroup(a, b) && leadSimilarity(a, b) >= threshold)
    .map(([a, b]) => ({
      a,
      b,
      closeness: leadSimilarity(a, b) + similarity(a.whole.words, b.whole.words) + Number(isVerbatim(a, b)),
    }))
    .sort((one, other) => other.closeness - one.closeness);
  for (const { a, b } of links) {
    const [left, right] = [groupOf.get(a), groupOf.get(b)];
    if (!left || !right || !left.every((one) => right.every((other) => mayShareGroup(one, other)))) continue;
    const joined: Group = [...left, ...right];
    joined.sort((one, other) => one.head.localeCompare(other.head));
    for (const topic of joined) groupOf.set(topic, joined);
  }
  return [...new Set(groupOf.values())];
}

export type MergeSettings = Settings['cerberusConfig'];
export const LABELS = ['high', 'moderate', 'low'] as const;

export type HeadStatement = Pick<Topic, 'head' | 'text' | 'details'>;

/** One group of topics, and what became of it. */
export interface Point {
  kind: Kind;
  /** `conflict` is a decision that no other head shares. Only an `adopted` point is part of the merged plan. */
  standing: 'adopted' | 'conflict' | 'disputed' | 'minority';
  chosen: HeadStatement;
  /** Other heads' statements that say the same, and those that differ and lost the vote. */
  agreeing: HeadStatement[];
  outvoted: HeadStatement[];
  /** Heads that say the opposite. */
  opposedBy: Head[];
  /** Heads that say nothing on a point that others share. */
  missing: Head[];
}

export interface Consensus {
  heads: Head[];
  score: number;
  label: (typeof LABELS)[number];
  points: Point[];
}

/** What an adopted point adds to the score: all heads say the same, all speak but differ, or some are silent. */
const CREDIT = { unanimous: 1, contested: 0.5, partial: 0.3 };
/** Opposite statements on one subject share fewer words than two wordings of one statement. */
const SAME_SUBJECT = 0.3;
const TIE_ORDER: Head[] = ['h3', 'h1', 'h2'];

/** Breaks a tie of votes in favour of the more specific wording. */
function strength({ head, text, details }: Topic, { headWeights }: MergeSettings): number {
  const length = Math.min(Math.log10(text.length) / 10, 0.3);
  const namesFile = /\w[\w-]\.[a-z]\w{0,4}\b/i.test(text) ? 0.5 : 0;
  const hasNumber = /\d/.test(text) ? 0.3 : 0;
  return headWeights[head] * (length + namesFile + hasNumber + Math.min(details.length / 10, 0.5));
}

function saySame(a: Topic, b: Topic, { bodyMergeThreshold }: MergeSettings): boolean {
  if (areOpposed(a.whole, b.whole)) return false;
  // One word, or the order of two, can turn a decision round.
  if (a.kind === 'decision') return String(a.whole.words) === String(b.whole.words);
  const figures = ({ whole }: Topic): string => String(whole.words.filter((word) => /\d/.test(word)).sort());
  return figures(a) === figures(b) && similarity(a.whole.words, b.whole.words) >= bodyMergeThreshold;
}

/** A wording that two heads share beats one head's, however strong. */
function winnerOf(group: Group, settings: MergeSettings): Topic {
  const votes = (topic: Topic): number => group.filter((other) => saySame(topic, other, settings)).length;
  const lead = (a: Topic, b: Topic): number =>
    votes(a) - votes(b) ||
    strength(a, settings) - strength(b, settings) ||
    TIE_ORDER.indexOf(b.head) - TIE_ORDER.indexOf(a.head);
  return group.reduce((best, topic) => (lead(topic, best) > 0 ? topic : best));
}

function standingOf(group: Group, opposedBy: Head[], topics: Topic[]): Point['standing'] {
  const [{ kind, head }] = group;
  if (group.length > 1) return 'adopted';
  const rivals = topics.filter((topic) => topic.kind === 'decision' && topic.head !== head);
  if (kind === 'decision' && rivals.length > 0) return 'conflict';
  if (opposedBy.length > 0) return 'disputed';
  return kind === 'risk' || kind === 'reason' ? 'adopted' : 'minority';
}

function judge(group: Group, topics: Topic[], heads: Head[], settings: MergeSettings): Point {
  const winner = winnerOf(group, settings);
  const others = group.filter((topic) => topic !== winner);
  const absent = heads.filter((head) => !group.some((topic) => topic.head === head));
  const opposes = (topic: Topic): boolean =>
    leadSimilarity(topic, winner) >= SAME_SUBJECT && areOpposed(topic.lead, winner.lead);
  const opposedBy = absent.filter((head) => topics.some((topic) => topic.head === head && opposes(topic)));
  const statement = ({ head, text, details }: Topic): HeadStatement => ({ head, text, details });
  return {
    kind: winner.kind,
    standing: standingOf(group, opposedBy, topics),
    chosen: statement(winner),
    agreeing: others.filter((topic) => saySame(topic, winner, settings)).map(statement),
    outvoted: others.filter((topic) => !saySame(topic, winner, settings)).map(statement),
    opposedBy,
    missing: group.length > 1 && winner.kind !== 'decision' ? absent.filter((head) => !opposedBy.includes(head)) : [],
  };
}

function creditOf({ standing, agreeing, outvoted }: Point, heads: Head[]): number {
  if (standing !== 'adopted') return 0;
  if (1 + agreeing.length + outvoted.length < heads.length) return CREDIT.partial;
  return outvoted.length > 0 ? CREDIT.contested : CREDIT.unanimous;
}

function scoreOf(points: Point[], heads: Head[], settings: MergeSettings): number {
  const credits = (some: Point[]): number[] => some.map((point) => creditOf(point, heads));
  const decisions = credits(points.filter(({ kind }) => kind === 'decision'));
  const partial = decisions.includes(CREDIT.contested) ? settings.decisionPartialMultiplier : 1;
  const multiplier = decisions.includes(CREDIT.unanimous) ? settings.decisionMultiplier : partial;
  return Number(Math.min(1, (sum(credits(points)) / points.length) * multiplier).toFixed(3));
}

function labelOf(score: number, points: Point[]): Consensus['label'] {
  // Shared risks and steps are worth little while the heads want different things.
  if (score < 0.4 || points.some(({ standing }) => standing === 'conflict')) return 'low';
  return score < 0.7 ? 'moderate' : 'high';
}

/** Where two heads share a decision, the third head's is dissent and no conflict. */
function settleConflicts(points: Point[]): Point[] {
  const majority = points.find(({ kind, standing }) => kind === 'decision' && standing === 'adopted');
  if (!majority) return points;
  const opposedBy = [majority.chosen, ...majority.agreeing, ...majority.outvoted].map(({ head }) => head).sort();
  return points.map((point) => (point.standing === 'conflict' ? { ...point, standing: 'disputed', opposedBy } : point));
}

/** A pure function of the plans and the settings; the order of the plans plays no part. */
export function mergePlans(plans: HeadPlan[], settings: MergeSettings): Consensus {
  const topics = HEADS.flatMap((head) => plans.filter((plan) => plan.head === head)).flatMap(readTopics);
  const heads = [...new Set(topics.map(({ head }) => head))];
  if (heads.length < 2) {
    throw new UserError('A consensus needs the plans of at least two heads.', 'Run a failed head again.');
  }
  const place = (group: Group): number => KINDS.indexOf(group[0].kind) + mean(group.map(({ position }) => position));
  const groups = groupTopics(topics, settings.jaccardGroupThreshold).sort((a, b) => place(a) - place(b));
  const points = settleConflicts(groups.map((group) => judge(group, topics, heads, settings)));
  const score = scoreOf(points, heads, settings);
  return { heads, score, label: labelOf(score, points), points };
}
