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
const BORDERLESS = Object.fromEntries(BORDERS.split(' ').map((border) => [border, '']));
const GAP = '  ';

/** The library's time grows with the square of a table's rows, so it gets only the cells that are hard to draw. */
function draw(lines: string[], width: number | null, align: 'left' | 'right'): string {
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  const table = new Table({ colAligns: [align], colWidths: [width], chars: BORDERLESS, style });
  table.push(...lines.map((line) => [line]));
  return table.toString();
}

const isAscii = (text: string): boolean => /^[ -~]*$/.test(text);

/** A character can be two cells wide. A dot above the text, aligned to the right, is padded to the same width. */
const widthOfText = (text: string): number =>
  isAscii(text) ? text.length : draw(['.', text], null, 'right').indexOf('\n');

function fitted(text: string, width: number, align: 'left' | 'right' = 'left'): string {
  // The library can cut an emoji in half.
  if (!isAscii(text) || text.length > width) return draw([text], width, align).replace(/[\ud800-\udbff]…/, '… ');
  return align === 'right' ? text.padStart(width) : text.padEnd(width);
}

const textsOf = <T>(items: T[], { title, cell }: Column<T>): string[] =>
  [title, ...items.map((item) => String(cell(item) ?? '-'))].map(oneLine);

const widest = (texts: string[]): number => texts.reduce((most, text) => Math.max(most, widthOfText(text)), 1);

/** The width of a column if nothing is cut. */
export const widthOf = <T>(items: T[], column: Column<T>): number => widest(textsOf(items, column));

export function renderTable<T>(items: T[], columns: Column<T>[]): string {
  const drawn = columns.map((column) => {
    const texts = textsOf(items, column);
    const width = column.width ?? Math.min(widest(texts), column.maxWidth ?? Infinity);
    return texts.map((text) => fitted(text, width, column.align));
  });
  const lineAt = (_: unknown, row: number): string =>
    drawn
      .map((cells) => cells[row])
      .join(GAP)
      .trimEnd();
  return Array.from({ length: items.length + 1 }, lineAt).join('\n');
}
