import Table from 'cli-table3';
import { oneLine } from './text.ts';

export interface Column<T> {
  title: string;
  /** Null prints as a dash: unknown. */
  cell: (item: T) => string | number | null | undefined;
  align?: 'right';
  /** Longer cells are cut. */
  maxWidth?: number;
  /** The same, but the column is this wide even if no cell is. */
  width?: number;
}

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
const BORDERLESS = { ...Object.fromEntries(BORDERS.split(' ').map((border) => [border, ''])), middle: '  ' };

/** The width of one column as it is drawn: a character can be two cells wide. */
export function widthOf<T>(items: T[], { title, cell }: Column<T>): number {
  // Aligned to the right, a heading of one cell is padded to the column's width.
  const drawn = renderTable(items, [{ title: '.', cell, align: 'right' }]);
  return Math.max(title.length, drawn.indexOf('\n'));
}

export function renderTable<T>(items: T[], columns: Column<T>[]): string {
  const rows = items.map((item) => columns.map(({ cell }) => oneLine(String(cell(item) ?? '-'))));
  const table = new Table({
    head: columns.map(({ title }) => oneLine(title)),
    colAligns: columns.map(({ align }) => align ?? 'left'),
    colWidths: columns.map((column) =>
      column.maxWidth && widthOf(items, column) > column.maxWidth ? column.maxWidth : (column.width ?? null),
    ),
    chars: BORDERLESS,
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  });
  for (const row of rows) table.push(row);
  return table.toString().replace(/ +$/gm, '');
}
