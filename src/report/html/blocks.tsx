import type { JSX } from 'preact';
import type { Block } from '../blocks.ts';
import { type Column, Table } from './table.tsx';

/** Each word is a box, so that a line breaks between words before it breaks at a hyphen. */
export function Command({ text }: { text?: string }): JSX.Element | null {
  if (!text) return null;
  return (
    <pre class="command">
      <code>{text.split(' ').map((word, index) => [index > 0 && ' ', <span>{word}</span>])}</code>
    </pre>
  );
}

/** A block's table has only text, such as "~$1,200" or "41k". */
function amountIn(text: string): number | null {
  const [, digits, unit = ' '] = text.match(/(\d[\d,.]*)([kMB])?/) ?? [];
  return digits ? Number(digits.replaceAll(',', '')) * 1000 ** ' kMB'.indexOf(unit) : null;
}

function shown(block: Block): JSX.Element {
  switch (block.kind) {
    case 'heading':
      return <h2>{block.text}</h2>;
    case 'paragraph':
      return <p class="quiet">{block.text}</p>;
    case 'list':
      return (
        <ul class="quiet">
          {block.items.map((item) => (
            <li>{item}</li>
          ))}
        </ul>
      );
    case 'table': {
      const columns = block.columns.map(
        ({ title, align }, index): Column<{ cells: string[] }> => ({
          title,
          align,
          cell: ({ cells }) => cells[index],
          value: ({ cells: { [index]: text = '' } }) => (align ? amountIn(text) : text),
        }),
      );
      const rows = block.rows.map((cells, index) => ({ name: String(index), cells }));
      return <Table id={columns.find(({ align }) => align)?.title ?? ''} rows={rows} columns={columns} />;
    }
    case 'item': {
      const { marker, title } = block;
      // A marker is a label such as "Note:", a date, or a bullet.
      return (
        <article class="card item">
          <h3>
            {marker.endsWith(':') ? `${marker} ${title}` : title}
            {/^\d/.test(marker) && [' ', <time>{marker}</time>]}
          </h3>
          {block.lines.map((line) => (
            <p>{line}</p>
          ))}
          <Command text={block.command} />
        </article>
      );
    }
  }
}

export function Blocks({ of, tone }: { of: Block[]; tone?: string }): JSX.Element | null {
  return of.length > 0 ? <section class={tone}>{of.map(shown)}</section> : null;
}

export interface Tile {
  label: string;
  figure: string | null;
  note?: string | false | null;
}

export function Tiles({ of }: { of: Tile[] }): JSX.Element {
  return (
    <dl class="tiles">
      {of.map(({ label, figure, note }) => (
        <div class="card">
          <dt>{label}</dt>
          <dd>{figure ?? 'unknown'}</dd>
          {note && <dd class="quiet">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}
