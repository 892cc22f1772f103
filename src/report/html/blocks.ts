import type { Block } from '../blocks.ts';
import { html, type Markup } from './markup.ts';

/** Each word is a box, so that a line breaks between words before it breaks at a hyphen. */
export function commandBox(command?: string): Markup | undefined {
  if (!command) return undefined;
  const words = command.split(' ').map((word, index) => [index > 0 && html` `, html`<span>${word}</span>`]);
  return html`<pre class="command"><code>${words}</code></pre>`;
}

function blockHtml(block: Block): Markup {
  switch (block.kind) {
    case 'heading':
      return html`<h2>${block.text}</h2>`;
    case 'paragraph':
      return html`<p class="quiet">${block.text}</p>`;
    case 'list':
      return html`<ul class="quiet">${block.items.map((item) => html`<li>${item}</li>`)}</ul>`;
    case 'table': {
      const kind = (index: number): string => (block.columns[index]?.align ? 'figure' : 'words');
      const head = block.columns.map(({ title }, index) => html`<th scope="col" class="${kind(index)}">${title}</th>`);
      const rows = block.rows.map((row) => row.map((cell, index) => html`<td class="${kind(index)}">${cell}</td>`));
      return html`<div class="card sheet" tabindex="0"><table>
<thead><tr>${head}</tr></thead><tbody>${rows.map((cells) => html`<tr>${cells}</tr>`)}</tbody></table></div>`;
    }
    case 'item': {
      const { marker, title } = block;
      // A marker is a label such as "Note:", or a date.
      const head = marker.endsWith(':') ? html`${marker} ${title}` : html`${title} <time>${marker}</time>`;
      return html`<article class="card item"><h3>${head}</h3>
${block.lines.map((line) => html`<p>${line}</p>`)}${commandBox(block.command)}</article>`;
    }
  }
}

export function section(blocks: Block[], className = ''): Markup | false {
  return blocks.length > 0 && html`<section class="${className}">${blocks.map(blockHtml)}</section>\n`;
}
