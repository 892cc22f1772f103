import * as Plot from '@observablehq/plot';
import type { JSX, TargetedPointerEvent } from 'preact';
import { useState } from 'preact/hooks';
import { groupBy } from '../../system/groups.ts';
import { count } from '../../system/text.ts';
import { DAY_MS, utcDay } from '../../system/time.ts';
import { BARE_AXIS, type Chart, FAINT_GRID, Figure, type Legend, PIXELS_PER_DATE, shortDay } from './chart.tsx';
import type { Days } from './data.ts';
import { merged, type Part } from './sums.ts';
import { chosenDays, usePage } from './view.ts';

const MAX_BARS = { usual: 63, wide: 190 };

export type DayPart = Part & { day: string };

interface Props extends Pick<Chart, 'title' | 'isWide'> {
  parts: DayPart[];
  legend: Legend;
  span: Days;
  format: (amount: number) => string;
  tick: (amount: number) => string;
}

/** One bar a day; in a long span, one for each run of weeks. */
function slotsOf([first, last]: Days, maxBars: number): Days[] {
  const [start, end] = [Date.parse(first), Date.parse(last)];
  const days = (end - start) / DAY_MS + 1;
  const daysPerBar = days <= maxBars ? 1 : 7 * Math.ceil(days / 7 / maxBars);
  return Array.from({ length: Math.ceil(days / daysPerBar) }, (_, index) => {
    const from = start + index * daysPerBar * DAY_MS;
    return [utcDay(from), utcDay(Math.min(end, from + (daysPerBar - 1) * DAY_MS))];
  });
}

const daysText = ([first, last]: Days): string => (first === last ? first : `${first} to ${last}`);

function barsChart({ parts, legend, format, tick, ...named }: Props, slots: Days[], lit?: Days): Chart {
  const byDay = [...groupBy(parts, ({ day }) => day)];
  const bars = slots.map((days, slot) => {
    const own = byDay.filter(([day]) => day >= days[0] && day <= days[1]).flatMap(([, ofDay]) => ofDay);
    const stack = merged(own).flatMap((part) => (part.amount > 0 ? { ...part, slot } : []));
    const title = [daysText(days), ...stack.map(({ name, amount }) => `${name}: ${format(amount)}`)].join('\n');
    return { slot, stack, title, isLit: !lit || (days[1] >= lit[0] && days[0] <= lit[1]) };
  });
  const data = bars.flatMap(({ stack }) => stack);
  const [first = '', last = ''] = slots[0] ?? [];
  return {
    ...named,
    note: `by ${first === last ? 'day' : count((Date.parse(last) - Date.parse(first)) / DAY_MS + 1, 'day')}`,
    legend: new Map([...legend].filter(([series]) => data.some(({ name }) => name === series))),
    options: (width) => {
      const every = Math.ceil((slots.length * PIXELS_PER_DATE) / width);
      const domain = bars.map(({ slot }) => slot);
      const inset = (0.1 * width) / Math.max(slots.length, 2);
      return {
        x: {
          type: 'band',
          domain,
          ticks: domain.filter((slot) => slot % every === 0),
          tickFormat: (slot) => shortDay(new Date(slots[slot]?.[0] ?? 0)),
          ...BARE_AXIS,
          padding: 0,
          round: false,
        },
        y: { ticks: 4, tickFormat: (amount) => tick(amount), ...BARE_AXIS, nice: 4 },
        marks: [
          Plot.gridY({ ticks: 4, ...FAINT_GRID }),
          Plot.barY(data, {
            x: 'slot',
            y: 'amount',
            fill: 'name',
            order: [...legend.keys()],
            fillOpacity: { value: ({ slot }) => (bars[slot]?.isLit ? 1 : 0.22), scale: null },
            insetLeft: inset,
            insetRight: inset,
          }),
          Plot.cellX(bars, { x: 'slot', title: 'title', fill: 'transparent', className: 'slots' }),
        ],
      };
    },
  };
}

/** Stacked bars over days. A click or a drag chooses days, and a click on the chosen bar lets them go. */
export function DayBars(props: Props): JSX.Element {
  const page = usePage();
  const [drag, setDrag] = useState<[start: number, now: number]>();
  const slots = slotsOf(props.span, props.isWide ? MAX_BARS.wide : MAX_BARS.usual);
  const between = (ends: number[]): Days => [slots[Math.min(...ends)]?.[0] ?? '', slots[Math.max(...ends)]?.[1] ?? ''];
  const slotAt = ({ currentTarget, clientX }: TargetedPointerEvent<HTMLElement>): number => {
    const { left = 0, width = 1 } = currentTarget.querySelector('.slots')?.getBoundingClientRect() ?? {};
    return Math.max(0, Math.min(slots.length - 1, Math.floor((slots.length * (clientX - left)) / width)));
  };
  const finish = (): void => {
    if (!drag) return;
    const [from, to] = between(drag);
    const isSame = String(chosenDays(page)) === String([from, to]);
    page.change?.(isSame ? { from: null, to: null } : { from, to });
    setDrag(undefined);
  };
  return (
    <div
      class={props.isWide ? 'bars wide' : 'bars'}
      onPointerDown={(event) => {
        if (event.button !== 0 || !(event.target as Element).closest('svg')) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag([slotAt(event), slotAt(event)]);
      }}
      onPointerMove={(event) => drag && slotAt(event) !== drag[1] && setDrag([drag[0], slotAt(event)])}
      onPointerUp={finish}
      onPointerCancel={() => setDrag(undefined)}
    >
      <Figure chart={barsChart(props, slots, drag ? between(drag) : chosenDays(page))} />
    </div>
  );
}
