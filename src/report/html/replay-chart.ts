import * as Plot from '@observablehq/plot';
import { count, roughly } from '../../system/text.ts';
import { shareText } from '../figures.ts';
import { axisMoney, BARE_AXIS, type Chart, FAINT_GRID, timeAxis } from './chart.tsx';
import type { Choice, PageAdvice, SavedCurve } from './data.ts';

const [ACTUAL, REPLAYED] = ['var(--rest)', 'var(--series-3)'];
const HEIGHT = 140;

const runningCost = (width: number, marks: Plot.Markish[]): Plot.PlotOptions => ({
  height: HEIGHT,
  x: timeAxis(width),
  y: { zero: true, ticks: 3, tickFormat: axisMoney, ...BARE_AXIS },
  marks: [Plot.gridY({ ticks: 3, ...FAINT_GRID }), ...marks],
});

/** An agent's cost since the user's changes, against a replay without them. */
export function savedChart({ title, note, curve }: SavedCurve, isWide: boolean): Chart | undefined {
  if (curve.length < 2 || !curve.at(-1)?.actual) return undefined;
  return {
    title,
    note,
    isWide,
    legend: new Map([
      ['as it happened', ACTUAL],
      ['without your changes', REPLAYED],
    ]),
    options: (width) =>
      runningCost(width, [
        Plot.areaY(curve, { x: 'time', y1: 'replayed', y2: 'actual', fill: REPLAYED, fillOpacity: 0.16 }),
        Plot.line(curve, { x: 'time', y: 'actual', stroke: ACTUAL, strokeWidth: 2 }),
        Plot.line(curve, { x: 'time', y: 'replayed', stroke: REPLAYED, strokeWidth: 2 }),
      ]),
  };
}

/** What the fix would have saved as the window went on. */
export function savingChart({ replay = [] }: PageAdvice): Chart | undefined {
  const points = replay.map(({ ts, actual, replayed }) => ({ time: new Date(ts), saved: actual - replayed }));
  if (!points.some(({ saved }) => saved > 0)) return undefined;
  return {
    title: 'Replay',
    note: 'what it would have saved so far',
    options: (width) =>
      runningCost(width, [
        Plot.areaY(points, { x: 'time', y: 'saved', fill: REPLAYED, fillOpacity: 0.16 }),
        Plot.line(points, { x: 'time', y: 'saved', stroke: REPLAYED, strokeWidth: 2 }),
      ]),
  };
}

/** Each value's saving, and below it what that is paid for with. The values are as far apart as the slider's stops. */
export function choicesChart(choices: Choice[], chosen: Choice): Chart {
  const noun = chosen.adds?.noun ?? '';
  const points = choices.map((choice, place) => ({
    place,
    share: choice.saving.share ?? 0,
    color: choice === chosen ? 'var(--series-1)' : 'var(--faint)',
    title: `${choice.title}: ${count(choice.adds?.count ?? 0, `more ${noun}`)}`,
  }));
  const caption = (place: number): string => {
    const { value = 0, adds } = choices[place] ?? {};
    return `${roughly(value, 3)}\n+${roughly(adds?.count ?? 0, 3)}`;
  };
  return {
    title: 'Saving by value',
    note: `and the ${noun}s that each adds`,
    options: () => ({
      height: HEIGHT,
      marginTop: 18,
      marginBottom: 38,
      marginLeft: 0,
      marginRight: 0,
      x: { type: 'band', padding: 0.4, paddingOuter: 0.2, tickFormat: caption, ...BARE_AXIS },
      y: { axis: null },
      color: { type: 'identity' },
      marks: [
        Plot.barY(points, { x: 'place', y: 'share', fill: 'color', title: 'title', rx: 3 }),
        Plot.text(points, { x: 'place', y: 'share', text: ({ share }) => shareText(share), dy: -9 }),
      ],
    }),
  };
}
