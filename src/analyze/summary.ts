import { isoTime } from '../system/time.ts';
import { sqlLocalDay } from './tables/database.ts';
import { NO_TOTALS, TOTALS_COLUMNS, type Totals, type TotalsRow, toTotals } from './totals.ts';
import { previousFrom, type Window } from './window.ts';

export interface Summary extends Totals {
  threads: number;
  /** The user's own use of Codex, which is no delegation. */
  direct: { total: number; tokens: number | null };
}

/** Each breakdown has the most turns first, but days are in order. A null name is unknown. */
export interface Figures {
  summary: Summary;
  /** The window of the same length before this one, if it has a delegation. */
  previous: (Totals & { from: string; firstTurnAt: string }) | null;
  skills: (Totals & { skill: string | null })[];
  /** The delegations with no skill, by what is known of them: `review`, `write`, `read-only` or `other`. */
  withoutSkill: (Totals & { work: string })[];
  models: (Totals & { model: string | null })[];
  /** The models whose cost is in part an estimate. */
  unpriced: string[];
  projects: (Totals & { project: string | null })[];
  days: (Totals & { day: string })[];
}

type Dimension = 'skill' | 'model' | 'project' | 'day' | 'all';
type Group = TotalsRow & { dimension: Dimension; name: string | null };

const DIMENSIONS = ['skill', 'model', 'project', 'day'];

/** What is known of a delegation that no skill names. */
export const WORK = `CASE
  WHEN isReview OR verdict IS NOT NULL THEN 'review'
  WHEN filesChanged > 0 OR sandbox <> 'read-only' THEN 'write'
  WHEN sandbox = 'read-only' THEN 'read-only' ELSE 'other' END`;

// One scan and one plan serve every breakdown.
const selectGroups = ({ from, until }: Window): string => `
  SELECT CASE ${DIMENSIONS.map((name) => `WHEN grouping(${name}) = 0 THEN '${name}'`).join(' ')} ELSE 'all' END AS dimension,
    coalesce(skill, model, project, day::VARCHAR) AS name, ${TOTALS_COLUMNS}
  FROM (SELECT *, ${sqlLocalDay({ from, to: until })} AS day FROM costed_delegations)
  GROUP BY GROUPING SETS (${DIMENSIONS}, ()) ORDER BY day, total DESC, name`;

const SELECT_WORK = `
  SELECT ${WORK} AS work, ${TOTALS_COLUMNS} FROM costed_delegations WHERE skill IS NULL
  GROUP BY work ORDER BY total DESC, work`;

const SELECT_REST = `
  SELECT count(DISTINCT CASE WHEN origin <> 'direct' THEN threadId END) AS threads,
    {total: count(*) FILTER (origin = 'direct'), tokens: sum(inputTokens + outputTokens) FILTER (origin = 'direct')} AS direct
  FROM turns WHERE agent = 'codex' OR origin <> 'direct'`;

async function previousTotals(window: Window): Promise<Figures['previous']> {
  const { sql, from } = window.with({ from: previousFrom(window), until: window.from - 1 });
  const [row] = await sql<TotalsRow & { firstAt: number | null }>(
    `SELECT epoch_ms(min(ts)) AS firstAt, ${TOTALS_COLUMNS} FROM costed_delegations`,
  );
  if (!row?.firstAt) return null;
  const { firstAt, ...totals } = row;
  return { from: isoTime(from), firstTurnAt: isoTime(firstAt), ...toTotals(totals) };
}

export async function summarize(window: Window, hasDelegations: boolean): Promise<Figures> {
  const groups: Group[] = hasDelegations
    ? await window.sql(selectGroups(window))
    : [{ dimension: 'all', name: null, ...NO_TOTALS }];
  const by = <Label>(wanted: Dimension, label: (name: string | null) => Label): (Label & Totals)[] =>
    groups.flatMap(({ dimension, name, ...row }) => (dimension === wanted ? { ...label(name), ...toTotals(row) } : []));
  const models = by('model', (model) => ({ model }));
  const skills = by('skill', (skill) => ({ skill }));
  const work = skills.some(({ skill }) => skill === null)
    ? await window.sql<TotalsRow & { work: string }>(SELECT_WORK)
    : [];
  const [rest] = await window.sql<Pick<Summary, 'threads' | 'direct'>>(SELECT_REST);
  return {
    summary: { ...by('all', () => ({}))[0], ...rest } as Summary,
    previous: hasDelegations ? await previousTotals(window) : null,
    skills,
    withoutSkill: work.map(({ work, ...row }) => ({ work, ...toTotals(row) })),
    models,
    unpriced: models.flatMap(({ model, estimatedUsd }) => (model && estimatedUsd ? model : [])),
    projects: by('project', (project) => ({ project })),
    days: by('day', (day) => ({ day: String(day) })),
  };
}
