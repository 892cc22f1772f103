// Where all the use went, in about a screen.

import type { Kind } from '../../analyze/cost/kinds.ts';
import type { CostlyThread, Use } from '../../analyze/usage.ts';
import type { Report } from '../../improve/report.ts';
import { groupBy } from '../../system/groups.ts';
import type { Column } from '../../system/table.ts';
import { count, shellQuote, truncate } from '../../system/text.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import type { Block } from '../blocks.ts';
import { heading, paragraph, table } from '../blocks.ts';
import { amountText, isEstimated, projectLabel, shareText, tokenText } from '../figures.ts';

const SHOWN_ROWS = 5;
const SHOWN_DAYS = 7;
/** A longer name would not leave the command on one line. */
const MAX_MODEL_IN_COMMAND = 36;

export const KIND_LABELS: Record<Kind, string> = {
  input: 'fresh input',
  cachedInput: 'cache reads',
  cacheWrite: 'cache writes',
  cacheWrite1h: 'cache writes',
  output: 'output',
  webSearch: 'web searches',
};

export const USE_COLUMNS: Column<Use>[] = [
  { title: 'Tokens', align: 'right', cell: ({ tokens }) => tokenText(tokens) },
  { title: 'Cost', align: 'right', cell: amountText },
  { title: 'Share', align: 'right', cell: ({ share }) => shareText(share) },
];

function useTable<T extends Use>(rows: T[], columns: Column<T>[]): Block {
  return table<T>(rows, [...columns, ...USE_COLUMNS]);
}

/** "Project (5 of 12)" when some are left to the JSON format. */
const titleOf = (title: string, shown: unknown[], all: unknown[]): string =>
  shown.length < all.length ? `${title} (${shown.length} of ${all.length})` : title;

function topTable<T extends Use>(title: string, rows: T[], name: (row: T) => string | null): Block[] {
  const shown = rows.slice(0, SHOWN_ROWS);
  if (rows.every((row) => name(row) === null)) return [];
  return [useTable(shown, [{ title: titleOf(title, shown, rows), cell: (row) => name(row) ?? '(unknown)' }])];
}

const shares = <T extends { share: number }>(rows: T[], label: (row: T) => string): string =>
  rows.map((row) => `${label(row)} ${shareText(row.share)}`).join(', ');

function kindsByLabel(kinds: Report['usage']['kinds']): { label: string; share: number }[] {
  return [...groupBy(kinds, ({ kind }) => KIND_LABELS[kind])]
    .map(([label, same]) => ({ label, share: same.reduce((sum, { share }) => sum + share, 0) }))
    .sort((a, b) => b.share - a.share);
}

function usageLines({ usage: { total, agents, kinds, origins } }: Report): string[] {
  const requests = total.requests > 0 ? ` in ${count(total.requests, 'request')}` : '';
  const agentText = (use: Report['usage']['agents'][number]): string =>
    `${AGENT_LABELS[use.agent]} ${shareText(use.share)}${agents.length > 1 ? ` (${amountText(use)})` : ''}`;
  return [
    `${tokenText(total.tokens)} tokens${requests}, at an API-equivalent cost of ${amountText(total)}.`,
    `By agent: ${agents.map(agentText).join(', ')}.`,
    `By kind of token: ${shares(kindsByLabel(kinds), ({ label }) => label)}.`,
    `Delegated or direct: ${shares(origins, ({ origin }) => origin)}.`,
  ];
}

export function unpricedNote({ usage }: Report): Block[] {
  const models = usage.unpriced;
  const [first] = models;
  if (first === undefined) {
    const { costUsd, estimatedUsd } = usage.total;
    const why = 'A ~ marks a cost with estimates in it, such as compactions that Claude Code did not record.';
    return isEstimated(costUsd, estimatedUsd) ? [paragraph(why)] : [];
  }
  const named = models.slice(0, SHOWN_ROWS).map((model) => truncate(model, 40));
  const more = models.length > SHOWN_ROWS ? ` and ${models.length - SHOWN_ROWS} more` : '';
  const key = shellQuote(`prices.${first.length <= MAX_MODEL_IN_COMMAND ? first : 'MODEL'}.input`);
  const lines = [
    'A ~ marks a cost that is estimated from the nearest listed model. To price a model, set its input, cachedInput and output, in dollars for a million tokens.',
  ];
  return [
    {
      kind: 'item',
      marker: 'Note:',
      title: `No price is known for ${named.join(', ')}${more}`,
      lines,
      command: `tandem config set ${key} PRICE`,
    },
  ];
}

function usageTables({ usage: { projects, models, days, threads } }: Report): Block[] {
  const paths = projects.map(({ project }) => project);
  const shownDays = days.slice(-SHOWN_DAYS);
  const threadColumns: Column<CostlyThread>[] = [
    { title: 'Costliest threads', cell: ({ threadId }) => threadId },
    { title: 'Project', cell: ({ project }) => projectLabel(project, paths) },
  ];
  return [
    ...topTable('Project', projects, ({ project }) => project && projectLabel(project, paths)),
    ...topTable('Model', models, ({ model }) => model),
    useTable(shownDays, [
      {
        title: shownDays.length < days.length ? `Day (last ${SHOWN_DAYS} of ${days.length})` : 'Day',
        cell: ({ day }) => day,
      },
    ]),
    ...(threads.length > 0 ? [useTable(threads.slice(0, SHOWN_ROWS), threadColumns)] : []),
  ];
}

export function usageSection(report: Report): Block[] {
  if (report.usage.total.tokens === 0) return [];
  return [
    heading('Where it goes'),
    { kind: 'list', items: usageLines(report) },
    ...usageTables(report),
    ...unpricedNote(report),
  ];
}
