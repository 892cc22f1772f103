import type { Report } from '../improve/report.ts';
import type { Block } from './blocks.ts';
import { asMarkdown } from './markdown.ts';
import { daysSection, failuresSection, modelsSection, projectsSection, skillsSection } from './sections/breakdowns.ts';
import { candidatesSection } from './sections/candidates.ts';
import { changesSection, undoSection } from './sections/changes.ts';
import { experimentsSection } from './sections/experiments.ts';
import { gapsSection } from './sections/gaps.ts';
import { payoffSection } from './sections/payoff.ts';
import { savedSection } from './sections/saved.ts';
import { delegationsSection, titleSection, trendSection } from './sections/summary.ts';
import { usageSection } from './sections/usage.ts';
import { asText } from './text.ts';

const SECTIONS = [
  undoSection,
  savedSection,
  titleSection,
  candidatesSection,
  changesSection,
  experimentsSection,
  usageSection,
  delegationsSection,
  trendSection,
  payoffSection,
  skillsSection,
  modelsSection,
  projectsSection,
  daysSection,
  failuresSection,
  gapsSection,
];

const blocksOf = (report: Report): Block[] => SECTIONS.flatMap((section) => section(report));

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
