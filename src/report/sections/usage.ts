// Where all the use went, in about a screen.

import type { Kind } from '../../analyze/cost/kinds.ts';
import type { Names } from '../../analyze/threads/names.ts';
import type { CostlyThread, Use } from '../../analyze/usage.ts';
import type { Report } from '../../improve/report.ts';
import { groupBy, sumOver } from '../../system/groups.ts';
import type { Column } from '../../system/table.ts';
import { count, shellQuote, truncate } from '../../system/text.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { type Block, heading, paragraph, table } from '../blocks.ts';
import { amountText, isEstimated, projectLabel, shareText, tokenText } from '../figures.ts';

export const SHOWN_ROWS = 5;
const SHOWN_DAYS = 7;
const SHOWN_PARTS = 8;
/** A smaller part of the cost is no reason for a line or a table. */
const NOTABLE_SHARE = 0.03;
/** These are worth naming even if all the work ran at one of them. */
const RAISED_EFFORTS: unknown[] = ['xhigh', 'max'];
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

function kindsByLabel(kinds: Report['usage']['kinds']): { label: string; share: number }[] {
  return [...groupBy(kinds, ({ kind }) => KIND_LABELS[kind])]
    .map(([label, same]) => ({ label, share: sumOver(same, ({ share }) => share) }))
    .sort((a, b) => b.share - a.share);
}

type Part = { share: number };

const notable = <T extends Part>(rows: T[]): T[] => rows.filter(({ share }) => share >= NOTABLE_SHARE);

function line<Key extends string>(title: string, key: Key, rows: (Part & Record<Key, string | null>)[]): string[] {
  const parts = rows
    .slice(0, SHOWN_PARTS)
    .map((row) => `${row[key]?.replace(/^\((.*)\)$/, '$1') ?? 'unknown'} ${shareText(row.share)}`);
  return [`${title}: ${parts.join(', ')}.`];
}

/** A breakdown that would only say "all of it" or "mostly unknown" has no line. */
const lineIfDivided: typeof line = (title, key, rows) =>
  notable(rows).filter((row) => row[key] !== null).length > 1 &&
  rows.every((row) => row[key] !== null || row.share < 0.5)
    ? line(title, key, notable(rows))
    : [];

function usageLines({ usage }: Report): string[] {
  const { total, agents, kinds, origins, efforts, roles, tools = [] } = usage;
  const requests = total.requests > 0 ? ` in ${count(total.requests, 'request')}` : '';
  const only = agents.length === 1 ? agents.map(({ agent }) => ` of ${AGENT_LABELS[agent]}`) : '';
  const byAgent = agents.map((use) => `${AGENT_LABELS[use.agent]} ${shareText(use.share)} (${amountText(use)})`);
  const isRaised = notable(efforts).some(({ effort }) => RAISED_EFFORTS.includes(effort));
  return [
    `${tokenText(total.tokens)} tokens${requests}${only}, at an API-equivalent cost of ${amountText(total)}.`,
    ...(agents.length > 1 ? [`By agent: ${byAgent.join(', ')}.`] : []),
    ...line('By kind of token', 'label', kindsByLabel(kinds)),
    ...lineIfDivided('By cause or tool', 'tool', tools),
    ...lineIfDivided('By role', 'role', roles),
    ...(isRaised ? line : lineIfDivided)('By effort', 'effort', notable(efforts)),
    ...lineIfDivided('Delegated or direct', 'origin', origins),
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
  const title = `No price is known for ${named.join(', ')}${more}`;
  return [{ kind: 'item', marker: 'Note:', title, lines, command: `tandem config set ${key} PRICE` }];
}

/** What a thread was about goes on a row of its own, as its id leaves no room beside it. */
function threadsTable(threads: CostlyThread[], paths: (string | null)[], names?: Names): Block {
  const columns: Column<CostlyThread>[] = [
    { title: 'Costliest threads', cell: ({ threadId }) => threadId },
    ...(paths.some(Boolean)
      ? [{ title: 'Project', cell: ({ project }: CostlyThread) => projectLabel(project, paths) }]
      : []),
    ...USE_COLUMNS,
  ];
  const rows = threads.flatMap((thread) => {
    const about = names?.about.get(thread.threadId);
    const cells = columns.map(({ cell }) => String(cell(thread)));
    return about ? [cells, cells.map((_, index) => (index === 0 ? `↳ ${about}` : ''))] : [cells];
  });
  return { kind: 'table', columns, rows };
}

/** Each project on a single branch would repeat the table of projects. */
function branchTable(branches: Report['usage']['branches'], paths: (string | null)[]): Block[] {
  const byProject = [...groupBy(branches, ({ project }) => project).values()];
  if (!byProject.some((own) => sumOver(own.slice(1), ({ share }) => share) >= NOTABLE_SHARE)) return [];
  const shown = branches.slice(0, SHOWN_ROWS);
  return [
    useTable(shown, [
      { title: titleOf('Branch', shown, branches), cell: ({ branch }) => branch },
      { title: 'Project', cell: ({ project }) => projectLabel(project, paths) },
    ]),
  ];
}

function usageTables({ usage }: Report, names?: Names): Block[] {
  const { people = [], projects, branches, models, days, threads } = usage;
  const paths = projects.map(({ project }) => project);
  const shownDays = days.slice(-SHOWN_DAYS);
  const dayTitle = shownDays.length < days.length ? `Day (last ${SHOWN_DAYS} of ${days.length})` : 'Day';
  return [
    ...(people.length > 1 ? [useTable(people, [{ title: 'Person', cell: ({ person }) => person }])] : []),
    ...topTable('Project', projects, ({ project }) => project && projectLabel(project, paths)),
    ...branchTable(branches, paths),
    ...topTable('Model', models, ({ model }) => model),
    useTable(shownDays, [{ title: dayTitle, cell: ({ day }) => day }]),
    ...(threads.length > 0 ? [threadsTable(threads.slice(0, SHOWN_ROWS), paths, names)] : []),
  ];
}

export function usageSection(report: Report, names?: Names): Block[] {
  if (report.usage.total.tokens === 0) return [];
  return [
    heading('Where it goes'),
    { kind: 'list', items: usageLines(report) },
    ...usageTables(report, names),
    ...unpricedNote(report),
  ];
}
