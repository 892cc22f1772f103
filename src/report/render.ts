import type { Report } from '../improve/report.ts';
import type { Block } from './blocks.ts';
import { asMarkdown } from './markdown.ts';
import { candidatesSection } from './sections/candidates.ts';
import { changesSection, undoSection } from './sections/changes.ts';
import { gapsSection } from './sections/gaps.ts';
import { skillsSection } from './sections/skills.ts';
import { summarySection } from './sections/summary.ts';
import { asText } from './text.ts';

const SECTIONS = [undoSection, summarySection, skillsSection, candidatesSection, changesSection, gapsSection];

const blocksOf = (report: Report): Block[] => SECTIONS.flatMap((section) => section(report));

export const REPORT_FORMATS = {
  text: { extension: 'txt', render: (report: Report): string => asText(blocksOf(report)) },
  markdown: { extension: 'md', render: (report: Report): string => asMarkdown(blocksOf(report)) },
  json: { extension: 'json', render: (report: Report): string => JSON.stringify(report, null, 2) },
};

export type ReportFormat = keyof typeof REPORT_FORMATS;
