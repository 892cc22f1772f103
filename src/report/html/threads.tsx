import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { Facet, UseCell } from '../../analyze/detail.ts';
import { groupBy } from '../../system/groups.ts';
import { grouped, shellQuote } from '../../system/text.ts';
import { amountText, money } from '../figures.ts';
import { Command } from './blocks.tsx';
import { Figure } from './chart.tsx';
import { courseChart } from './course-chart.ts';
import type { PageData, PageThread } from './data.ts';
import { unpack } from './packed.ts';
import { rowsBy, type Spent, spentOn } from './sums.ts';
import { type Column, Table, wordColumn } from './table.tsx';
import { costColumns, TOKENS } from './usage.tsx';
import { chosen, labelOf, usePage } from './view.ts';

const SHOWN_ROWS = 10;
const CHARTED = 4;

export interface Thread extends PageThread, Spent {
  /** Its project and branch, and in a team whose it is. */
  place: string;
  agent: string;
}

export type Threads = Map<string, Thread>;

/** A thread that moved is named after where it cost most. */
export function threadsOf(data: PageData, uses: UseCell[]): Threads {
  const isTeam = uses.some(({ person }) => person !== uses[0]?.person);
  const cells = groupBy(uses, ({ thread }) => thread);
  const threads = unpack(data.threads).map((thread): [string, Thread] => {
    const own = (cells.get(thread.threadId) ?? []).sort((a, b) => b.costUsd - a.costUsd);
    const main = (facet: Facet): string | null => own.find((cell) => cell[facet])?.[facet] ?? null;
    const project = main('project') && labelOf(data, 'project', main('project'));
    const place = [isTeam && main('person'), project, main('branch')].filter(Boolean).join(' · ') || '(unknown)';
    return [thread.threadId, { ...thread, ...spentOn(own), place, agent: labelOf(data, 'agent', main('agent')) }];
  });
  return new Map(threads);
}

function ThreadFigure({ thread, isWide }: { thread: Thread; isWide?: boolean }): JSX.Element {
  const { threadId, place, began, agent, title, status, note, sentence, course } = thread;
  const facts = [began, agent, amountText(thread), status].filter(Boolean).join(' · ');
  const chart = useMemo(
    () =>
      course.length > 0
        ? { title: place, note: `${facts} · by request`, isWide, ...courseChart(unpack(course)) }
        : undefined,
    [thread],
  );
  const about = (
    <>
      {(title || note) && (
        <p>
          <b>{title}</b> {note}
        </p>
      )}
      <p>{sentence ?? 'Its requests are not in the log, so there is no chart.'}</p>
      <Command text={`tandem threads show ${shellQuote(threadId)}`} />
    </>
  );
  if (chart) return <Figure chart={chart}>{about}</Figure>;
  return (
    <article class="card item">
      <h3>
        {place} <span class="quiet">{facts}</span>
      </h3>
      {about}
    </article>
  );
}

export function OpenThread({ thread }: { thread: Thread }): JSX.Element {
  const { change } = usePage();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} closedby="any" aria-label={thread.place} onClose={() => change?.({ thread: null })}>
      <button type="button" class="chip" onClick={() => dialog.current?.close()}>
        Close
      </button>
      <ThreadFigure thread={thread} isWide />
    </dialog>
  );
}

export function ThreadList({ uses, threads }: { uses: UseCell[]; threads: Threads }): JSX.Element | null {
  const own = chosen(uses, usePage());
  const rows = rowsBy(own, ({ thread }) => thread, spentOn)
    .flatMap((row) => {
      const thread = threads.get(row.name);
      return thread ? { ...row, thread } : [];
    })
    .sort((a, b) => b.costUsd - a.costUsd);
  if (rows.length === 0) return null;
  type Row = (typeof rows)[number];
  const words = (title: string, text: (thread: Thread) => string): Column<Row> =>
    wordColumn(title, ({ thread }) => text(thread));
  const whole = spentOn(own).costUsd;
  const unlisted = whole - spentOn(rows).costUsd;
  const columns: Column<Row>[] = [
    words('Thread', ({ place, title }) => (title ? `${place} · ${title}` : place)),
    words('Began', ({ began }) => began),
    words('Agent', ({ agent }) => agent),
    { title: 'Requests', align: 'right', value: ({ requests }) => requests, cell: ({ requests }) => grouped(requests) },
    TOKENS,
    ...costColumns(whole),
  ];
  return (
    <section id="threads">
      <h2>
        Threads <span class="quiet">{grouped(rows.length)}</span>
      </h2>
      <Table
        id="threads"
        rows={rows}
        columns={columns}
        sort="-Cost"
        shown={SHOWN_ROWS}
        choose={({ name }) => ({ changes: { thread: name } })}
        bar={({ costUsd }) => costUsd}
      />
      {unlisted >= 0.005 && (
        <p class="quiet">Another {money(unlisted)} is not listed here. "tandem usage --by=thread" has every thread.</p>
      )}
      <div class="charts">
        {rows
          .slice(0, CHARTED)
          .map(({ name, thread }) => thread.course.length > 0 && <ThreadFigure key={name} thread={thread} />)}
      </div>
    </section>
  );
}
