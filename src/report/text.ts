import { renderTable } from '../system/table.ts';
import { oneLine } from '../system/text.ts';
import type { Block } from './blocks.ts';

function blockText(block: Block): string {
  switch (block.kind) {
    case 'heading':
      return `${oneLine(block.text)}\n${'─'.repeat(oneLine(block.text).length)}`;
    case 'paragraph':
      return oneLine(block.text);
    case 'list':
      return block.items.map(oneLine).join('\n');
    case 'table':
      return renderTable(
        block.rows,
        block.columns.map((column, index) => ({ ...column, cell: (row: string[]) => row[index] })),
      );
    case 'item': {
      const lines = [...block.lines, ...(block.command ? [`$ ${block.command}`] : [])];
      const indent = `\n${' '.repeat(block.marker.length + 1)}`;
      return [`${block.marker} ${block.title}`, ...lines].map(oneLine).join(indent);
    }
  }
}

export function asText(blocks: Block[]): string {
  return blocks
    .map((block, index) => `${blockText(block)}${block.kind === 'heading' || index === blocks.length - 1 ? '' : '\n'}`)
    .join('\n');
}
