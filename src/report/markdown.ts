import { oneLine } from '../system/text.ts';
import type { Block } from './blocks.ts';

const escaped = (text: string): string => oneLine(text).replace(/[\\`*_[\]<>|&~#]/g, '\\$&');
const bullets = (lines: string[]): string => lines.map((line) => `- ${escaped(line)}`).join('\n');
const tableRow = (cells: string[]): string => `| ${cells.join(' | ')} |`;

function blockMarkdown(block: Block, index: number): string {
  switch (block.kind) {
    case 'heading':
      return `${index === 0 ? '#' : '##'} ${escaped(block.text)}`;
    case 'paragraph':
      return escaped(block.text);
    case 'list':
      return bullets(block.items);
    case 'table':
      return [
        tableRow(block.columns.map(({ title }) => escaped(title))),
        tableRow(block.columns.map(({ align }) => (align ? '--:' : '---'))),
        ...block.rows.map((row) => tableRow(row.map(escaped))),
      ].join('\n');
    case 'item':
      return [
        `### ${escaped(`${block.marker} ${block.title}`)}`,
        bullets(block.lines),
        ...(block.command ? [`\`\`\`sh\n${oneLine(block.command)}\n\`\`\``] : []),
      ].join('\n\n');
  }
}

export function asMarkdown(blocks: Block[]): string {
  return blocks.map(blockMarkdown).join('\n\n');
}
