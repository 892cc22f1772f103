import type { JSX } from 'preact';
import type { DelegationCell } from '../../analyze/detail.ts';
import type { Totals } from '../../analyze/totals.ts';
import { count, grouped, percent, roughly } from '../../system/text.ts';
import { headlines } from '../figures.ts';
import { knownFigures, mostIn, workLabel } from '../sections/breakdowns.ts';
import { Blocks, Tiles } from './blocks.tsx';
import { Figure, type Legend, SERIES_COLORS } from './chart.tsx';
import { DayBars, type DayPart } from './day-bars.tsx';
import { durationsChart } from './durations-chart.ts';
import { largestFirst, rowsBy, totalsOf } from './sums.ts';
import { type Column, namedColumn, Table, wordColumn } from './table.tsx';
import { choosing, facetColumn } from './usage.tsx';
import { chosen, chosenDays, isNarrowed, usePage } from './view.ts';

const SHOWN_ROWS = 7;
const [OTHER_SKILLS, OTHER_FAILURES, NO_FAILURE] = ['other skills', 'other failures', 'cancelled or fell back'];
const FAILURE_COLORS = ['var(--high)', 'var(--medium)', 'var(--series-4)'];

type Row = Totals & { name: string; elapsedMs: number[] };

const skillOf = ({ skill, work }: DelegationCell): string => skill ?? workLabel(work);
const tokensOf = ({ inputTokens, outputTokens }: DelegationCell): number => (inputTokens ?? 0) + (outputTokens ?? 0);
const wholeTick = (amount: number): string => (Number.isInteger(amount) ? roughly(amount) : '');

/** The largest get a colour each, which stays theirs whatever is chosen. */
function colorsFor(parts: DayPart[], colors: string[]): Legend {
  const largest = largestFirst(parts).slice(0, colors.length);
  return new Map(largest.map(({ name }, index) => [name, colors[index] ?? '']));
}

const tokenParts = (cells: DelegationCell[]): DayPart[] =>
  cells.map((cell) => ({ day: cell.day, name: skillOf(cell), amount: tokensOf(cell) }));

const failureParts = (cells: DelegationCell[]): DayPart[] =>
  cells.flatMap(({ day, failures }) => failures.map(({ cause, turns }) => ({ day, name: cause, amount: turns })));

const orElse = (parts: DayPart[], legend: Legend, name: string): DayPart[] =>
  parts.map((part) => (legend.has(part.name) ? part : { ...part, name }));

function Charts({ all, own, skills }: { all: DelegationCell[]; own: DelegationCell[]; skills: Row[] }): JSX.Element {
  const page = usePage();
  const span = chosenDays(page) ?? page.data.days;
  const colors = colorsFor(tokenParts(all), SERIES_COLORS);
  const causes = colorsFor(failureParts(all), FAILURE_COLORS);
  const outcomes = own.flatMap(({ day, ok, cancelled, fallbacks, unknown }) => [
    { day, name: NO_FAILURE, amount: cancelled + fallbacks },
    { day, name: 'ok', amount: ok },
    { day, name: 'unknown', amount: unknown },
  ]);
  const outcomeColors = new Map([
    ...causes,
    [OTHER_FAILURES, 'var(--rest)'],
    [NO_FAILURE, 'var(--series-1)'],
    ['ok', 'var(--ok)'],
    ['unknown', 'var(--faint)'],
  ]);
  return (
    <div class="charts">
      {own.some(tokensOf) && (
        <DayBars
          title="Tokens"
          parts={orElse(tokenParts(own), colors, OTHER_SKILLS)}
          legend={new Map([...colors, [OTHER_SKILLS, 'var(--rest)']])}
          span={span}
          format={(tokens) => count(tokens, 'token')}
          tick={wholeTick}
        />
      )}
      <DayBars
        title="Outcomes"
        parts={[...orElse(failureParts(own), causes, OTHER_FAILURES), ...outcomes]}
        legend={outcomeColors}
        span={span}
        format={(turns) => count(turns, 'turn')}
        tick={wholeTick}
      />
      <Figure chart={durationsChart(skills, colors)} />
    </div>
  );
}

function Failures({ totals, skills }: { totals: Totals; skills: Row[] }): JSX.Element | null {
  const rows = totals.failures.map(({ cause, turns }) => ({ name: cause, turns, most: mostIn(skills, cause) }));
  const value = ({ turns }: { turns: number }): number => turns;
  const columns: Column<(typeof rows)[number]>[] = [
    namedColumn('Cause of failure'),
    { title: 'Turns', align: 'right', value, cell: ({ turns }) => grouped(turns) },
    { title: 'Share', align: 'right', value, cell: ({ turns }) => percent(turns / totals.failed) },
    wordColumn('Most in', ({ most }) => most),
  ];
  return rows.length > 0 ? (
    <Table id="failures" rows={rows} columns={columns} sort="-Turns" shown={SHOWN_ROWS} />
  ) : null;
}

export function Delegations({ cells }: { cells: DelegationCell[] }): JSX.Element {
  const page = usePage();
  const { data, view } = page;
  const own = chosen(cells, page);
  // The window before is known only as a whole.
  const previous = isNarrowed(view) ? null : data.previous;
  const totals = totalsOf(own);
  const tiles = headlines(totals, previous).map(({ label, now, before, change }) => ({
    label,
    figure: now,
    note: before && (change === 'same' ? 'as before' : `${change ?? ''} from ${before}`),
  }));
  const skills = rowsBy(own, skillOf, totalsOf).sort((a, b) => b.total - a.total);
  const figures = knownFigures(skills);
  const breakdown = (facet: 'model' | 'project' | 'day'): JSX.Element | false =>
    cells.some((cell) => cell[facet] !== cells[0]?.[facet]) && (
      <Table
        id={`delegated-${facet}`}
        rows={rowsBy(own, (cell) => cell[facet], totalsOf)}
        columns={[facetColumn(page, facet), ...figures]}
        sort={facet === 'day' ? '-Day' : '-Turns'}
        shown={SHOWN_ROWS}
        choose={choosing(page, facet)}
      />
    );
  return (
    <section>
      <h2>Delegations {previous && <span class="quiet">against the {count(data.window.days, 'day')} before</span>}</h2>
      {!isNarrowed(view) && <Blocks of={data.sections.delegations} />}
      {own.length > 0 || previous ? <Tiles of={tiles} /> : <p class="quiet">None in what you chose.</p>}
      {own.length > 0 && (data.delegationsMatter || view.has('origin')) && (
        <>
          <Charts all={cells} own={own} skills={skills} />
          <Table
            id="skills"
            rows={skills}
            columns={[namedColumn('Skill'), ...figures]}
            sort="-Turns"
            shown={SHOWN_ROWS}
          />
          <Failures totals={totals} skills={skills} />
          {(['model', 'project', 'day'] as const).map(breakdown)}
        </>
      )}
    </section>
  );
}
