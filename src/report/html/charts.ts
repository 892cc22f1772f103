import * as Plot from '@observablehq/plot';
import type { DayOfSkill, Detail, QuotaSeries } from '../../analyze/detail.ts';
import type { Report } from '../../improve/report.ts';
import { grouped, roughly } from '../../system/numbers.ts';
import { count, oneLine, truncate } from '../../system/text.ts';
import { DAY_MS, formatDuration, HOUR_MS, MINUTE_MS, SECOND_MS, utcDay } from '../../system/time.ts';
import { skillLabel } from '../figures.ts';
import { type Chart, dayOf, type Legend, SERIES_COLORS, shortDay } from './chart.ts';

const MAX_BARS = 62;
const PIXELS_PER_DATE = 64;
const SHOWN_DURATIONS = 8;
const HEIGHT_OF_ROWS = 190;
const OTHER_SKILLS = 'other skills';
const OWN_USE = 'direct use of Codex';

interface Part {
  day: string;
  series: string;
  amount: number;
}

const grid = (options: Plot.GridYOptions = {}): Plot.Markish =>
  Plot.gridY({ ticks: 4, strokeOpacity: 0.14, ...options });

/** Stacked bars, one a day; in a long window, one for each run of weeks. */
function bars(
  parts: Part[],
  legend: Legend,
  format: (amount: number) => string,
  { window }: Report,
): Omit<Chart, 'title'> {
  const first = Math.min(...new Set(parts.map(({ day }) => Date.parse(day))));
  const last = dayOf(Date.parse(window.until)).getTime();
  // A window that ends just before midnight holds next to nothing of its first day.
  const start = window.days <= MAX_BARS ? Math.min(first, last - (window.days - 1) * DAY_MS) : first;
  const days = (last - start) / DAY_MS + 1;
  const daysPerBar = days <= MAX_BARS + 1 ? 1 : 7 * Math.ceil(days / 7 / MAX_BARS);
  const barMs = daysPerBar * DAY_MS;
  const starts = Array.from({ length: Math.ceil(days / daysPerBar) }, (_, index) => start + index * barMs);
  const summed = new Map<string, Part & { at: number }>();
  for (const part of parts) {
    const at = start + Math.floor((Date.parse(part.day) - start) / barMs) * barMs;
    const key = `${at} ${part.series}`;
    summed.set(key, { ...part, at, amount: part.amount + (summed.get(key)?.amount ?? 0) });
  }
  const data = [...summed.values()].filter(({ amount }) => amount > 0);
  return {
    note: `by ${daysPerBar === 1 ? 'day' : count(daysPerBar, 'day')}, UTC`,
    legend: new Map([...legend].filter(([name]) => data.some(({ series }) => series === name))),
    options: (width) => {
      const every = Math.ceil((starts.length * PIXELS_PER_DATE) / width);
      const ticks = starts.filter((_, index) => index % every === 0);
      return {
        x: {
          type: 'band',
          domain: starts,
          ticks,
          tickFormat: (at) => shortDay(new Date(at)),
          tickSize: 0,
          tickPadding: 8,
          label: null,
          padding: 0.2,
          round: false,
        },
        y: {
          ticks: 4,
          tickFormat: (amount) => (Number.isInteger(amount) ? roughly(amount) : ''),
          tickSize: 0,
          tickPadding: 6,
          label: null,
          nice: 4,
        },
        marks: [
          grid(),
          Plot.barY(data, {
            x: 'at',
            y: 'amount',
            fill: 'series',
            order: [...legend.keys()],
            title: ({ at, series, amount }) => `${utcDay(at)}, ${series}: ${format(amount)}`,
          }),
        ],
      };
    },
  };
}

/** The skills with the most tokens get a colour each, the same in every chart. */
function skillColors({ skills }: Report): Legend {
  const largest = skills.toSorted((a, b) => (b.inputTokens ?? 0) - (a.inputTokens ?? 0));
  return new Map(
    SERIES_COLORS.flatMap((color, index) =>
      largest[index] ? [[oneLine(skillLabel(largest[index].skill)), color]] : [],
    ),
  );
}

function tokensChart(report: Report, { tokens }: Detail): Chart | undefined {
  if (!tokens.some((day) => day.tokens > 0)) return undefined;
  const colors = skillColors(report);
  const seriesOf = ({ skill, isDirect }: DayOfSkill): string => {
    const name = oneLine(skillLabel(skill));
    return isDirect ? OWN_USE : colors.has(name) ? name : OTHER_SKILLS;
  };
  const legend = new Map([...colors, [OTHER_SKILLS, 'var(--rest)'], [OWN_USE, 'var(--faint)']]);
  const parts = tokens.map((day) => ({ day: day.day, series: seriesOf(day), amount: day.tokens }));
  return { title: 'Tokens', ...bars(parts, legend, (amount) => count(amount, 'token'), report) };
}

function outcomesChart(report: Report): Chart | undefined {
  if (report.days.length === 0) return undefined;
  const colors = ['var(--high)', 'var(--medium)', 'var(--series-4)'];
  const causes = new Map(
    report.summary.failures.slice(0, colors.length).map(({ cause }, index) => [oneLine(cause), colors[index] ?? '']),
  );
  const legend = new Map([
    ...causes,
    ['other failures', 'var(--rest)'],
    ['ok', 'var(--ok)'],
    ['unknown', 'var(--faint)'],
  ]);
  const parts = report.days.flatMap(({ day, total, ok, failed, failures }) => [
    ...failures.map(({ cause, turns }) => ({
      day,
      series: causes.has(oneLine(cause)) ? oneLine(cause) : 'other failures',
      amount: turns,
    })),
    { day, series: 'ok', amount: ok },
    { day, series: 'unknown', amount: total - ok - failed },
  ]);
  return { title: 'Outcomes', ...bars(parts, legend, (amount) => count(amount, 'turn'), report) };
}

/** A window keeps its last reading until it resets, and is empty from then until the next. */
function withResets({ name, readings }: QuotaSeries, until: number): { name: string; at: Date; used: number }[] {
  return readings.flatMap(({ at, usedPercent, resetsAt }, index) => {
    const [time, reset] = [Date.parse(at), Date.parse(resetsAt ?? '')];
    const next = Date.parse(readings[index + 1]?.at ?? '') || until;
    const points = [
      [time, usedPercent],
      ...(time < reset && reset <= next
        ? [
            [reset, 0],
            [next, 0],
          ]
        : [[next, usedPercent]]),
    ];
    return points.map(([ms = 0, used = 0]) => ({ name: oneLine(name), at: new Date(ms), used }));
  });
}

function quotaChart({ window }: Report, { quota }: Detail): Chart | undefined {
  const shown = quota.slice(0, SERIES_COLORS.length);
  if (shown.length === 0) return undefined;
  const points = shown.flatMap((series) => withResets(series, Date.parse(window.until)));
  const isShort = Date.parse(window.until) - Math.min(...points.map(({ at }) => at.getTime())) < 3 * DAY_MS;
  const tickFormat = (time: Date): string =>
    isShort && time.getTime() % DAY_MS ? time.toISOString().slice(11, 16) : shortDay(time);
  const latest = shown.map(({ name, readings }) => `${name} ${Math.round(readings.at(-1)?.usedPercent ?? 0)}%`);
  return {
    title: 'Quota used',
    note: `last read: ${latest.join(', ')}`,
    legend: new Map(shown.map(({ name }, index) => [oneLine(name), SERIES_COLORS[index] ?? ''])),
    options: (width) => ({
      x: {
        type: 'utc',
        ticks: Math.floor(width / PIXELS_PER_DATE / 1.5),
        tickFormat,
        tickSize: 0,
        tickPadding: 8,
        label: null,
      },
      y: {
        domain: [0, 100],
        clamp: true,
        ticks: [0, 50, 100],
        tickFormat: (used) => `${used}%`,
        tickSize: 0,
        tickPadding: 6,
        label: null,
      },
      marks: [
        grid({ ticks: [0, 25, 50, 75, 100] }),
        Plot.areaY(points, { x: 'at', y1: 0, y2: 'used', fill: 'name', fillOpacity: 0.1, curve: 'step-after' }),
        Plot.line(points, { x: 'at', y: 'used', stroke: 'name', curve: 'step-after' }),
      ],
    }),
  };
}

const DURATION_TICKS = [
  ...[1, 3, 10, 30].map((seconds) => seconds * SECOND_MS),
  ...[1, 3, 10, 30].map((minutes) => minutes * MINUTE_MS),
  ...[2, 8, 24].map((hours) => hours * HOUR_MS),
];

function durationsChart(report: Report, { durations }: Detail): Chart | undefined {
  if (durations.length === 0) return undefined;
  const colors = skillColors(report);
  const boxes = durations.slice(0, SHOWN_DURATIONS).map(({ skill, turns, percentilesMs }, index) => {
    const name = oneLine(skillLabel(skill));
    const [p5 = 0, p25, p50, p75, p95 = 0] = percentilesMs.map((ms) => Math.max(ms, SECOND_MS));
    const title = `${name}, ${grouped(turns)} timed: median ${formatDuration(percentilesMs[2])}, p95 ${formatDuration(percentilesMs[4])}`;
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
        tickSize: 0,
        tickPadding: 8,
        label: null,
      },
      color: { type: 'identity' },
      marks: [
        Plot.axisX(ticks, {
          text: (ms) => formatDuration(ms).replace('60s', '1m'),
          tickSize: 0,
          tickPadding: 8,
          label: null,
        }),
        Plot.gridX(ticks, { strokeOpacity: 0.14 }),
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

/** Those that have something to show. */
export function chartsOf(report: Report, detail: Detail): Chart[] {
  return [tokensChart, quotaChart, outcomesChart, durationsChart].flatMap((chart) => chart(report, detail) ?? []);
}
