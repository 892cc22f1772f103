import type { Candidate } from '../../analyze/candidate.ts';
import type { Saving } from '../../analyze/saving.ts';
import type { Names } from '../../analyze/threads/names.ts';
import { type Change, describeChange } from '../../config/change.ts';
import type { Report } from '../../improve/report.ts';
import { MIN_SHARE } from '../../rules/rule.ts';
import { count, percent, roughly, truncate } from '../../system/text.ts';
import { DAY_MS, timeAgo, utcDay } from '../../system/time.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { type Block, heading, paragraph } from '../blocks.ts';
import { dollars } from '../figures.ts';
import { culpritLists } from '../spending.ts';

const SHOWN_CHANGES = 3;
const SHOWN_CULPRITS = 3;
const ABOUT_CHARS = 70;
const SHOWN_EARLIER_DAYS = 14;

export function changeLines(changes: Change[]): string[] {
  const hidden = changes.length - SHOWN_CHANGES;
  const shown = changes.slice(0, SHOWN_CHANGES).map(describeChange);
  return hidden > 0 ? [...shown, `… and ${count(hidden, 'more change')}`] : shown;
}

/** "18% of Codex's cost: about $41 and 52M tokens a week". */
export function savingText({ agent, share, tokens, costUsd, replayedUsd, limitShare = 0 }: Saving): string {
  const weekly = [costUsd && dollars(costUsd), tokens && `${roughly(tokens)} tokens`].filter(Boolean).join(' and ');
  const ofLimit = limitShare >= 0.005 ? `, or ${percent(limitShare)} of the weekly limit` : '';
  const amount = weekly ? `about ${weekly} a week${ofLimit}` : replayedUsd && `about ${dollars(replayedUsd)} so far`;
  const ofCost = share !== null && share >= 0.005 && `${percent(share)} of ${AGENT_LABELS[agent]}'s cost`;
  return [ofCost, amount].filter(Boolean).join(': ');
}

function stepSize({ stepSaving, changes }: Candidate): string | undefined {
  if (!stepSaving || !savingText(stepSaving)) return undefined;
  return changes.length > 0
    ? `Your step might save a further ${savingText(stepSaving)}.`
    : `There is nothing to apply. Your step might save ${savingText(stepSaving)}.`;
}

export function candidateSize(candidate: Candidate): string {
  const { saving, breakEven, weekly, sample } = candidate;
  const isReplayed = saving.basis === 'replayed';
  const saves = (saving.share || saving.tokens) && savingText(saving);
  const step = stepSize(candidate);
  const sentences = [
    saves && `${isReplayed ? 'Replayed' : 'By estimate'}, it saves ${saves}.`,
    isReplayed &&
      breakEven &&
      breakEven >= 0.01 &&
      `That is gone if the work takes ${percent(breakEven)} more requests.`,
    step,
    !saves && !step && weekly.turns && `Affects about ${count(Math.ceil(weekly.turns), 'turn')} a week.`,
    !isReplayed && `Sample: ${count(sample.size, sample.unit)}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

/** What the user should know before trusting the saving. */
export function reservations({ assumes, downside, caveat }: Candidate): string[] {
  return [assumes && `Assumed: ${assumes}`, downside && `Risk: ${downside}`, caveat].filter(
    (line) => line !== undefined,
  );
}

/** The share that a candidate's `threads` are parts of. */
export const shareOfThreads = ({ saving, stepSaving }: Candidate): number => saving.share || stepSaving?.share || 0;

function threadsNote(candidate: Candidate, names?: Names): string | undefined {
  const { threads: [first] = [], sample } = candidate;
  if (!first || !shareOfThreads(candidate)) return undefined;
  const part = percent(Math.min(1, first.share / shareOfThreads(candidate)));
  const about = names?.about.get(first.threadId);
  const thread = `${first.threadId}${about ? ` "${truncate(about, ABOUT_CHARS)}"` : ''}`;
  return sample.size === 1
    ? `From one thread: ${thread}`
    : `From ${count(sample.size, 'thread')}, with ${part} of it in ${thread}`;
}

function culpritLines({ id }: Candidate, names?: Names): string[] {
  const { incidents = [], topThreads } = names?.behind.get(id) ?? {};
  const where = topThreads ? `, in the ${topThreads === 1 ? 'top thread' : `top ${topThreads} threads`}` : '';
  return culpritLists(incidents, SHOWN_CULPRITS).flatMap(({ title, lines }) => [
    `${title}${where}:`,
    ...lines.map((line) => `- ${line}`),
  ]);
}

/** A line for each agent that has several replayed fixes. */
export function totalNotes({ totalSavings }: Pick<Report, 'totalSavings'>): string[] {
  return totalSavings
    .filter(({ candidates }) => candidates.length > 1)
    .map(
      (total) =>
        `The ${total.candidates.length} fixes for ${AGENT_LABELS[total.agent]} overlap. Applied together, they save ${savingText(total)}.`,
    );
}

export const hasFix = ({ changes, repairsSetup }: Candidate): boolean => changes.length > 0 || repairsSetup === true;

export const COMPARE_FIRST = 'First check on your past commits that reviews still catch the bugs:';

export function candidateItem(candidate: Candidate, names?: Names): Block {
  const { number, title, severity, id, evidence, also, changes, step, command } = candidate;
  const lines = [
    severity === 'medium' ? id : `${id} (${severity})`,
    evidence,
    ...also.map((other) => `Also ${other.id}: ${other.evidence}`),
    candidateSize(candidate),
    threadsNote(candidate, names),
    ...culpritLines(candidate, names),
    ...reservations(candidate),
    ...changeLines(changes),
    step && `Your step: ${step}`,
    ...(candidate.compareCommand ? [COMPARE_FIRST, `$ ${candidate.compareCommand}`, 'Then apply it:'] : []),
  ];
  return {
    kind: 'item',
    marker: `${number}.`,
    title,
    lines: lines.filter((line) => typeof line === 'string'),
    command: hasFix(candidate) ? command : undefined,
  };
}

const rejectedNote = (ids: string[]): string => `Left out because you rejected them: ${ids.join(', ')}.`;

/** Tells a history that ended before the window from one that was not found. */
function whereUseIs({ lastLoggedDay, window }: Report): string {
  if (lastLoggedDay === null)
    return ` The log is empty. It is filled from the agents' history in ~/.claude and ~/.codex, or in $CLAUDE_CONFIG_DIR and $CODEX_HOME. "tandem demo" reports on a sample week.`;
  if (lastLoggedDay === undefined || lastLoggedDay > utcDay(window.from)) return '';
  const days = Math.floor((Date.parse(window.until) - Date.parse(lastLoggedDay)) / DAY_MS) + SHOWN_EARLIER_DAYS;
  return ` The latest turn is from ${lastLoggedDay} (UTC). To include the two weeks up to it, pass --days=${days}.`;
}

function nothingToChange(report: Report): string {
  const { replayedRequests, rejected, summary, usage } = report;
  if (usage.total.tokens + summary.total + summary.direct.total === 0)
    return `No advice, since there is no use to judge.${whereUseIs(report)}`;
  const checked = `Tandem checked ${count(replayedRequests, 'request')} for late compaction, polling, long tool output, cold caches, large starts, premium tiers, forked subagents and approval reviews, and found no further fix that would save ${percent(MIN_SHARE)} of an agent's cost.`;
  return `Nothing to change: no rule has new advice.${replayedRequests > 0 && rejected.length === 0 ? ` ${checked}` : ''}`;
}

export function candidatesSection(advice: Report, names?: Names): Block[] {
  const { candidates, rejected } = advice;
  const age = advice.advisedAt ? [`This advice is from ${timeAgo(Date.parse(advice.advisedAt))}.`] : [];
  const notes = [...age, ...totalNotes(advice), ...(rejected.length > 0 ? [rejectedNote(rejected)] : [])];
  return [
    ...(candidates.length > 0
      ? [heading('What to change'), ...candidates.map((candidate) => candidateItem(candidate, names))]
      : [paragraph(nothingToChange(advice))]),
    ...notes.map((note) => paragraph(note)),
  ];
}
