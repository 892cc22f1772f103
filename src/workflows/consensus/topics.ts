import { UserError } from '../../system/errors.ts';
import { readWording, type Wording } from '../words.ts';

/** The three planners of a run: Claude, and two turns of Codex. */
export const HEADS = ['h1', 'h2', 'h3'] as const;
export type Head = (typeof HEADS)[number];

export const KINDS = ['decision', 'reason', 'risk', 'constraint', 'step', 'note'] as const;
export type Kind = (typeof KINDS)[number];

const MAX_TOPICS = 200;
const MAX_PLAN_CHARS = 20_000;

export interface HeadPlan {
  head: Head;
  text: string;
}

interface Item {
  kind: Kind;
  text: string;
  /** Indented items and code blocks below it. */
  details: string[];
}

export interface Topic extends Item {
  head: Head;
  /** From 0 to 1 through its plan. */
  position: number;
  /** The first sentence, by which topics are matched. */
  lead: Wording;
  whole: Wording;
}

/** In the order tried, so that "Reasons for the decision" is no decision. */
const HEADINGS: [Kind, RegExp][] = [
  ['reason', /reason|rationale|because|why|이유|근거|理由|根拠|原因/i],
  ['risk', /risk|trade|위험|리스크|트레이드|リスク|トレードオフ|风险|風險|权衡/i],
  ['constraint', /constraint|requirement|제약|制約|约束|限制/i],
  ['step', /step|implement|단계|구현|ステップ|手順|実装|步骤|步驟|下一步/i],
  ['decision', /decision|recommendation|결정|결론|決定|結論|决定|决策|结论/i],
];
const HEADING = /^(?:#{1,6}\s+(.+)|\*\*([^*]+)\*\*[:：]?\s*)$/;
const BULLET = /^(\s*)(?:[-*+•]\s+|\d+[.)]\s+|・)(.*)$/;
const FENCE = /^\s*(```|~~~)/;
const RUN_IN_HEADING = /^(?:#{1,6}\s+([^:：]+)[:：]|\*\*([^*]+)\*\*[:：]?)\s*([^\s:：].*)$/;
const sentences = new Intl.Segmenter('en', { granularity: 'sentence' });

const kindOf = (heading = ''): Kind | undefined => HEADINGS.find(([, pattern]) => pattern.test(heading))?.[0];

/** "## Decision: use X" is a heading and its first item. Other bold words, such as "**Why:**", only open a sentence. */
function splitRunIn(line: string): string[] {
  const [, hashed, bold, rest = ''] = line.match(RUN_IN_HEADING) ?? [];
  if (kindOf(hashed) || kindOf(bold) === 'decision') return [line.slice(0, -rest.length), rest];
  return [line];
}

/** Without a fence around the whole plan, or a title, whose words could pass for a section's. */
function linesOf(text: string): string[] {
  const lines = text.split(/\r?\n/);
  const start = lines.findIndex((line) => line.startsWith('## '));
  return lines
    .filter((line, index) => index >= start || !(FENCE.test(line) || line.startsWith('# ')))
    .flatMap(splitRunIn);
}

function readItems({ head, text }: HeadPlan): Item[] {
  const items: Item[] = [];
  let kind: Kind = 'note';
  let open: Item | undefined;
  let indent = 0;
  let isCode = false;
  let isAfterBlank = false;
  for (const line of linesOf(text)) {
    const [, hashed, bold] = line.match(HEADING) ?? [];
    const named = kindOf(hashed ?? bold);
    const [, space = '', bullet] = line.match(BULLET) ?? [];
    if (FENCE.test(line)) isCode = !isCode;
    else if (!line.trim() || /^[-*_]{3,}\s*$/.test(line)) isAfterBlank = true;
    else if (open && isCode) open.details.push(line.trim());
    else if (!isCode && (hashed || named)) {
      if (named === 'decision' && items.some((item) => item.kind === 'decision') && /^##? /.test(line)) {
        throw new UserError(`The plan of ${head} has two decisions.`, "End each plan with its own head's nonce line.");
      }
      // A subheading of no known kind stays in its section.
      kind = named ?? (line.startsWith('###') ? kind : 'note');
      open = undefined;
    } else {
      const content = (bullet ?? line).replaceAll('**', '').trim();
      const isWrapped = bullet === undefined && !isAfterBlank;
      if (open && isWrapped && open.details.length === 0) open.text += ` ${content}`;
      else if (open && (isWrapped || kind === 'decision' || line.search(/\S/) > indent + 1)) open.details.push(content);
      else {
        open = { kind, text: content, details: [] };
        indent = space.length;
        items.push(open);
      }
      isAfterBlank = false;
    }
  }
  return items.filter((item) => item.text);
}

/** Each item or paragraph is a topic of its section's kind. A Decision section is one topic. */
export function readTopics(plan: HeadPlan): Topic[] {
  const hint = 'Ask that head for a plan of under 400 words, or merge without it.';
  if (plan.text.length > MAX_PLAN_CHARS)
    throw new UserError(`The plan of ${plan.head} is over 20,000 characters.`, hint);
  const items = readItems(plan);
  if (items.length > MAX_TOPICS) throw new UserError(`The plan of ${plan.head} has over ${MAX_TOPICS} items.`, hint);
  return items.map((item, index) => ({
    ...item,
    head: plan.head,
    position: index / items.length,
    lead: readWording(sentences.segment(item.text).containing(0)?.segment ?? item.text),
    whole: readWording([item.text, ...item.details].join('\n')),
  }));
}
