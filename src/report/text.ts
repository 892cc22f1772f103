import { renderTable, widthOf } from '../system/table.ts';
import { oneLine } from '../system/text.ts';
import type { Block } from './blocks.ts';

const WIDTH = 80;
const GAP = 2;
const INDENT = '   ';

/** Breaks only at spaces, so that a path or an id can still be copied. */
function wrapped(text: string, indent = ''): string {
  const line = new RegExp(`\\S.{0,${WIDTH - indent.length - 1}}(?= |$)|\\S+`, 'gu');
  return (oneLine(text).match(line) ?? []).join(`\n${indent}`);
}

/** Narrows the widest column of words until the table fits. Figures are never cut. */
function tableText({ columns, rows }: Extract<Block, { kind: 'table' }>): string {
  const sized = columns.map((column, index) => ({
    ...column,
    cell: (row: string[]) => row[index],
    width: column.align
      ? Math.max(column.title.length, ...rows.map((row) => row[index]?.length ?? 0))
      : widthOf(rows, { title: column.title, cell: (row) => row[index] }),
  }));
  const excess = (): number => sized.reduce((sum, { width }) => sum + width + GAP, -GAP) - WIDTH;
  const words = sized.filter(({ align }) => !align);
  while (excess() > 0) {
    const [widest] = words.toSorted((a, b) => b.width - a.width);
    if (!widest || widest.width <= widest.title.length) break;
    widest.width--;
  }
  return renderTable(rows, sized);
}

function blockText(block: Block): string {
  switch (block.kind) {
    case 'heading':
      return `${oneLine(block.text)}\n${'─'.repeat(oneLine(block.text).length)}`;
    case 'paragraph':
      return wrapped(block.text);
    case 'list':
      return block.items.map((item) => wrapped(item, '  ')).join('\n');
    case 'table':
      return tableText(block);
    case 'item': {
      const lines = [`${block.marker} ${block.title}`, ...block.lines].map((line) => wrapped(line, INDENT));
      return [...lines, ...(block.command ? [`$ ${oneLine(block.command)}`] : [])].join(`\n${INDENT}`);
    }
  }
}

export function asText(blocks: Block[]): string {
  // A heading's own text follows it at once, and everything else after a blank line.
  const gapAfter = (block: Block, next?: Block): string =>
    !next || (block.kind === 'heading' && next.kind !== 'heading') ? '' : '\n';
  return blocks.map((block, index) => `${blockText(block)}${gapAfter(block, blocks[index + 1])}`).join('\n');
}
