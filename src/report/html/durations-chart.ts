import * as Plot from '@observablehq/plot';
import type { Detail } from '../../analyze/detail.ts';
import type { Report } from '../../improve/report.ts';
import { grouped, oneLine, truncate } from '../../system/text.ts';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../system/time.ts';
import { durationText, skillLabel } from '../figures.ts';
import { BARE_AXIS, type Chart, FAINT_GRID, skillColors } from './chart.ts';

const SHOWN_DURATIONS = 8;
const HEIGHT_OF_ROWS = 190;

const DURATION_TICKS = [
  ...[1, 3, 10, 30].map((seconds) => seconds * SECOND_MS),
  ...[1, 3, 10, 30].map((minutes) => minutes * MINUTE_MS),
  ...[2, 8, 24].map((hours) => hours * HOUR_MS),
];

export function durationsChart(report: Report, { durations }: Detail): Chart | undefined {
  if (durations.length === 0) return undefined;
  const colors = skillColors(report);
  const boxes = durations.slice(0, SHOWN_DURATIONS).map(({ skill, turns, percentilesMs }, index) => {
    const name = oneLine(skillLabel(skill));
    const [p5 = 0, p25, p50, p75, p95 = 0] = percentilesMs.map((ms) => Math.max(ms, SECOND_MS));
    const title = `${name}, ${grouped(turns)} timed: median ${durationText(percentilesMs[2])}, p95 ${durationText(percentilesMs[4])}`;
    return { index, name, title, color: colors.get(name) ?? 'var(--rest)', p5, p25, p50, p75, p95 };
  });
  const [least, most] = [Math.min(...boxes.map(({ p5 }) => p5)), Math.max(...boxes.map(({ p95 }) => p95))];
  const domain = [
    DURATION_TICKS.findLast((ms) => ms <= least) ?? least,
    DURATION_TICKS.find((ms) => ms > most) ?? most,
  ];
  const inView = DURATION_TICKS.filter((ms) => ms >= (domain[0] ?? 0) && ms <= (domain[1] ?? 0));
  const ticks = inView.filter((_, index) => inView.length <= 6 || index % 2 === 0);
  const inset = Math.max(2, (HEIGHT_OF_ROWS / boxes.length - 18) / 2);
  return {
    title: 'Durations',
    note: 'median, middle half, 5th to 95th percentile',
    options: () => ({
      height: HEIGHT_OF_ROWS + 34,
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
          insetTop: inset,
          insetBottom: inset,
        }),
        Plot.tickX(boxes, { y: 'index', x: 'p50', strokeWidth: 2, insetTop: inset - 2, insetBottom: inset - 2 }),
      ],
    }),
  };
}
