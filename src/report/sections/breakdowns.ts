import type { Totals } from '../../analyze/totals.ts';
import type { Report } from '../../improve/report.ts';
import { count, grouped, percent, roughly } from '../../system/text.ts';
import { type Block, heading, paragraph, table } from '../blocks.ts';
import { capitalised, costText, durationText, projectLabel, skillLabel } from '../figures.ts';

const SHOWN_ROWS = 15;

type Measured = Exclude<keyof Totals, 'failures'>;

const figure = (title: string, key: Measured, format: (value: number, totals: Totals) => string | null) => ({
  title,
  align: 'right' as const,
  value: (totals: Totals) => totals[key],
  cell: (totals: Totals) => (totals[key] === null ? null : format(totals[key], totals)),
});

const FIGURES = [
  figure('Turns', 'total', grouped),
  figure('Failed', 'failed', grouped),
  figure('In', 'inputTokens', (tokens) => roughly(tokens)),
  figure('Cached', 'cacheShare', percent),
  figure('Out', 'outputTokens', (tokens) => roughly(tokens)),
  figure('p50', 'medianMs', durationText),
  figure('p95', 'p95Ms', durationText),
  figure('Reply', 'medianResponseChars', (chars) => roughly(chars)),
  figure('Cost', 'cost', (_, totals) => costText(totals)),
];

const more = (hidden: number, noun: string): Block[] =>
  hidden > 0 ? [paragraph(`For ${count(hidden, noun)}, use --format=json.`)] : [];

/** Leaves out a column that is unknown throughout. */
export const knownFigures = (rows: Totals[]): typeof FIGURES =>
  FIGURES.filter(({ cell }) => rows.some((row) => cell(row) !== null));

function totalsTable<T extends Totals>(noun: string, rows: T[], name: (row: T) => string): Block {
  return table<T>(rows, [{ title: capitalised(noun), cell: name }, ...knownFigures(rows)]);
}

function breakdown<T extends Totals>(noun: string, rows: T[], name: (row: T) => string): Block[] {
  const shown = totalsTable(noun, rows.slice(0, SHOWN_ROWS), name);
  return [heading(`Delegations by ${noun}`), shown, ...more(rows.length - SHOWN_ROWS, `more ${noun}`)];
}

/** Work that no skill names is told apart by what is known of it. */
export const workLabel = (work: string): string => (work === 'other' ? skillLabel(null) : `(${work})`);

function byDay(days: Report['days']): Block[] {
  const shown = totalsTable('day', days.slice(-SHOWN_ROWS), ({ day }) => day);
  return [heading('Delegations by day'), shown, ...more(days.length - SHOWN_ROWS, 'earlier day')];
}

/** "codex-fix (12)": the skill with the most failures of a cause. */
export function mostIn(skills: (Totals & { name: string })[], wanted: string): string {
  const [most] = skills
    .map(({ name, failures }) => ({ name, turns: failures.find(({ cause }) => cause === wanted)?.turns ?? 0 }))
    .sort((a, b) => b.turns - a.turns);
  return `${most?.name} (${grouped(most?.turns ?? 0)})`;
}

function byCause({ summary, skills }: Report): Block[] {
  const named = skills.map((row) => ({ ...row, name: skillLabel(row.skill) }));
  return [
    heading('Failures by cause'),
    table(summary.failures.slice(0, SHOWN_ROWS), [
      { title: 'Cause', cell: ({ cause }) => cause },
      { title: 'Turns', cell: ({ turns }) => grouped(turns), align: 'right' },
      { title: 'Share', cell: ({ turns }) => percent(turns / summary.failed), align: 'right' },
      { title: 'Most in', cell: ({ cause }) => mostIn(named, cause) },
    ]),
    ...more(summary.failures.length - SHOWN_ROWS, 'more cause'),
  ];
}

export function breakdownsSection(report: Report): Block[] {
  const { summary, skills, withoutSkill, models, projects, days } = report;
  const work = [
    ...skills.flatMap((row) => (row.skill === null ? [] : { ...row, name: row.skill })),
    ...withoutSkill.map((row) => ({ ...row, name: workLabel(row.work) })),
  ].sort((a, b) => b.total - a.total);
  const paths = projects.map(({ project }) => project);
  return [
    ...(work.length > 0 ? breakdown('skill', work, ({ name }) => name) : []),
    // A breakdown with a single row would only repeat the summary.
    ...(models.length > 1 ? breakdown('model', models, ({ model }) => model ?? '(unknown)') : []),
    ...(paths.length > 1 ? breakdown('project', projects, ({ project }) => projectLabel(project, paths)) : []),
    ...(days.length > 1 ? byDay(days) : []),
    ...(summary.failed > 0 ? byCause(report) : []),
  ];
}
