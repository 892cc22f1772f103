import type { SkippedLine } from '../../analyze/tables/rows.ts';
import type { Report } from '../../improve/report.ts';
import { count } from '../../system/text.ts';
import { type Block, heading } from '../blocks.ts';

function rulesThat(outcome: 'skipped' | 'failed', { rules }: Report): string[] {
  const idsByReason = new Map<string, string[]>();
  for (const { id, state, reason } of rules.filter((rule) => rule.state === outcome)) {
    const why = `${state}, ${reason}`;
    idsByReason.set(why, [...(idsByReason.get(why) ?? []), id]);
  }
  return [...idsByReason].map(([why, ids]) => `${ids.join(', ')}: ${why}`);
}

export function faultsIn(report: Report): string[] {
  return [
    ...rulesThat('failed', report),
    ...describeSkipped(report.skippedAt, report.skippedLines),
    ...report.problems,
  ];
}

/** What the analysis could not see. */
export function gapsSection(report: Report): Block[] {
  const items = [...rulesThat('skipped', report), ...faultsIn(report)];
  return items.length === 0 ? [] : [heading('Not checked'), { kind: 'list', items }];
}

const SHOWN = 3;

/** A sentence on the log's bad lines, or none if it has none. */
export function describeSkipped(skipped: SkippedLine[], total = skipped.length): string[] {
  if (total === 0) return [];
  const places = skipped.slice(0, SHOWN).map(({ file, line }) => `${file}:${line}`);
  return [`Skipped ${count(total, 'unreadable line')} of the log: ${places.join(', ')}${total > SHOWN ? ', …' : ''}`];
}
