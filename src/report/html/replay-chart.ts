import * as Plot from '@observablehq/plot';
import type { Candidate } from '../../analyze/candidate.ts';
import { DAY_MS, isoTime } from '../../system/time.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { axisMoney, BARE_AXIS, type Chart, FAINT_GRID, PIXELS_PER_DATE, shortDay } from './chart.ts';

const [ACTUAL, REPLAYED] = ['var(--rest)', 'var(--series-3)'];

/** The agent's running cost as it was, against what it would have been with the fix. */
export function replayChart({ replay = [], saving }: Candidate): Chart | undefined {
  const total = replay.at(-1)?.actual;
  if (replay.length < 2 || !total) return undefined;
  const points = replay.map(({ ts, actual, replayed }) => ({ time: new Date(ts), actual, replayed }));
  const tickFormat = (time: Date): string => (time.getTime() % DAY_MS ? isoTime(time).slice(11, 16) : shortDay(time));
  return {
    title: 'Replay',
    note: `${AGENT_LABELS[saving.agent]}'s cost so far`,
    legend: new Map([
      ['as it happened', ACTUAL],
      ['with the fix', REPLAYED],
    ]),
    options: (width) => ({
      height: 130,
      x: { type: 'utc', ticks: Math.floor(width / PIXELS_PER_DATE / 1.5), tickFormat, ...BARE_AXIS },
      y: { zero: true, ticks: 3, tickFormat: axisMoney, ...BARE_AXIS },
      marks: [
        Plot.gridY({ ticks: 3, ...FAINT_GRID }),
        Plot.areaY(points, { x: 'time', y1: 'replayed', y2: 'actual', fill: REPLAYED, fillOpacity: 0.16 }),
        Plot.line(points, { x: 'time', y: 'actual', stroke: ACTUAL, strokeWidth: 2 }),
        Plot.line(points, { x: 'time', y: 'replayed', stroke: REPLAYED, strokeWidth: 2 }),
      ],
    }),
  };
}
