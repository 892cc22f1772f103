import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import type { Report } from '../../improve/report.ts';
import { oneLine, roughly } from '../../system/text.ts';
import { skillLabel } from '../figures.ts';
import { html, Markup } from './markup.ts';

/** Text in a drawing shrinks with it, so a phone gets a drawing of its own. */
const WIDTHS = { wide: 500, narrow: 320 };
const HEIGHT = 200;

export const PIXELS_PER_DATE = 64;
export const BARE_AXIS = { tickSize: 0, tickPadding: 7, label: null };
export const FAINT_GRID = { strokeOpacity: 0.14 };
export const SERIES_COLORS = [1, 2, 3, 4, 5, 6].map((number) => `var(--series-${number})`);

/** Each series' name and colour, in order. */
export type Legend = Map<string, string>;

export interface Chart {
  title: string;
  note: string;
  /** Stands below the drawing. */
  footer?: Markup;
  legend?: Legend;
  options: (width: number) => Plot.PlotOptions;
}

function drawing({ title, options, legend }: Chart, width: number): Markup {
  const svg = Plot.plot({
    document: parseHTML('<html></html>').document,
    className: 'plot',
    ariaLabel: title,
    width,
    height: HEIGHT,
    marginTop: 10,
    marginRight: 14,
    marginBottom: 24,
    marginLeft: 42,
    ...(legend && { color: { domain: [...legend.keys()], range: [...legend.values()] } }),
    ...options(width),
  });
  // The page's style sheet does this job.
  svg.querySelector('style')?.remove();
  svg.setAttribute('role', 'img');
  return new Markup(svg.outerHTML);
}

export function chartHtml(chart: Chart): Markup {
  const keys = [...(chart.legend ?? [])].map(
    ([name, color]) => html`<li><i style="background:${color}"></i>${name}</li>`,
  );
  return html`<figure class="card"><figcaption><h3>${chart.title}</h3> <span class="quiet">${chart.note}</span></figcaption>
${Object.entries(WIDTHS).map(([name, width]) => html`<div class="${name}">${drawing(chart, width)}</div>`)}
${keys.length > 0 && html`<ul class="legend">${keys}</ul>`}${chart.footer}</figure>\n`;
}

export const axisMoney = (usd: number): string => `$${usd >= 10 ? roughly(usd, 3) : Number(usd.toPrecision(2))}`;

/** "May 20" */
export function shortDay(time: Date): string {
  const [, day, month] = time.toUTCString().split(' ');
  return `${month} ${Number(day)}`;
}

/** The skills with the most tokens get a colour each, the same in every chart. */
export function skillColors({ skills }: Report): Legend {
  const largest = skills.toSorted((a, b) => (b.inputTokens ?? 0) - (a.inputTokens ?? 0));
  return new Map(
    SERIES_COLORS.flatMap((color, index) =>
      largest[index] ? [[oneLine(skillLabel(largest[index].skill)), color]] : [],
    ),
  );
}
