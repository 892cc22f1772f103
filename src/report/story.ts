import { relative } from 'node:path';
import type { Incident } from '../analyze/threads/culprits.ts';
import type { LinkedThread, Story, StoryTurn } from '../analyze/threads/story.ts';
import { isInside } from '../system/files.ts';
import { count, oneLine, roughly, truncate } from '../system/text.ts';
import { amountText, durationText, ifKnown, localMinute, tokenText } from './figures.ts';
import { contextSparkline, culpritLists, spendingSentence } from './spending.ts';
import { describeThread, linesUnder } from './thread.ts';

const SHOWN_FILES = 5;
const SHOWN_CULPRITS = 5;
const SHOWN_LINKS = 10;
const TEXT_CHARS = 150;

const firstOf = (items: string[], limit: number): string[] =>
  items.length > limit ? [...items.slice(0, limit), `and ${items.length - limit} more`] : items;

function turnLines(turn: StoryTurn, cwd?: string | null): string[] {
  const { number, outcome, errorKind, verdict, findings, jobId, filesChanged } = turn;
  const facts = [
    localMinute(turn.startedAt),
    errorKind ? `${outcome} (${errorKind})` : outcome,
    ifKnown(turn.tokens, (tokens) => `${tokenText(tokens)} tokens`),
    amountText(turn),
    ifKnown(turn.elapsedMs, durationText),
    turn.skill,
    verdict && `verdict ${verdict}${findings === null ? '' : ` with ${count(findings, 'finding')}`}`,
    jobId && `job ${jobId}`,
  ];
  const files = turn.files.map((path) =>
    cwd && path.startsWith(cwd) && isInside(path, cwd) ? relative(cwd, path) : path,
  );
  const changed = firstOf(files, SHOWN_FILES).join(', ') || (filesChanged ? count(filesChanged, 'file') : null);
  const texts = Object.entries({ asked: turn.prompt, answer: turn.answer, changed });
  return [
    `  ${number}. ${oneLine(facts.filter(Boolean).join(', '))}`,
    ...texts.flatMap(([name, text]) => (text ? `     ${name.padEnd(8)}${truncate(oneLine(text), TEXT_CHARS)}` : [])),
  ];
}

function linkLines(heading: string, threads: LinkedThread[]): string[] {
  const lines = threads.map(({ threadId, about }) => `${threadId} ${truncate(about ?? '', 60)}`.trim());
  return linesUnder(heading, firstOf(lines, SHOWN_LINKS));
}

export function describeStory(story: Story, incidents: Incident[]): string {
  const { spending, turns, turnsLeftOut, tokens } = story;
  const figures = {
    about: story.title ? null : story.about,
    cost: ifKnown(tokens, (all) => [amountText(story), `${tokenText(all)} tokens`].filter(Boolean).join(', ')),
    context: spending && `${contextSparkline(spending)} up to ${roughly(spending.peakContextTokens)} tokens`,
  };
  const leftOut = `Left out: ${count(turnsLeftOut, 'turn')}. Add --turns=${turns.length + turnsLeftOut} to see all.`;
  // The long outputs are among all outputs.
  const distinct = incidents.filter(({ offence }) => offence !== 'long-output');
  return [
    describeThread(story, Infinity, figures),
    ...(spending ? ['', spendingSentence(spending)] : []),
    ...culpritLists(distinct, SHOWN_CULPRITS).flatMap(({ title, lines }) => linesUnder(title, lines)),
    ...linkLines('Delegated by', story.delegatedBy),
    ...linkLines('Delegated to', story.delegatedTo),
    ...(turns.length > 0 ? ['', 'Turns', ...turns.flatMap((turn) => turnLines(turn, story.originatingCwd))] : []),
    ...(turnsLeftOut > 0 ? ['', leftOut] : []),
  ].join('\n');
}
