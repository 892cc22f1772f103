import type { Names } from '../analyze/threads/names.ts';
import type { Report } from '../improve/report.ts';
import type { Block } from './blocks.ts';
import { asMarkdown } from './markdown.ts';
import { breakdownsSection } from './sections/breakdowns.ts';
import { candidatesSection } from './sections/candidates.ts';
import { changesSection, undoSection } from './sections/changes.ts';
import { experimentsSection } from './sections/experiments.ts';
import { gapsSection } from './sections/gaps.ts';
import { payoffSection } from './sections/payoff.ts';
import { savedSection } from './sections/saved.ts';
import { delegationsMatter, delegationsSection, titleSection, trendSection } from './sections/summary.ts';
import { teamSection } from './sections/team.ts';
import { usageSection } from './sections/usage.ts';
import { asText } from './text.ts';

const delegationTables = (report: Report): Block[] =>
  delegationsMatter(report)
    ? [trendSection, payoffSection, breakdownsSection].flatMap((section) => section(report))
    : [];

const SECTIONS: ((report: Report, names?: Names) => Block[])[] = [
  undoSection,
  savedSection,
  titleSection,
  (report, names) => (report.sharedSettings ? teamSection(report) : candidatesSection(report, names)),
  changesSection,
  usageSection,
  experimentsSection,
  delegationsSection,
  delegationTables,
  gapsSection,
];

const blocksOf = (report: Report, names?: Names): Block[] => SECTIONS.flatMap((section) => section(report, names));

/** The only rendering that takes text from the agents' histories. */
export const forTerminal = (report: Report, names?: Names): string => asText(blocksOf(report, names));

export const REPORT_FORMATS = {
  text: { extension: 'txt', render: (report: Report): string => asText(blocksOf(report)) },
  markdown: { extension: 'md', render: (report: Report): string => asMarkdown(blocksOf(report)) },
  json: {
    extension: 'json',
    render: (report: Report): string => JSON.stringify({ ...report, detail: undefined }, null, 2),
  },
  // The charting library takes longer to load than an analysis does to run.
  html: {
    extension: 'html',
    render: async (report: Report, notice?: string): Promise<string> =>
      (await import('./html/page.tsx')).asHtml(report, notice),
  },
};

export type ReportFormat = keyof typeof REPORT_FORMATS;
