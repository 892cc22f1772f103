// Where all the use went. Each table narrows the page to the row that is clicked.

import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { DividedCell, Facet, UseCell } from '../../analyze/detail.ts';
import { sumOver } from '../../system/groups.ts';
import { count, grouped, roughly } from '../../system/text.ts';
import { DAY_MS } from '../../system/time.ts';
import { amountText, capitalised, money, shareText, tokenText } from '../figures.ts';
import { Blocks, Tiles } from './blocks.tsx';
import { axisMoney, Figure } from './chart.tsx';
import { DayBars } from './day-bars.tsx';
import { unpack } from './packed.ts';
import { quotaChart } from './quota-chart.ts';
import { merged, rowsBy, type Spent, spentOn } from './sums.ts';
import { type Column, namedColumn, Table } from './table.tsx';
import { allows, type Changes, chosen, chosenDays, FACETS, labelOf, type Setting, usePage } from './view.ts';

const SHOWN_ROWS = 6;
const AGENT_COLORS = { claude: 'var(--series-2)', codex: 'var(--series-1)' };

interface Props {
  uses: UseCell[];
}

export function costColumns(wholeUsd: number): Column<Pick<Spent, 'costUsd' | 'estimatedUsd'>>[] {
  const value = ({ costUsd }: Pick<Spent, 'costUsd'>): number => costUsd;
  return [
    { title: 'Cost', align: 'right', value, cell: amountText },
    { title: 'Share', align: 'right', value, cell: ({ costUsd }) => shareText(costUsd / wholeUsd || 0) },
  ];
}

export const TOKENS: Column<Spent> = {
  title: 'Tokens',
  align: 'right',
  value: ({ tokens }) => tokens,
  cell: ({ tokens }) => tokenText(tokens),
};

export function facetColumn({ data }: Setting, facet: Facet | 'day'): Column<{ name: string }> {
  return namedColumn(capitalised(facet), facet === 'day' ? undefined : (name) => labelOf(data, facet, name));
}

/** A click on a row chooses it, and a second lets it go. */
export function choosing(page: Setting, facet: Facet | 'day') {
  const keys = facet === 'day' ? ['from', 'to'] : [facet];
  return ({ name }: { name: string }): { changes: Changes; isChosen: boolean; hint: string } => {
    const isChosen = keys.every((key) => page.view.get(key) === name);
    const changes = Object.fromEntries(keys.map((key) => [key, isChosen ? null : name]));
    return { changes, isChosen, hint: name };
  };
}

function Breakdown({ uses, facet }: Props & { facet: Facet | 'day' }): JSX.Element {
  const page = usePage();
  const rows = rowsBy(chosen(uses, page, facet === 'day' ? undefined : facet), (cell) => cell[facet], spentOn);
  const whole = spentOn(rows).costUsd;
  return (
    <Table
      id={facet}
      rows={rows}
      columns={[facetColumn(page, facet), TOKENS, ...costColumns(whole)]}
      sort={facet === 'day' ? '-Day' : '-Cost'}
      shown={SHOWN_ROWS}
      choose={choosing(page, facet)}
      bar={({ costUsd }) => costUsd}
    />
  );
}

interface PartsProps extends Props {
  id: string;
  title: string;
  names: string[];
  cells: DividedCell[];
}

/** Every use has some of each part, so a part cannot be chosen, and each has its share of the estimates. */
function Parts({ id, title, names, cells, uses }: PartsProps): JSX.Element {
  const whole = spentOn(chosen(uses, usePage()));
  const own = chosen(cells, usePage());
  const parts = names.map((name, index) => ({ name, amount: sumOver(own, ({ partsUsd }) => partsUsd[index]) }));
  const rows = merged(parts).flatMap(({ name, amount }) =>
    amount > 0 ? { name, costUsd: amount, estimatedUsd: (amount * whole.estimatedUsd) / whole.costUsd } : [],
  );
  const columns = [namedColumn(title), ...costColumns(sumOver(parts, ({ amount }) => amount))];
  return <Table id={id} rows={rows} columns={columns} sort="-Cost" shown={SHOWN_ROWS} bar={({ costUsd }) => costUsd} />;
}

export function Headline({ uses }: Props): JSX.Element {
  const own = chosen(uses, usePage());
  const { requests, tokens, costUsd, estimatedUsd } = spentOn(own);
  const days = new Set(own.map(({ day }) => day)).size;
  const share = own.length < uses.length && `${shareText(costUsd / spentOn(uses).costUsd || 0)} of all`;
  const tiles = [
    { label: 'Cost', figure: amountText({ costUsd, estimatedUsd }), note: share || 'at API prices' },
    {
      label: 'A day',
      figure: amountText({ costUsd, estimatedUsd }, 1 / (days || 1)),
      note: `on ${count(days, 'day')} with use`,
    },
    { label: 'Tokens', figure: tokenText(tokens), note: 'in and out' },
    { label: 'Requests', figure: grouped(requests), note: requests > 0 && `${roughly(tokens / requests)} tokens each` },
  ];
  return <Tiles of={tiles} />;
}

export function Quota(): JSX.Element {
  const page = usePage();
  const { quota, window, days, zoneMs } = page.data;
  const [from = 0, to = 0] = (chosenDays(page) ?? days).map((day) => Date.parse(day) + zoneMs);
  const chart = useMemo(() => quotaChart(quota, Date.parse(window.until), { from, to: to + DAY_MS }), [from, to]);
  return <Figure chart={allows(page.view, 'agent', 'codex') ? chart : undefined} />;
}

/** A breakdown with one row only repeats the total, but a project and a model are worth naming. */
function hasNews(uses: UseCell[], facet: Facet): boolean {
  const first = uses[0]?.[facet];
  return uses.some((use) => use[facet] !== first) || (first !== null && ['project', 'model'].includes(facet));
}

export function Usage({ uses }: Props): JSX.Element {
  const page = usePage();
  const { data, change } = page;
  const tools = useMemo(() => unpack(data.tools.cells), [data]);
  const label = (agent: string): string => labelOf(data, 'agent', agent);
  const parts = chosen(uses, page, 'day').map(({ day, agent, costUsd }) => ({
    day,
    name: label(agent),
    amount: costUsd,
  }));
  return (
    <section>
      <h2>Where it goes {change && <span class="quiet">Click a row, or drag over days, to narrow the page.</span>}</h2>
      <DayBars
        title="API-equivalent cost"
        isWide
        parts={parts}
        legend={new Map(Object.entries(AGENT_COLORS).map(([agent, color]) => [label(agent), color]))}
        span={data.days}
        format={money}
        tick={axisMoney}
      />
      <div class="breakdowns">
        {FACETS.map((facet) => hasNews(uses, facet) && <Breakdown uses={uses} facet={facet} />)}
        <Parts id="tool" title="Cause or tool" names={data.tools.names} cells={tools} uses={uses} />
        <Parts id="kind" title="Kind of token" names={data.kinds} cells={uses} uses={uses} />
        <Breakdown uses={uses} facet="day" />
      </div>
      <Blocks of={data.sections.unpriced} />
    </section>
  );
}
