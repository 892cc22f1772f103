import type { Report } from '../../improve/report.ts';
import { utcDay } from '../../system/time.ts';
import { type Block, heading, table } from '../blocks.ts';

export function changesSection({ changes }: Report): Block[] {
  if (changes.length === 0) return [];
  return [
    heading('What you changed'),
    table(changes, [
      { title: 'Applied', cell: ({ appliedAt }) => utcDay(appliedAt) },
      { title: 'Id', cell: ({ id }) => id },
      { title: 'State', cell: ({ state }) => state },
    ]),
  ];
}
