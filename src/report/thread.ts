import { renderTable } from '../system/table.ts';
import { count, oneLine } from '../system/text.ts';
import { isoTime, timeAgo } from '../system/time.ts';
import { lastUse, strategyOf, type Thread } from '../threads/thread.ts';

const minute = (time: string | undefined): string => (time ? `${isoTime(Date.parse(time)).slice(0, 16)}Z ` : '');
const idleFor = (thread: Thread): string | null => (lastUse(thread) ? timeAgo(lastUse(thread)) : null);

export function threadTable(threads: Thread[]): string {
  if (threads.length === 0) return 'No threads.';
  return renderTable(threads, [
    { title: 'thread', cell: ({ threadId }) => threadId },
    { title: 'status', cell: ({ status }) => status },
    { title: 'turns', cell: ({ turnCount }) => turnCount, align: 'right' },
    { title: 'used', cell: idleFor, align: 'right' },
    { title: 'skill', cell: ({ originatingSkill }) => originatingSkill, maxWidth: 20 },
    {
      title: 'title',
      cell: ({ title, tags }) => [title, ...tags.slice(0, 3).map((tag) => `#${tag}`)].join(' '),
      maxWidth: 60,
    },
  ]);
}

/** `lastNotes` keeps only that many of the notes and incidents. */
export function describeThread(thread: Thread, lastNotes: number = Number.POSITIVE_INFINITY): string {
  const { threadId, title, tags, status, turnCount, scope, model, effort, summaries, incidents } = thread;
  const facts = {
    title,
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
  const section = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', heading, ...lines.slice(-lastNotes).map((line) => `  ${oneLine(line)}`)] : [];
  return [
    `Thread ${oneLine(threadId)}`,
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `  ${name.padEnd(11)}${oneLine(value)}` : [])),
    ...section(
      'Notes',
      summaries.map(({ ts, kind, text }) => `${minute(ts)}${kind}: ${text}`),
    ),
    ...section(
      'Incidents',
      incidents.map(
        ({ ts, issue, resolution, outcome }) => `${minute(ts)}${issue} (${outcome ?? 'open'}) ${resolution}`,
      ),
    ),
  ].join('\n');
}
