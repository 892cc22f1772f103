import { stemmer } from 'stemmer';

/** A sentence reduced to the words that carry its meaning. */
export interface Wording {
  /** Stems, in order. */
  words: string[];
  affirmed: Set<string>;
  /** The words that a negation covers. */
  denied: Set<string>;
}

const FUNCTION_WORDS = new Set(
  `a an the and or of to in on at by for from with as into via so that this these those it its it's is are was were be
  been being do does did will would should shall can could may might must we i you they our their has have had there
  use uses using used adopt choose pick also then than 和 与 在 是 来 为 使用 采用 我们 使 사용 및 그리고 것`.split(
    /\s+/,
  ),
);
const CLAUSE_END = /[,;:.!?](?=\s|$)|[、。()\n]|(?<=\P{ASCII})[,;:!?]|\b(?:but|because|however|although|since|so)\b/u;
/** English and Chinese deny what follows. */
const DENIES_WHAT_FOLLOWS =
  /\b(?:not(?! only)|no|never|none|cannot|without|avoid\w*|skip\w*|instead of|rather than|\w+n't)\b|不(?![同断仅過过足正具安可明要])[用]?|不要(?![だでなと])|不可以|[没沒]有?|避免|无需|勿/u;
/** Korean and Japanese deny what came before. */
const DENIES_WHAT_PRECEDES =
  /않\S*|없\S*|말고|마세요|말 것|아니\S*|아닌|금지\S*|피(?:한다|합니다|하)\S*|대신\S*|(?<![少危])ない|ません|ではなく|せず|避け|禁止|不要(?=[だでなと])/u;
/** Korean writes particles and verb endings as part of the word. */
const KOREAN_ENDING =
  /(?<=.)(?:[하한합해했할되된됩돼됨함].{0,3}|입니다|이다|에서는?|으로는?|에는|[은는이가을를에의와과도로])$/u;
/** A Korean particle on a Latin word, as in "Redis를", or a Chinese one that the segmenter may join to the next word. */
const LOOSE_PARTICLE = /(?<=[a-z\d])\p{sc=Hangul}{1,3}(?!\p{sc=Hangul})|[把将的了]/gu;
const SCRIPT_RUN =
  /[\p{sc=Hangul}]+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー]+|[^\p{sc=Hangul}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー]+/gu;
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

function stem(word: string): string {
  if (/^[a-z]+$/.test(word)) return FUNCTION_WORDS.has(word) ? word : stemmer(word);
  // In Japanese, hiragana at the end of a word is grammar.
  return word.replace(KOREAN_ENDING, '').replace(/\p{sc=Hiragana}+$/u, '');
}

function wordsOf(text: string): string[] {
  const runs = text.replace(LOOSE_PARTICLE, ' ').match(SCRIPT_RUN) ?? [];
  return runs
    .flatMap((run) => [...segmenter.segment(run)])
    .filter(({ isWordLike }) => isWordLike)
    .map(({ segment }) => stem(segment))
    .filter((word) => word && !FUNCTION_WORDS.has(word));
}

/** Splits a clause at its negation into parts, each with whether it is denied. */
function scopesOf(clause: string): [text: string, isDenied: boolean][] {
  const before = DENIES_WHAT_PRECEDES.exec(clause);
  const match = before ?? DENIES_WHAT_FOLLOWS.exec(clause);
  if (!match) return [[clause, false]];
  return [
    [clause.slice(0, match.index), Boolean(before)],
    [clause.slice(match.index + match[0].length), !before],
  ];
}

export function readWording(text: string): Wording {
  const plain = text.normalize('NFKC').toLowerCase().replaceAll('’', "'");
  const wording: Wording = { words: [], affirmed: new Set(), denied: new Set() };
  for (const [part, isDenied] of plain.split(CLAUSE_END).flatMap(scopesOf)) {
    for (const word of wordsOf(part)) {
      wording.words.push(word);
      wording[isDenied ? 'denied' : 'affirmed'].add(word);
    }
  }
  // A text with no such word is like nothing but itself.
  if (wording.words.length === 0) wording.words.push(plain);
  return wording;
}

/** The Jaccard index of the two sets of words. */
export function similarity(a: string[], b: string[]): number {
  const all = new Set([...a, ...b]).size;
  return (new Set(a).size + new Set(b).size - all) / all;
}

/** One denies a word that the other affirms. */
export function areOpposed(a: Wording, b: Wording): boolean {
  const denies = (one: Wording, other: Wording): boolean =>
    [...one.denied].some((word) => !one.affirmed.has(word) && other.affirmed.has(word) && !other.denied.has(word));
  return denies(a, b) || denies(b, a);
}

/** Each has a word that the other lacks, as in a choice between "in memory" and "on disk". */
export function nameDifferentThings(a: Wording, b: Wording): boolean {
  const hasOwn = (one: Wording, other: Wording): boolean => one.words.some((word) => !other.words.includes(word));
  return hasOwn(a, b) && hasOwn(b, a);
}
