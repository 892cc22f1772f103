import * as Plot from '@observablehq/plot';
import type { ComponentChildren, JSX, TargetedPointerEvent } from 'preact';
import { useMemo } from 'preact/hooks';
import { roughly } from '../../system/text.ts';
import { DAY_MS, isoTime } from '../../system/time.ts';
import { usePage } from './view.ts';

const WIDTHS = { least: 240, usual: 500, wide: 1034 };
/** What the page and a card take of the window's width. */
const PADDING = 60;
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
  isWide?: boolean;
  legend?: Legend;
  options: (width: number) => Plot.PlotOptions;
}

function drawing({ title, options, legend, isWide }: Chart, screen: number, document: Document): string {
  const width = Math.min(Math.max(screen - PADDING, WIDTHS.least), isWide ? WIDTHS.wide : WIDTHS.usual);
  const svg = Plot.plot({
    document,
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
  return svg.outerHTML;
}

interface Props {
  /** It is drawn again only when this is another object. */
  chart: Chart | undefined;
  /** Stands below the drawing. */
  children?: ComponentChildren;
  /** Is told how far along the drawing a click was, from 0 to 1. */
  onPick?: (along: number) => void;
}

/** Text in a drawing shrinks with it, so each width of screen gets a drawing of its own. */
export function Figure({ chart, children, onPick }: Props): JSX.Element | null {
  const { screens, document } = usePage();
  const drawings = useMemo(() => chart && screens.map((screen) => drawing(chart, screen, document)), [chart, screens]);
  if (!chart) return null;
  const pick = ({ clientX, currentTarget }: TargetedPointerEvent<HTMLElement>): void => {
    const { left, width } = currentTarget.getBoundingClientRect();
    onPick?.((clientX - left) / width);
  };
  return (
    <figure class={chart.isWide ? 'card wide' : 'card'}>
      <figcaption>
        <h3>{chart.title}</h3> <span class="quiet">{chart.note}</span>
      </figcaption>
      {drawings?.map((svg) => (
        <div class="drawing" onPointerUp={pick} dangerouslySetInnerHTML={{ __html: svg }} />
      ))}
      <ul class="legend">
        {[...(chart.legend ?? [])].map(([name, background]) => (
          <li>
            <i style={{ background }} />
            {name}
          </li>
        ))}
      </ul>
      {children}
    </figure>
  );
}

export const axisMoney = (usd: number): string => `$${usd >= 10 ? roughly(usd, 3) : Number(usd.toPrecision(2))}`;

/** "May 20" */
export function shortDay(time: Date): string {
  const [, day, month] = time.toUTCString().split(' ');
  return `${month} ${Number(day)}`;
}

export const timeAxis = (width: number): Plot.ScaleOptions => ({
  type: 'utc',
  ticks: Math.floor(width / PIXELS_PER_DATE / 1.5),
  tickFormat: (time: Date) => (time.getTime() % DAY_MS ? isoTime(time).slice(11, 16) : shortDay(time)),
  ...BARE_AXIS,
});
