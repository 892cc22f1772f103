import { isNarrowed } from '../../analyze/filter.ts';
import type { Report } from '../../improve/report.ts';
import { count, grouped, percent, roughly, truncate } from '../../system/text.ts';
import { DAY_MS, utcDay } from '../../system/time.ts';
import { type Block, heading, paragraph, table } from '../blocks.ts';
import { costText, headlines } from '../figures.ts';

/** A previous window that is empty for this share of its length may be one in which the log began. */
const LATE_START = 0.3;
const SHOWN_MODELS = 3;

function whyEmpty({ filter, exports }: Report): string {
  if (isNarrowed(filter)) return 'No delegation matches. Without --project and --skill, the report lists both.';
  if (exports) return 'No delegations in these days. --days and --until move the window.';
  return 'No delegations. "tandem install" records new ones, and --days looks further back.';
}

function outcomes({ total, threads, ok, failed }: Report['summary']): string {
  const unknown = total - ok - failed;
  const where = threads > 0 ? ` in ${count(threads, 'thread')}` : '';
  const rest = unknown > 0 ? `, ${grouped(unknown)} unknown` : '';
  return `${count(total, 'delegation')}${where}: ${grouped(ok)} ok, ${grouped(failed)} failed${rest}.`;
}

function tokens({ total, withTokens, inputTokens, cacheShare, outputTokens }: Report['summary']): string {
  if (!inputTokens) return '';
  const cached = cacheShare === null ? '' : ` (${percent(cacheShare)} cached)`;
  const output = outputTokens === null ? '' : `, ${roughly(outputTokens)} out`;
  const coverage = withTokens < total ? `, known for ${count(withTokens, 'turn')}` : '';
  return `Tokens: ${roughly(inputTokens)} in${cached}${output}${coverage}.`;
}

function cost({ summary, unpriced }: Report): string {
  const models = unpriced.slice(0, SHOWN_MODELS).map((model) => truncate(model, 40));
  const lack = models.length > 0 ? `; a price is missing for ${models.join(', ')}` : '';
  if (summary.cost === null) return lack && `Cost is unknown${lack}.`;
  const unknown = summary.total - summary.priced;
  return `Cost at your prices: ${costText(summary)}${unknown > 0 ? `, unknown for ${count(unknown, 'turn')}${lack}` : ''}.`;
}

function ownUse({ summary: { direct }, exports }: Report): string {
  if (direct.total === 0) return '';
  const size = direct.tokens === null ? '' : `, ${roughly(direct.tokens)} tokens`;
  return `${exports ? 'Direct' : 'Your own'} use of Codex: ${count(direct.total, 'turn')}${size}.`;
}

export const reportTitle = ({ window }: Report): string => `${count(window.days, 'day')} to ${utcDay(window.until)}`;

export function summaryText(report: Report): string {
  const { summary, filter, exports } = report;
  const only = [filter.skill && `the skill ${filter.skill}`, filter.project && `the project ${filter.project}`];
  return [
    exports && `From ${count(exports.length, 'export')}.`,
    isNarrowed(filter) && `Only ${only.filter(Boolean).join(' in ')}.`,
    summary.total === 0 ? whyEmpty(report) : outcomes(summary),
    tokens(summary),
    cost(report),
    ownUse(report),
  ]
    .filter(Boolean)
    .join(' ');
}

export function summarySection(report: Report): Block[] {
  return [heading(`Tandem: ${reportTitle(report)}`), paragraph(summaryText(report))];
}

export function lateStartNote({ previous, window }: Report): Block[] {
  if (!previous) return [];
  const emptyDays = (Date.parse(previous.firstTurnAt) - Date.parse(previous.from)) / DAY_MS;
  if (emptyDays < Math.max(1, window.days * LATE_START)) return [];
  return [paragraph(`The earlier window has no delegation before ${utcDay(previous.firstTurnAt)}.`)];
}

export function trendSection(report: Report): Block[] {
  const { summary, previous, window } = report;
  if (!previous) return [];
  return [
    heading(`Against the ${count(window.days, 'day')} before`),
    table(headlines(summary, previous), [
      { title: 'Measure', cell: ({ label }) => label },
      { title: 'Before', cell: ({ before }) => before, align: 'right' },
      { title: 'Now', cell: ({ now }) => now, align: 'right' },
      { title: 'Change', cell: ({ change }) => change, align: 'right' },
    ]),
    ...lateStartNote(report),
  ];
}
