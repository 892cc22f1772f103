import type { Span } from '../agents/codex/rollout/files.ts';
import type { ScannedTurn } from '../agents/codex/rollout/scan.ts';
import type { Period } from '../config/store.ts';
import type { Row } from '../log/row.ts';

/** Whether logging was off at any moment of a span. */
export type IsOff = (span: Span) => boolean;

export function offDuring(periods: Period[]): IsOff {
  const spans = periods.map(({ from, to }) => ({ from: Date.parse(from), to: to ? Date.parse(to) : Infinity }));
  return ({ from, to }) => spans.some((off) => from < off.to && off.from <= to);
}

export function spanOfRow({ startedAt, ts }: Row): Span {
  return { from: Date.parse(startedAt ?? ts), to: Date.parse(ts) };
}

export function spanOfTurn({ startedAt, lastSeenAt }: ScannedTurn): Span {
  return { from: startedAt, to: lastSeenAt };
}
