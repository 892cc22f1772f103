import * as Plot from '@observablehq/plot';
import { grouped, truncate } from '../../system/text.ts';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../system/time.ts';
import { durationText } from '../figures.ts';
import { BARE_AXIS, type Chart, FAINT_GRID, type Legend } from './chart.tsx';
import { quantile } from './sums.ts';

const SHOWN_DURATIONS = 8;
const ROW_HEIGHT = 28;
const INSET = 6;

const DURATION_TICKS = [
  ...[1, 3, 10, 30].map((seconds) => seconds * SECOND_MS),
  ...[1, 3, 10, 30].map((minutes) => minutes * MINUTE_MS),
  ...[2, 8, 24].map((hours) => hours * HOUR_MS),
];

/** Each skill's times are in order. */
export function durationsChart(skills: { name: string; elapsedMs: number[] }[], colors: Legend): Chart | undefined {
  const durations = skills.filter(({ elapsedMs }) => elapsedMs.length > 0);
  if (durations.length === 0) return undefined;
  const boxes = durations.slice(0, SHOWN_DURATIONS).map(({ name, elapsedMs }, index) => {
    const percentilesMs = [0.05, 0.25, 0.5, 0.75, 0.95].map((share) => quantile(elapsedMs, share) ?? 0);
    const [p5 = 0, p25, p50, p75, p95 = 0] = percentilesMs.map((ms) => Math.max(ms, SECOND_MS));
    const title = `${name}, ${grouped(elapsedMs.length)} timed: median ${durationText(percentilesMs[2] ?? 0)}, p95 ${durationText(percentilesMs[4] ?? 0)}`;
    return { index, name, title, color: colors.get(name) ?? 'var(--rest)', p5, p25, p50, p75, p95 };
  });
  const [least, most] = [Math.min(...boxes.map(({ p5 }) => p5)), Math.max(...boxes.map(({ p95 }) => p95))];
  const domain = [
    DURATION_TICKS.findLast((ms) => ms <= least) ?? least,
    DURATION_TICKS.find((ms) => ms > most) ?? most,
  ];
  const inView = DURATION_TICKS.filter((ms) => ms >= (domain[0] ?? 0) && ms <= (domain[1] ?? 0));
  const ticks = inView.filter((_, index) => inView.length <= 6 || index % 2 === 0);
  return {
    title: 'Durations',
    isWide: true,
    note: 'median, middle half, 5th to 95th percentile',
    options: () => ({
      height: ROW_HEIGHT * boxes.length + 34,
      marginLeft: 108,
      x: { type: 'log', domain, axis: null },
      y: {
        type: 'band',
        padding: 0,
        tickFormat: (index) => truncate(boxes[index]?.name ?? '', 16),
        ...BARE_AXIS,
      },
      color: { type: 'identity' },
      marks: [
        Plot.axisX(ticks, {
          text: (ms) => durationText(ms).replace('60s', '1min'),
          ...BARE_AXIS,
        }),
        Plot.gridX(ticks, FAINT_GRID),
        Plot.ruleY(boxes, { y: 'index', x1: 'p5', x2: 'p95', stroke: 'color', strokeWidth: 2 }),
        Plot.barX(boxes, {
          y: 'index',
          x1: 'p25',
          x2: 'p75',
          fill: 'color',
          title: 'title',
          rx: 3,
          insetTop: INSET,
          insetBottom: INSET,
        }),
        Plot.tickX(boxes, { y: 'index', x: 'p50', strokeWidth: 2, insetTop: INSET - 2, insetBottom: INSET - 2 }),
      ],
    }),
  };
}
