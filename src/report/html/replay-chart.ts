import * as Plot from '@observablehq/plot';
import type { Candidate } from '../../analyze/candidate.ts';
import type { SavedInAll } from '../../improve/savings/verdict.ts';
import { DAY_MS, isoTime } from '../../system/time.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { savedAmount } from '../sections/saved.ts';
import { axisMoney, BARE_AXIS, type Chart, FAINT_GRID, PIXELS_PER_DATE, shortDay } from './chart.ts';

const [ACTUAL, REPLAYED] = ['var(--rest)', 'var(--series-3)'];

interface Point {
  time: Date;
  actual: number;
  replayed: number;
}

/** A running cost as it was, against a replay of it. */
function costChart(points: Point[], title: string, note: string, replayedName: string): Chart | undefined {
  if (points.length < 2 || !points.at(-1)?.actual) return undefined;
  const tickFormat = (time: Date): string => (time.getTime() % DAY_MS ? isoTime(time).slice(11, 16) : shortDay(time));
  return {
    title,
    note,
    legend: new Map([
      ['as it happened', ACTUAL],
      [replayedName, REPLAYED],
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

export function replayChart({ replay = [], saving }: Candidate): Chart | undefined {
  const points = replay.map((point) => ({ ...point, time: new Date(point.ts) }));
  return costChart(points, 'Replay', `${AGENT_LABELS[saving.agent]}'s cost so far`, 'with the fix');
}

export function savedChart({ agent, curve, ...saved }: SavedInAll['agents'][number]): Chart | undefined {
  const points = curve.map((point) => ({ ...point, time: new Date(point.time) }));
  return costChart(points, `${AGENT_LABELS[agent]}'s cost`, savedAmount(saved), 'without your changes');
}
