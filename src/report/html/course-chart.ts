import * as Plot from '@observablehq/plot';
import type { CoursePoint } from '../../analyze/threads/spending.ts';
import { roughly } from '../../system/text.ts';
import { axisMoney, BARE_AXIS, type Chart, FAINT_GRID } from './chart.tsx';

const MARKS = [
  { name: 'compaction', field: 'compactions', color: 'var(--series-4)' },
  { name: 'cold cache', field: 'coldCaches', color: 'var(--high)' },
  { name: 'poll', field: 'polls', color: 'var(--series-3)' },
] as const;
const [CONTEXT, COST] = ['var(--series-1)', 'var(--series-2)'];

/** A thread's context and cost by request. Plot has one scale for y, so the cost is stretched to the context's. */
export function courseChart(course: CoursePoint[]): Pick<Chart, 'legend' | 'options'> {
  const peakContextTokens = Math.max(...course.map(({ contextTokens }) => contextTokens));
  const last = course.at(-1);
  const [requests, total, top] = [last?.request ?? 1, last?.spent || 1, peakContextTokens || 1];
  const points = [{ request: 0, contextTokens: course[0]?.contextTokens, spent: 0 }, ...course];
  const marks = MARKS.filter(({ field }) => course.some((point) => point[field] > 0));
  const having = (field: keyof CoursePoint): CoursePoint[] => course.filter((point) => point[field] > 0);
  const costAt = (height: number): string => axisMoney((total * height) / top);
  const [compaction, cold, poll] = MARKS;
  return {
    legend: new Map([
      ['context (left)', CONTEXT],
      ['cost so far (right)', COST],
      ...marks.map(({ name, color }): [string, string] => [name, color]),
    ]),
    options: (width) => ({
      marginRight: 46,
      x: {
        domain: [0, requests],
        ticks: Math.min(requests, width / 80),
        tickFormat: (n) => roughly(n, 3),
        ...BARE_AXIS,
      },
      y: { domain: [0, top] },
      marks: [
        Plot.gridY({ ticks: 4, ...FAINT_GRID }),
        Plot.axisY({ ticks: 4, tickFormat: (tokens) => roughly(tokens), ...BARE_AXIS }),
        Plot.axisY([0, top / 2, top], { anchor: 'right', tickFormat: costAt, ...BARE_AXIS }),
        Plot.areaY(points, { x: 'request', y: 'contextTokens', fill: CONTEXT, fillOpacity: 0.14 }),
        Plot.ruleX(having(compaction.field), {
          x: 'request',
          stroke: compaction.color,
          strokeWidth: 1.5,
          strokeDasharray: '3 3',
        }),
        Plot.line(points, { x: 'request', y: 'contextTokens', stroke: CONTEXT }),
        Plot.line(points, { x: 'request', y: ({ spent }) => (top * spent) / total, stroke: COST, strokeWidth: 2 }),
        Plot.ruleX(having(poll.field), { x: 'request', y1: 0, y2: top / 16, stroke: poll.color, strokeWidth: 2 }),
        Plot.dot(having(cold.field), { x: 'request', y: 'contextTokens', fill: cold.color, r: 2.5 }),
      ],
    }),
  };
}
