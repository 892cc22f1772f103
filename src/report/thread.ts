import type { ListedThread } from '../analyze/threads/list.ts';
import { type Column, renderTable, widthOf } from '../system/table.ts';
import { count, oneLine, truncate } from '../system/text.ts';
import { isoTime, timeAgo } from '../system/time.ts';
import { isUuid } from '../threads/id.ts';
import { lastUse, strategyOf, type Thread } from '../threads/thread.ts';
import { amountText, projectLabel } from './figures.ts';

const minute = (time: string | undefined): string => (time ? `${isoTime(Date.parse(time)).slice(0, 16)}Z ` : '');
const idleFor = (thread: Thread): string | null => (lastUse(thread) ? timeAgo(lastUse(thread)) : null);

const GAP = 2;
const PIPED_ABOUT_CHARS = 80;
const MIN_ABOUT_CHARS = 30;
/** The first 13 characters of a Codex id are its time to the millisecond, and fewer are often shared. */
const SHORT_ID_CHARS = 13;

const aboutText = ({ about, tags, status }: ListedThread): string =>
  [status !== 'active' && `(${status})`, about, ...tags.slice(0, 3).map((tag) => `#${tag}`)].filter(Boolean).join(' ');

/** On a terminal, whose `width` is known, ids are cut to leave room for what the threads are about. */
export function threadTable(threads: ListedThread[], width?: number): string {
  const projects = [...new Set(threads.map(({ project }) => project))];
  const shortId = (id: string): string => {
    const start = id.slice(0, SHORT_ID_CHARS);
    return isUuid(id) && threads.filter(({ threadId }) => threadId.startsWith(start)).length === 1 ? start : id;
  };
  const facts: Column<ListedThread>[] = [
    { title: 'thread', cell: ({ threadId }) => (width ? shortId(threadId) : threadId) },
    { title: 'used', cell: idleFor, align: 'right' },
    { title: 'agent', cell: ({ agent }) => agent ?? 'codex' },
    { title: 'project', cell: ({ project }) => project && projectLabel(project, projects), maxWidth: 16 },
    { title: 'turns', cell: ({ turnCount }) => turnCount, align: 'right' },
    { title: 'cost', cell: amountText, align: 'right' },
    { title: 'outcome', cell: ({ outcome }) => outcome, maxWidth: 10 },
  ];
  const about: Column<ListedThread> = { title: 'about', cell: (thread) => aboutText(thread) || null };
  if (!width) return renderTable(threads, [...facts, { ...about, maxWidth: PIPED_ABOUT_CHARS }]);
  const taken = facts.map((column) => Math.min(widthOf(threads, column), column.maxWidth ?? Infinity) + GAP);
  const room = taken.reduce((left, cells) => left - cells, width);
  if (room >= MIN_ABOUT_CHARS) return renderTable(threads, [...facts, { ...about, maxWidth: room }]);

  // On a narrow terminal, what a thread was about gets a line of its own.
  const [heading, ...rows] = renderTable(threads, facts).split('\n');
  const [, ...abouts] = renderTable(threads, [{ ...about, maxWidth: width - GAP }]).split('\n');
  return [heading, ...rows.map((row, index) => `${row}\n${' '.repeat(GAP)}${abouts[index]}`)].join('\n');
}

/** One line of a picker. */
export function threadChoice(thread: ListedThread): string {
  const facts = [thread.agent, thread.project && projectLabel(thread.project, []), idleFor(thread)];
  return oneLine(`${truncate(aboutText(thread) || thread.threadId, 44)} (${facts.filter(Boolean).join(', ')})`);
}

export const linesUnder = (heading: string, lines: string[]): string[] =>
  lines.length > 0 ? ['', heading, ...lines.map((line) => `  ${oneLine(line)}`)] : [];

/** `lastNotes` keeps only that many of the notes and incidents. `figures` are further lines for the head. */
export function describeThread(
  thread: Thread,
  lastNotes = Infinity,
  figures: Record<string, string | null> = {},
): string {
  const { threadId, title, tags, status, turnCount, scope, model, effort, summaries, incidents } = thread;
  const facts = {
    title,
    ...figures,
    tags: tags.join(', '),
    status: [status, count(turnCount, 'turn'), idleFor(thread) && `last used ${idleFor(thread)}`]
      .filter(Boolean)
      .join(', '),
    skill: thread.originatingSkill,
    agent: [thread.agent, model, effort].filter(Boolean).join(', '),
    folder: thread.originatingCwd,
    sandbox: scope.sandbox,
    files: scope.files?.join(', '),
    resume: strategyOf(thread),
    rating: thread.rating,
    'split from': thread.bifurcatedFrom,
    'goes on as': thread.continuedAs,
  };
  const notes = summaries.map(({ ts, kind, text }) => `${minute(ts)}${kind}: ${text}`);
  const troubles = incidents.map((one) => `${minute(one.ts)}${one.issue} (${one.outcome ?? 'open'}) ${one.resolution}`);
  return [
    `Thread ${oneLine(threadId)}`,
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `  ${name.padEnd(11)}${oneLine(value)}` : [])),
    ...linesUnder('Notes', notes.slice(-lastNotes)),
    ...linesUnder('Incidents', troubles.slice(-lastNotes)),
  ].join('\n');
}
