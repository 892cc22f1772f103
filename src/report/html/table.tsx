import type { ComponentChildren, JSX } from 'preact';
import { grouped } from '../../system/text.ts';
import { type Changes, usePage } from './view.ts';

export interface Column<Row> {
  title: string;
  /** Null shows as a dash: unknown. */
  cell: (row: Row) => ComponentChildren;
  /** What it sorts by. */
  value: (row: Row) => number | string | null;
  align?: 'right';
}

export const wordColumn = <Row,>(title: string, value: (row: Row) => string): Column<Row> => ({
  title,
  value,
  cell: value,
});

export const namedColumn = (title: string, label = (name: string): string => name): Column<{ name: string }> =>
  wordColumn(title, ({ name }) => label(name));

interface Props<Row> {
  /** Names the table in the address. */
  id: string;
  rows: Row[];
  columns: Column<Row>[];
  /** A column's title, after a minus for the largest first. */
  sort?: string;
  /** How many rows it has until it is opened. */
  shown?: number;
  /** What a click on a row does. */
  choose?: (row: Row) => { changes: Changes; isChosen?: boolean; hint?: string };
  /** The length of a bar behind the row's name. */
  bar?: (row: Row) => number;
}

const LONGEST_BAR_PERCENT = 94;
const collator = new Intl.Collator('en', { numeric: true });

function sorted<Row>(rows: Row[], { value }: Column<Row>, direction: number): Row[] {
  const compare = (a: number | string | null, b: number | string | null): number => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return direction * (typeof a === 'number' ? a - Number(b) : collator.compare(a, String(b)));
  };
  return rows.toSorted((a, b) => compare(value(a), value(b)));
}

export function Table<Row extends { name: string }>(props: Props<Row>): JSX.Element {
  const { id, rows, columns, shown = 15, choose, bar } = props;
  const { view, change } = usePage();
  const sort = view.get(`sort.${id}`) ?? props.sort ?? '';
  const isFalling = sort.startsWith('-');
  const by = columns.find(({ title }) => title === sort.replace(/^-/, ''));
  // A button for one more row would take as much room as the row.
  const isLong = rows.length > shown + 1;
  const isOpen = !isLong || view.has(`all.${id}`);
  const longest = rows.reduce((most, row) => Math.max(most, bar?.(row) ?? 0), Number.MIN_VALUE);
  const ordered = by ? sorted(rows, by, isFalling ? -1 : 1) : rows;
  const visible = ordered.filter((row, index) => isOpen || index < shown || choose?.(row).isChosen);

  const head = (column: Column<Row>): JSX.Element => {
    const next = (column === by ? !isFalling : column.align) ? `-${column.title}` : column.title;
    const order = isFalling ? 'descending' : 'ascending';
    return (
      <th scope="col" class={column.align} aria-sort={column === by ? order : undefined}>
        <Action onClick={() => change?.({ [`sort.${id}`]: next })}>{column.title}</Action>
      </th>
    );
  };
  const line = (row: Row): JSX.Element => {
    const [name, ...figures] = columns;
    const { changes, isChosen, hint } = choose?.(row) ?? {};
    return (
      <tr
        key={row.name}
        class={isChosen ? 'chosen' : changes && change && 'choice'}
        onClick={changes && (() => change?.(changes))}
      >
        <th
          scope="row"
          title={hint}
          style={bar && { '--part': `${Math.round((LONGEST_BAR_PERCENT * bar(row)) / longest)}%` }}
        >
          {changes ? <Action aria-pressed={isChosen}>{name?.cell(row)}</Action> : <span>{name?.cell(row)}</span>}
        </th>
        {figures.map(({ cell, align }) => (
          <td class={align}>{cell(row) ?? '-'}</td>
        ))}
      </tr>
    );
  };
  const all = grouped(rows.length);
  return (
    <div class="card sheet" data-table={id}>
      <table>
        <thead>
          <tr>{columns.map(head)}</tr>
        </thead>
        <tbody>{visible.map(line)}</tbody>
      </table>
      {isLong && (
        <p class="more">
          <Action aria-expanded={isOpen} onClick={() => change?.({ [`all.${id}`]: isOpen ? null : '' })}>
            {change ? (isOpen ? 'Show fewer' : `Show all ${all}`) : `${shown} of ${all}`}
          </Action>
        </p>
      )}
    </div>
  );
}

/** A button, which is plain text to a reader without scripts. */
export function Action(props: JSX.IntrinsicElements['button']): JSX.Element {
  return usePage().change ? <button type="button" {...props} /> : <span>{props.children}</span>;
}
