// How the figures of a report read, in every format.
import type { Totals } from '../analyze/totals.ts';
import { grouped, percent, roughly } from '../system/text.ts';
import { formatDuration, localDay, MINUTE_MS } from '../system/time.ts';

export const ifKnown = (value: number | null, format: (value: number) => string): string | null =>
  value === null ? null : format(value);

/** Whole minutes would hide a change from 90 to 140 seconds, and "2m" beside a count of tokens would read as millions. */
export const durationText = (ms: number): string =>
  ms >= 1.5 * MINUTE_MS && ms < 10 * MINUTE_MS
    ? `${Number((ms / MINUTE_MS).toFixed(1))}min`
    : formatDuration(ms).replace(/m$/, 'min');

export function money(amount: number): string {
  if (amount > 0 && amount < 0.005) return '<$0.01';
  return amount < 100 ? `$${amount.toFixed(2)}` : `$${grouped(amount)}`;
}

/** For an estimate, whose cents would be noise. */
export const dollars = (usd: number): string => (usd >= 10 ? `$${grouped(usd)}` : money(usd));

/** Below this share of a sum, the estimates in it are lost in its rounding. */
const NOTABLY_ESTIMATED = 0.01;

export const isEstimated = (usd: number, estimatedUsd: number | null): boolean =>
  (estimatedUsd ?? 0) > usd * NOTABLY_ESTIMATED;

type Cost = Record<'costUsd' | 'estimatedUsd', number | null>;

/** A sum, or a part of it. A tilde marks one that has estimates in it. */
export const amountText = ({ costUsd, estimatedUsd }: Cost, part = 1): string | null =>
  ifKnown(costUsd, (usd) => `${isEstimated(usd, estimatedUsd) ? '~' : ''}${money(usd * part)}`);

/** A plus marks a sum that lacks some turns, whose tokens are unknown. */
export const costText = ({ cost, estimatedUsd, priced, total }: Totals): string | null =>
  ifKnown(cost, (costUsd) => `${amountText({ costUsd, estimatedUsd })}${priced < total ? '+' : ''}`);

export const shareText = (share: number): string => (share > 0 && share < 0.005 ? '<1%' : percent(share));

export const capitalised = (name: string): string => name.replace(/^./, (letter) => letter.toUpperCase());

/** "2026-05-20 14:05", in the user's own time zone. */
export const localMinute = (time: string | number): string =>
  `${localDay(time)} ${new Date(time).toTimeString().slice(0, 5)}`;

export const skillLabel = (skill: string | null): string => skill ?? '(no skill)';

/** The end of each path: its folder's name, with as many parents as it takes to tell it from the others. */
export function projectLabel(project: string | null, all: (string | null)[]): string {
  if (project === null) return '(unknown)';
  const tail = (path: string, depth: number): string => path.split(/[\\/]/).filter(Boolean).slice(-depth).join('/');
  const others = all.filter((path) => path !== null).filter((path) => path !== project);
  const depth = [1, 2, 3].find((parts) => others.every((path) => tail(path, parts) !== tail(project, parts)));
  return (depth && tail(project, depth)) || project;
}

export interface Headline {
  label: string;
  now: string | null;
  before: string | null;
  /** "+12%", or "-3 pts" for a share. */
  change: string | null;
}

interface Measure {
  label: string;
  value: (totals: Totals) => number | null;
  format: (value: number, totals: Totals) => string | null;
  isShare?: boolean;
}

/** With two figures, a rise of 9% could read as none. */
export const tokenText = (tokens: number): string => roughly(tokens, 3);
const rate = (share: number): string => `${Number((share * 100).toFixed(1))}%`;

const MEASURES: Measure[] = [
  { label: 'Delegations', value: ({ total }) => total, format: grouped },
  {
    label: 'Failed',
    value: ({ ok, failed }) => (ok + failed ? failed / (ok + failed) : null),
    format: rate,
    isShare: true,
  },
  { label: 'Tokens in', value: ({ inputTokens }) => inputTokens, format: tokenText },
  { label: 'Cached', value: ({ cacheShare }) => cacheShare, format: percent, isShare: true },
  { label: 'Tokens out', value: ({ outputTokens }) => outputTokens, format: tokenText },
  { label: 'Median time', value: ({ medianMs }) => medianMs, format: durationText },
  { label: 'p95 time', value: ({ p95Ms }) => p95Ms, format: durationText },
  { label: 'Cost', value: ({ cost }) => cost, format: (_, totals) => costText(totals) },
];

function changeText(now: number, before: number, isShare?: boolean): string | null {
  if (!isShare && before === 0) return null;
  const amount = isShare ? Number(((now - before) * 100).toFixed(1)) : Math.round((now / before - 1) * 100);
  return amount === 0 ? 'same' : `${amount > 0 ? '+' : ''}${amount}${isShare ? ' pts' : '%'}`;
}

/** The main figures that either window has. */
export function headlines(current: Totals, previous: Totals | null): Headline[] {
  return MEASURES.flatMap(({ label, value, format, isShare }) => {
    const [now, before] = [value(current), previous && value(previous)];
    if (now === null && before === null) return [];
    const shown = {
      now: now === null ? null : format(now, current),
      before: previous && before !== null ? format(before, previous) : null,
    };
    if (now === null || before === null) return { label, ...shown, change: null };
    return { label, ...shown, change: shown.now === shown.before ? 'same' : changeText(now, before, isShare) };
  });
}
