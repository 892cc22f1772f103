import type { Column } from '../system/table.ts';

/** What a section says, before any format. Every string is plain text, which the format escapes. */
export type Block =
  | { kind: 'heading'; text: string }
  | { kind: 'paragraph'; text: string }
  | { kind: 'list'; items: string[] }
  | { kind: 'table'; columns: Pick<Column<never>, 'title' | 'align'>[]; rows: string[][] }
  | { kind: 'item'; marker: string; title: string; lines: string[]; command?: string };

export const heading = (text: string): Block => ({ kind: 'heading', text });
export const paragraph = (text: string): Block => ({ kind: 'paragraph', text });

// A list or a section with nothing in it is left out.
export const list = (items: string[]): Block[] => (items.length > 0 ? [{ kind: 'list', items }] : []);
export const section = (title: string, blocks: Block[]): Block[] =>
  blocks.length > 0 ? [heading(title), ...blocks] : [];

export function table<T>(items: T[], columns: Column<T>[]): Block {
  return { kind: 'table', columns, rows: items.map((item) => columns.map(({ cell }) => String(cell(item) ?? '-'))) };
}
