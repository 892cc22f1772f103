import type { SkippedLine } from '../analyze/tables/rows.ts';
import { count } from '../system/text.ts';

const SHOWN = 3;

/** A sentence on the log's bad lines, or none if it has none. */
export function describeSkipped(skipped: SkippedLine[], total = skipped.length): string[] {
  if (total === 0) return [];
  const places = skipped.slice(0, SHOWN).map(({ file, line }) => `${file}:${line}`);
  return [`Skipped ${count(total, 'unreadable line')} of the log: ${places.join(', ')}${total > SHOWN ? ', …' : ''}`];
}
