import * as Plot from '@observablehq/plot';
import type { QuotaSeries } from '../../analyze/detail.ts';
import { DAY_MS, MINUTE_MS, type Span } from '../../system/time.ts';
import { BARE_AXIS, type Chart, FAINT_GRID, SERIES_COLORS, timeAxis } from './chart.tsx';

interface Point {
  name: string;
  at: number;
  used: number;
}

/** A window keeps its last reading until it resets, and is empty from then until the next. */
function pointsOf({ name, windowMinutes, readings }: QuotaSeries, until: number): Point[] {
  const point = (at: number, used: number): Point => ({ name, at, used });
  return readings.flatMap(({ at, usedPercent, resetsAt }, index) => {
    const time = Date.parse(at);
    const reset = Math.max(time, Date.parse(resetsAt ?? '') || time + windowMinutes * MINUTE_MS);
    const next = Date.parse(readings[index + 1]?.at ?? '') || until;
    return [
      point(time, usedPercent),
      ...(reset <= next ? [point(reset, 0), point(next, 0)] : [point(next, usedPercent)]),
    ];
  });
}

/** As a line, a window that resets several times a day would hide the others. */
const isBrief = ({ windowMinutes }: QuotaSeries): boolean => windowMinutes * MINUTE_MS < DAY_MS;

export function quotaChart(quota: QuotaSeries[], until: number, { from, to }: Span): Chart | undefined {
  const shown = quota.slice(0, SERIES_COLORS.length);
  if (shown.length === 0) return undefined;
  // The reading that holds at either end of the span is drawn up to that end.
  const inSpan = (all: Point[]): Point[] => {
    const first = all.findLastIndex(({ at }) => at <= from);
    const own = all.filter(({ at }, index) => index >= first && at <= to);
    const last = own.slice(-1).map((point) => ({ ...point, at: Math.min(to, until) }));
    return [...own, ...last].map((point) => ({ ...point, at: Math.max(point.at, from) }));
  };
  const points = (series: QuotaSeries[]): Point[] => series.flatMap((one) => inSpan(pointsOf(one, until)));
  const area = shown.filter(isBrief).slice(0, 1);
  const lines = shown.filter((series) => !area.includes(series));
  const colors = [...area.map(() => 'var(--faint)'), ...SERIES_COLORS];
  return {
    title: 'Quota used',
    isWide: true,
    note: `by the whole account; last read: ${shown.map(({ name, lastPercent }) => `${name} ${Math.round(lastPercent)}%`).join(', ')}`,
    legend: new Map([...area, ...lines].map(({ name }, index) => [name, colors[index] ?? ''])),
    options: (width) => ({
      x: { ...timeAxis(width), domain: [from, Math.min(to, until)] },
      y: { domain: [0, 100], clamp: true, ticks: 4, tickFormat: (used) => `${used}%`, ...BARE_AXIS },
      marks: [
        Plot.gridY({ ticks: 4, ...FAINT_GRID }),
        // The outline keeps a peak in view that is narrower than a pixel.
        Plot.areaY(points(area), { x: 'at', y1: 0, y2: 'used', fill: 'name', stroke: 'name', curve: 'step-after' }),
        Plot.line(points(lines), { x: 'at', y: 'used', stroke: 'name', strokeWidth: 2, curve: 'step-after' }),
      ],
    }),
  };
}
