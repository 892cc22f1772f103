import type { SkippedLine } from '../../analyze/tables/lines.ts';
import type { Report } from '../../improve/report.ts';
import { groupBy } from '../../system/groups.ts';
import { count } from '../../system/text.ts';
import { type Block, list, section } from '../blocks.ts';

function failedRules({ rules }: Report): string[] {
  const failed = groupBy(
    rules.filter(({ state }) => state === 'failed'),
    ({ reason }) => reason,
  );
  return [...failed].map(([reason, same]) => `${same.map(({ id }) => id).join(', ')}: failed, ${reason}`);
}

export function faultsIn(report: Report): string[] {
  return [...failedRules(report), ...describeSkipped(report.skippedAt, report.skippedLines), ...report.problems];
}

/** What the analysis could not see. */
export const gapsSection = (report: Report): Block[] => section('Not checked', list(faultsIn(report)));

const SHOWN = 3;

/** A sentence on the log's bad lines, or none if it has none. */
export function describeSkipped(skipped: SkippedLine[], total = skipped.length): string[] {
  if (total === 0) return [];
  const places = skipped.slice(0, SHOWN).map(({ file, line }) => `${file}:${line}`);
  return [`Skipped ${count(total, 'unreadable line')} of the log: ${places.join(', ')}${total > SHOWN ? ', …' : ''}`];
}
