import type { Payoff } from '../../improve/quality/payoff.ts';
import type { Report } from '../../improve/report.ts';
import type { Column } from '../../system/table.ts';
import { grouped, roughly } from '../../system/text.ts';
import { type Block, heading, paragraph, table } from '../blocks.ts';
import { ifKnown, money, skillLabel } from '../figures.ts';

const figure = (title: string, cell: Column<Payoff>['cell']): Column<Payoff> => ({ title, cell, align: 'right' });

/** In dollars where the model has a price, and otherwise in tokens. */
function each(costUsd: number | null, tokens: number | null, things: number | null): string | null {
  if (!things) return null;
  return ifKnown(costUsd, (usd) => money(usd / things)) ?? ifKnown(tokens, (all) => `${roughly(all / things)} tok`);
}

const NAMES: Column<Payoff>[] = [
  { title: 'Skill', cell: ({ skill }) => skillLabel(skill) },
  { title: 'Model', cell: ({ model }) => model },
];

const REVIEWS = [
  figure('Reviews', ({ reviews }) => grouped(reviews)),
  figure('Each', (row) => each(row.reviewCostUsd, row.reviewTokens, row.reviews)),
  figure('Blocking', ({ blockingFindings }) => ifKnown(blockingFindings, grouped)),
  figure('Each', (row) => each(row.reviewCostUsd, row.reviewTokens, row.blockingFindings)),
  figure('Acted on', (row) => ifKnown(row.followedFindings, (known) => `${row.actedFindings} of ${known}`)),
  figure('Each', (row) => each(row.reviewCostUsd, row.reviewTokens, row.actedFindings)),
];

const WRITES = [
  figure('Write turns', ({ writeTurns }) => grouped(writeTurns)),
  figure('Each', (row) => each(row.writeCostUsd, row.writeTokens, row.writeTurns)),
  figure('Kept', ({ kept }) => ifKnown(kept, grouped)),
  figure('Undone', ({ undone }) => ifKnown(undone, grouped)),
];

export function payoffSection({ payoff }: Pick<Report, 'payoff'>): Block[] {
  if (payoff.length === 0) return [];
  const tableOf = (rows: Payoff[], figures: Column<Payoff>[]): Block[] =>
    rows.length > 0 ? [table(rows, [...NAMES, ...figures])] : [];
  return [
    heading('Did delegating pay?'),
    ...tableOf(
      payoff.filter(({ reviews }) => reviews > 0),
      REVIEWS,
    ),
    ...tableOf(
      payoff.filter(({ writeTurns }) => writeTurns > 0),
      WRITES,
    ),
    paragraph(
      '"Each" is the whole cost divided by the column before it. Work whose fate is unknown is not counted as acted on, kept or undone.',
    ),
  ];
}
