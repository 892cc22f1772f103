import type { Payoff } from '../../improve/quality/payoff.ts';
import type { Report } from '../../improve/report.ts';
import type { Column } from '../../system/table.ts';
import { grouped } from '../../system/text.ts';
import { type Block, paragraph, section, table } from '../blocks.ts';
import { amountText, ifKnown, skillLabel } from '../figures.ts';

const figure = (title: string, cell: Column<Payoff>['cell']): Column<Payoff> => ({ title, cell, align: 'right' });

const each = (work: 'review' | 'write', things: 'reviews' | 'blockingFindings' | 'actedFindings' | 'writeTurns') =>
  figure('Each', (row) => {
    const spent = { costUsd: row[`${work}CostUsd`], estimatedUsd: row[`${work}EstimatedUsd`] };
    return row[things] ? amountText(spent, 1 / row[things]) : null;
  });

const NAMES: Column<Payoff>[] = [
  { title: 'Skill', cell: ({ skill }) => skillLabel(skill) },
  { title: 'Model', cell: ({ model }) => model },
];

const REVIEWS = [
  figure('Reviews', ({ reviews }) => grouped(reviews)),
  each('review', 'reviews'),
  figure('Blocking', ({ blockingFindings }) => ifKnown(blockingFindings, grouped)),
  each('review', 'blockingFindings'),
  figure('Acted on', (row) => ifKnown(row.followedFindings, (known) => `${row.actedFindings} of ${known}`)),
  each('review', 'actedFindings'),
];

const WRITES = [
  figure('Write turns', ({ writeTurns }) => grouped(writeTurns)),
  each('write', 'writeTurns'),
  figure('Kept', ({ kept }) => ifKnown(kept, grouped)),
  figure('Undone', ({ undone }) => ifKnown(undone, grouped)),
];

export function payoffSection({ payoff }: Pick<Report, 'payoff'>): Block[] {
  if (payoff.length === 0) return [];
  const tableOf = (work: 'reviews' | 'writeTurns', figures: Column<Payoff>[]): Block[] => {
    const rows = payoff.filter((row) => row[work] > 0);
    return rows.length > 0 ? [table(rows, [...NAMES, ...figures])] : [];
  };
  const note =
    '"Each" is the whole cost divided by the column before it. Work whose fate is unknown is not counted as acted on, kept or undone.';
  const tables = [...tableOf('reviews', REVIEWS), ...tableOf('writeTurns', WRITES)];
  return section('Did delegating pay?', [...tables, paragraph(note)]);
}
