import { areOpposed, nameDifferentThings, similarity } from '../words.ts';
import type { Topic } from './topics.ts';

/** Topics that say the same, at most one from each head. */
export type Group = [Topic, ...Topic[]];

function pairsOf<T>(items: T[]): [T, T][] {
  return items.flatMap((a, index) => items.slice(index + 1).map((b): [T, T] => [a, b]));
}

export const leadSimilarity = (a: Topic, b: Topic): number => similarity(a.lead.words, b.lead.words);

const mayShareGroup = (a: Topic, b: Topic): boolean =>
  a.head !== b.head &&
  a.kind === b.kind &&
  !areOpposed(a.lead, b.lead) &&
  !(a.kind === 'decision' && nameDifferentThings(a.lead, b.lead));

const isVerbatim = (a: Topic, b: Topic): boolean => a.text === b.text && String(a.details) === String(b.details);

/** Joins the closest pair first, so that a topic never takes the place of a better match further down a plan. */
export function groupTopics(topics: Topic[], threshold: number): Group[] {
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
