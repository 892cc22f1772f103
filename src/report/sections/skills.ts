import type { Report } from '../../improve/report.ts';
import { grouped, roughly } from '../../system/numbers.ts';
import { formatDuration } from '../../system/time.ts';
import { type Block, heading, table } from '../blocks.ts';

const ifKnown = (value: number | null, format: (value: number) => string): string | null =>
  value === null ? null : format(value);

export function skillsSection({ skills }: Report): Block[] {
  if (skills.length === 0) return [];
  return [
    heading('By skill'),
    table(skills, [
      { title: 'Skill', cell: ({ skill }) => skill ?? '(none)', maxWidth: 40 },
      { title: 'Turns', cell: ({ total }) => grouped(total), align: 'right' },
      { title: 'Failed', cell: ({ failed }) => grouped(failed), align: 'right' },
      { title: 'Tokens in', cell: ({ inputTokens }) => ifKnown(inputTokens, roughly), align: 'right' },
      { title: 'Tokens out', cell: ({ outputTokens }) => ifKnown(outputTokens, roughly), align: 'right' },
      { title: 'Median time', cell: ({ medianMs }) => ifKnown(medianMs, formatDuration), align: 'right' },
      { title: 'Median reply', cell: (skill) => ifKnown(skill.medianResponseChars, grouped), align: 'right' },
    ]),
  ];
}
