// Prices as data, so that they can be kept between runs.
import { DAY_MS } from '../../system/time.ts';
import type { Rates } from './kinds.ts';

/** The user's own price, the agent's own bill, the price list, or a guess from a similar model or tier. */
export type PriceSource = 'user' | 'agent' | 'list' | 'estimate';

export interface Price {
  rates: Rates;
  source: PriceSource;
}

/** What is bought. With the time and the size of the request, it decides the price. */
export interface Product {
  agent?: string | null;
  model?: string | null;
  serviceTier?: string | null;
  region?: string | null;
}

/** Where a price can change: at these sizes of a request, at these times, and at these times of the UTC day. */
export interface Breaks {
  sizes: number[];
  dates: number[];
  timesOfDay: number[];
}

/** One product's prices: a row for each date and time of day, with a price for each size. */
export interface PriceSheet {
  breaks: Breaks;
  prices: Price[][];
}

/** Which of the ranges with these starts holds the value. */
export function rangeOf(starts: number[], value: number): number {
  let range = 0;
  while (range + 1 < starts.length && value >= (starts[range + 1] ?? 0)) range++;
  return range;
}

export function priceIn(
  { breaks: { dates, timesOfDay, sizes }, prices }: PriceSheet,
  time: number,
  size: number,
): Price {
  const period = rangeOf(dates, time) * timesOfDay.length + rangeOf(timesOfDay, time % DAY_MS);
  return prices[period]?.[rangeOf(sizes, size)] as Price;
}
