import type { Breakdown, Key, PlanMonth } from '../analyze/breakdown.ts';
import type { Column } from '../system/table.ts';
import { grouped } from '../system/text.ts';
import { AGENT_LABELS, type AgentName } from '../system/vocabulary.ts';
import { list, paragraph, table } from './blocks.ts';
import { amountText, capitalised, isEstimated, money, projectLabel } from './figures.ts';
import { USE_COLUMNS } from './sections/usage.ts';
import { asText } from './text.ts';

type Row = Breakdown['rows'][number];

const CSV_FIGURES = ['requests', 'tokens', 'costUsd', 'estimatedUsd', 'share'] as const;
const SHOWN_PLAN_MONTHS = 3;

export const priceNote = (hasEstimates: boolean): string =>
  `Costs are at API prices.${hasEstimates ? ' A ~ marks a cost with estimates in it.' : ''}`;

/** "Claude Code: $412, 4.1× the $100 of your max plan." */
export function planText({ agent, plan, priceUsd, ...amount }: PlanMonth): string {
  const ratio = Number((amount.costUsd / priceUsd).toPrecision(2));
  return `${AGENT_LABELS[agent]}: ${amountText(amount)}, ${ratio}× the ${money(priceUsd)} of your ${plan ? `${plan} ` : ''}plan.`;
}

function keyColumn(key: Key, rows: Row[], total: Row, isFirst: boolean): Column<Row> {
  const projects = [...new Set(rows.map(({ project }) => project ?? null))];
  const labels: Partial<Record<Key, (name: string) => string>> = {
    agent: (agent) => AGENT_LABELS[agent as AgentName] ?? agent,
    project: (project) => projectLabel(project, projects),
  };
  const label = (name?: string | null): string =>
    name ? (labels[key]?.(name) ?? name) : key === 'person' ? '(you)' : '(unknown)';
  return {
    title: key === 'week' ? 'Week of' : capitalised(key),
    cell: (row) => (row !== total ? label(row[key]) : isFirst ? 'Total' : ''),
  };
}

export function breakdownText({ by, rows, total, plans = [] }: Breakdown): string {
  if (rows.length === 0)
    return 'No use was found. Widen the window or the filter, or run "tandem import" to see what is read.';
  const requests: Column<Row> = { title: 'Requests', align: 'right', cell: (row) => grouped(row.requests) };
  const columns = by.map((key, index) => keyColumn(key, rows, total, index === 0));
  const months = [...new Set(plans.map(({ month }) => month))].slice(-SHOWN_PLAN_MONTHS);
  const planLines = plans.flatMap((plan) => (months.includes(plan.month) ? `${plan.month}, ${planText(plan)}` : []));
  const hasEstimates = rows.some(({ costUsd, estimatedUsd }) => isEstimated(costUsd, estimatedUsd));
  // The id of a thread must not be cut, and needs the room. A request is divided among the tools.
  const figures = by.includes('thread') || by.includes('tool') ? USE_COLUMNS : [requests, ...USE_COLUMNS];
  const sums = table<Row>([...rows, total], [...columns, ...figures]);
  return asText([sums, ...list(planLines), paragraph(priceNote(hasEstimates))]);
}

/** As in an export, an apostrophe keeps a spreadsheet from running a cell that begins like a formula. */
const csvText = (text: string): string => `"${text.replace(/^[\s=+@'-]/, "'$&").replaceAll('"', '""')}"`;

export function breakdownCsv({ by, rows }: Breakdown): string {
  const lines = rows.map((row) => [
    ...by.map((key) => csvText(row[key] ?? '')),
    ...CSV_FIGURES.map((name) => row[name]),
  ]);
  return [[...by, ...CSV_FIGURES], ...lines].map((cells) => cells.join(',')).join('\n');
}
