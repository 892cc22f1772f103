// What plain `tandem` says of use, limits and advice.

import { monthOf, type PlanMonth, weekOf } from '../analyze/breakdown.ts';
import type { Limit } from '../analyze/limits.ts';
import { addUp, type DaySum } from '../analyze/usage.ts';
import type { Report } from '../improve/report.ts';
import { count } from '../system/text.ts';
import { localDay, timeAgo } from '../system/time.ts';
import { AGENT_LABELS, AGENTS } from '../system/vocabulary.ts';
import { type Block, list, paragraph, table } from './blocks.ts';
import { planText, priceNote } from './breakdown.ts';
import { amountText, tokenText } from './figures.ts';
import { limitLabel, limitState } from './limit.ts';
import { candidateSize, hasFix } from './sections/candidates.ts';

export function spendingBlocks(all: DaySum[], plans: PlanMonth[], now: number): Block[] {
  const today = localDay(now);
  const sums = all.filter(({ day }) => day <= today);
  if (sums.length === 0)
    return [paragraph('No use was found in ~/.claude or ~/.codex, or in $CLAUDE_CONFIG_DIR or $CODEX_HOME.')];
  const rows = AGENTS.map((agent) => ({
    label: AGENT_LABELS[agent],
    sums: sums.filter((sum) => sum.agent === agent),
  })).filter((row) => row.sums.length > 0);
  const firstDays = { Today: today, 'This week': weekOf(today), 'This month': `${monthOf(today)}-01` };
  const cell = (own: DaySum[], firstDay: string): string => {
    const amount = addUp(own.filter(({ day }) => day >= firstDay));
    return amount.tokens > 0 ? `${amountText(amount)} (${tokenText(amount.tokens)})` : '$0.00';
  };
  const costs = table(rows.length > 1 ? [...rows, { label: 'Total', sums }] : rows, [
    { title: 'Cost (tokens)', cell: ({ label }) => label },
    ...Object.entries(firstDays).map(([title, firstDay]) => ({
      title,
      align: 'right' as const,
      cell: (row: { sums: DaySum[] }) => cell(row.sums, firstDay),
    })),
  ]);
  const days = sums.map(({ day }) => day).sort();
  const lastDay = days.at(-1) ?? today;
  const notes = [
    priceNote(JSON.stringify(costs).includes('~')),
    ...(Object.values(firstDays).every((day) => day > lastDay) ? [`The latest use was on ${lastDay}.`] : []),
    ...plans.flatMap((plan) => (plan.month === monthOf(today) ? `This month, ${planText(plan)}` : [])),
  ];
  return [costs, ...list(notes)];
}

export function limitBlocks(limits: Limit[], now: number): Block[] {
  return list(limits.flatMap((limit) => (limit.hasReset ? [] : `${limitLabel(limit)}: ${limitState(limit, now)}`)));
}

export function bestAdvice({ candidates, advisedAt, window }: Report): Block {
  // The limits stand just above, so a fix that makes them last says more than the advice to slow down.
  const best = candidates.find(({ rule }) => rule !== 'quota-pace') ?? candidates[0];
  const found = advisedAt ? `, found ${timeAgo(Date.parse(advisedAt))}` : '';
  if (!best) return paragraph(`No advice from the last ${count(window.days, 'day')}${found}.`);
  const marker = `Best advice${candidates.length > 1 ? ` of ${candidates.length}` : ''}${found}:`;
  const command = hasFix(best) ? best.command : 'tandem suggest';
  const line = best.rule === 'quota-pace' && best.step ? best.step : candidateSize(best);
  return { kind: 'item', marker, title: best.title, lines: [line], command };
}
