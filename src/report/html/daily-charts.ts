import * as Plot from '@observablehq/plot';
import type { DayOfSkill, Detail } from '../../analyze/detail.ts';
import type { Report } from '../../improve/report.ts';
import { count, oneLine, roughly } from '../../system/text.ts';
import { DAY_MS, localDay, utcDay } from '../../system/time.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { money, skillLabel } from '../figures.ts';
import { BARE_AXIS, type Chart, FAINT_GRID, type Legend, PIXELS_PER_DATE, shortDay, skillColors } from './chart.ts';

const MAX_BARS = 62;
const OTHER_SKILLS = 'other skills';
const OWN_USE = 'direct use of Codex';

interface Part {
  day: string;
  series: string;
  amount: number;
}

/** Stacked bars, one a day; in a long window, one for each run of weeks. */
function bars(
  parts: Part[],
  legend: Legend,
  format: (amount: number) => string,
  { window }: Report,
  tick = (amount: number): string => (Number.isInteger(amount) ? roughly(amount) : ''),
): Omit<Chart, 'title'> {
  const first = Math.min(...new Set(parts.map(({ day }) => Date.parse(day))));
  const last = Date.parse(localDay(window.until));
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
    note: `by ${daysPerBar === 1 ? 'day' : count(daysPerBar, 'day')}`,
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
          ...BARE_AXIS,
          padding: 0.2,
          round: false,
        },
        y: {
          ticks: 4,
          tickFormat: (amount) => tick(amount),
          ...BARE_AXIS,
          nice: 4,
        },
        marks: [
          Plot.gridY({ ticks: 4, ...FAINT_GRID }),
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

export function usageChart(report: Report): Chart {
  const { days } = report.usage;
  const legend = new Map([
    [AGENT_LABELS.claude, 'var(--series-2)'],
    [AGENT_LABELS.codex, 'var(--series-1)'],
  ]);
  const parts = days.flatMap(({ day, agents }) =>
    agents.map(({ agent, costUsd }) => ({
      day,
      series: AGENT_LABELS[agent],
      amount: costUsd,
    })),
  );
  return {
    title: 'API-equivalent cost',
    ...bars(parts, legend, money, report, (usd) => `$${usd < 10 ? usd : roughly(usd)}`),
  };
}

export function tokensChart(report: Report, { tokens }: Detail): Chart | undefined {
  if (!tokens.some((day) => !day.isDirect && day.tokens > 0)) return undefined;
  const colors = skillColors(report);
  const seriesOf = ({ skill, isDirect }: DayOfSkill): string => {
    const name = oneLine(skillLabel(skill));
    return isDirect ? OWN_USE : colors.has(name) ? name : OTHER_SKILLS;
  };
  const legend = new Map([...colors, [OTHER_SKILLS, 'var(--rest)'], [OWN_USE, 'var(--faint)']]);
  const parts = tokens.map((day) => ({ day: day.day, series: seriesOf(day), amount: day.tokens }));
  return { title: 'Tokens', ...bars(parts, legend, (amount) => count(amount, 'token'), report) };
}

const NO_FAILURE = 'cancelled or fell back';

export function outcomesChart(report: Report): Chart | undefined {
  if (report.days.length === 0) return undefined;
  const colors = ['var(--high)', 'var(--medium)', 'var(--series-4)'];
  const causes = new Map(
    report.summary.failures.slice(0, colors.length).map(({ cause }, index) => [oneLine(cause), colors[index] ?? '']),
  );
  const legend = new Map([
    ...causes,
    ['other failures', 'var(--rest)'],
    [NO_FAILURE, 'var(--series-1)'],
    ['ok', 'var(--ok)'],
    ['unknown', 'var(--faint)'],
  ]);
  const parts = report.days.flatMap(({ day, ok, cancelled, fallbacks, unknown, failures }) => [
    ...failures.map(({ cause, turns }) => ({
      day,
      series: causes.has(oneLine(cause)) ? oneLine(cause) : 'other failures',
      amount: turns,
    })),
    { day, series: NO_FAILURE, amount: cancelled + fallbacks },
    { day, series: 'ok', amount: ok },
    { day, series: 'unknown', amount: unknown },
  ]);
  return { title: 'Outcomes', ...bars(parts, legend, (amount) => count(amount, 'turn'), report) };
}
