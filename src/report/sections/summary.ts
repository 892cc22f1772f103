import { isNarrowed } from '../../analyze/slice.ts';
import type { Report } from '../../improve/report.ts';
import { count, grouped, percent, roughly } from '../../system/text.ts';
import { DAY_MS, localDay } from '../../system/time.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { type Block, heading, paragraph, table } from '../blocks.ts';
import { costText, headlines } from '../figures.ts';

/** A previous window that is empty for this share of its length may be one in which the log began. */
const LATE_START = 0.3;
const MIN_DELEGATED_SHARE = 0.05;

function whyEmpty({ filter, usage }: Report): string {
  if (usage.total.tokens > 0) return 'No delegations.';
  if (isNarrowed(filter))
    return 'No delegation matches, and no other use. Leave out --project, --skill and --agent, or raise --days.';
  return 'No delegations or other use in these days. --days and --until move the window.';
}

function outcomes({ total, threads, ok, failed, cancelled, fallbacks, unknown }: Report['summary']): string {
  const where = threads > 0 ? ` in ${count(threads, 'thread')}` : '';
  const rest = Object.entries({ cancelled, 'fell back': fallbacks, unknown })
    .map(([word, turns]) => (turns > 0 ? `, ${grouped(turns)} ${word}` : ''))
    .join('');
  return `${count(total, 'delegation')}${where}: ${grouped(ok)} ok, ${grouped(failed)} failed${rest}.`;
}

function tokens({ total, withTokens, inputTokens, cacheShare, outputTokens }: Report['summary']): string {
  if (!inputTokens) return '';
  const cached = cacheShare === null ? '' : ` (${percent(cacheShare)} cached)`;
  const output = outputTokens === null ? '' : `, ${roughly(outputTokens)} out`;
  const coverage = withTokens < total ? `, known for ${count(withTokens, 'turn')}` : '';
  return `Tokens: ${roughly(inputTokens)} in${cached}${output}${coverage}.`;
}

function cost({ summary }: Report): string {
  if (summary.cost === null) return '';
  const unknown = summary.total - summary.priced;
  return `API-equivalent cost: ${costText(summary)}${unknown > 0 ? `, unknown for ${count(unknown, 'turn')}` : ''}.`;
}

export const reportTitle = ({ window }: Report): string => `${count(window.days, 'day')} to ${localDay(window.until)}`;

/** What the report is of, if not of all the user's own use. */
export function scopeText({ filter, exports }: Report): string {
  const { agent, skill, project } = filter;
  const only = [skill && `the skill ${skill}`, agent && AGENT_LABELS[agent], project && `the project ${project}`];
  return [
    exports && `From ${count(exports.length, 'export')}.`,
    isNarrowed(filter) && `Only ${only.filter(Boolean).join(' in ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function delegationsText(report: Report): string {
  const { summary } = report;
  return summary.total === 0
    ? whyEmpty(report)
    : [outcomes(summary), tokens(summary), cost(report)].filter(Boolean).join(' ');
}

export function titleSection(report: Report): Block[] {
  const scope = scopeText(report);
  return [heading(`Tandem: ${reportTitle(report)}`), ...(scope ? [paragraph(scope)] : [])];
}

export function delegationsSection(report: Report): Block[] {
  if (report.summary.total > 0) return [heading('Delegations'), paragraph(delegationsText(report))];
  return report.usage.total.tokens > 0 ? [] : [paragraph(delegationsText(report))];
}

/** Whether delegations get tables, and not only a sentence. Those whose cost is unknown may matter. */
export function delegationsMatter({ summary, usage }: Report): boolean {
  const share = usage.origins.find(({ origin }) => origin === 'delegated')?.share ?? 0;
  return share >= MIN_DELEGATED_SHARE || summary.priced <= summary.total / 2;
}

export function lateStartNote({ previous, window }: Report): Block[] {
  if (!previous) return [];
  const emptyDays = (Date.parse(previous.firstTurnAt) - Date.parse(previous.from)) / DAY_MS;
  if (emptyDays < Math.max(1, window.days * LATE_START)) return [];
  return [paragraph(`The earlier window has no delegation before ${localDay(previous.firstTurnAt)}.`)];
}

export function trendSection(report: Report): Block[] {
  const { summary, previous, window } = report;
  if (!previous) return [];
  return [
    heading(`Delegations against the ${count(window.days, 'day')} before`),
    table(headlines(summary, previous), [
      { title: 'Measure', cell: ({ label }) => label },
      { title: 'Before', cell: ({ before }) => before, align: 'right' },
      { title: 'Now', cell: ({ now }) => now, align: 'right' },
      { title: 'Change', cell: ({ change }) => change, align: 'right' },
    ]),
    ...lateStartNote(report),
  ];
}
