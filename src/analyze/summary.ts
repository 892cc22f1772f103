import { isoTime } from '../system/time.ts';
import { type Prices, type Totals, type TotalsRow, toTotals, totalsColumns } from './totals.ts';
import type { Window } from './window.ts';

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
  models: (Totals & { model: string | null })[];
  /** The models that lack a price for some of their tokens. Empty while no price is configured at all. */
  unpriced: string[];
  projects: (Totals & { project: string | null })[];
  days: (Totals & { day: string })[];
}

type Dimension = 'skill' | 'model' | 'project' | 'day' | 'all';

// One scan and one plan serve every breakdown.
const selectGroups = (prices: Prices): string => `
  SELECT ['skill', 'model', 'project', 'day', 'all'][list_position([7, 11, 13, 14, 15], grouping(skill, model, cwd, day))]
      AS dimension,
    coalesce(skill, model, cwd, day::VARCHAR) AS name, ${totalsColumns(prices)}
  FROM (SELECT *, ts::DATE AS day FROM delegations)
  GROUP BY GROUPING SETS (skill, model, cwd, day, ()) ORDER BY day, total DESC, name`;

const SELECT_REST = `
  SELECT count(DISTINCT CASE WHEN origin <> 'direct' THEN threadId END) AS threads,
    {total: count(*) FILTER (origin = 'direct'), tokens: sum(inputTokens + outputTokens) FILTER (origin = 'direct')} AS direct
  FROM turns WHERE agent = 'codex' OR origin <> 'direct'`;

async function previousTotals({ sql, previousFrom }: Window, prices: Prices): Promise<Figures['previous']> {
  const [first] = await sql<{ at: number | null }>('SELECT epoch_ms(min(ts)) AS "at" FROM previous_delegations');
  const [totals] = first?.at ? await sql<TotalsRow>(`SELECT ${totalsColumns(prices)} FROM previous_delegations`) : [];
  return totals && first?.at
    ? { from: isoTime(previousFrom), firstTurnAt: isoTime(first.at), ...toTotals(totals) }
    : null;
}

export async function summarize(window: Window, prices: Prices): Promise<Figures> {
  const groups = await window.sql<TotalsRow & { dimension: Dimension; name: string | null }>(selectGroups(prices));
  const by = <Label>(wanted: Dimension, label: (name: string | null) => Label): (Label & Totals)[] =>
    groups.flatMap(({ dimension, name, ...row }) => (dimension === wanted ? { ...label(name), ...toTotals(row) } : []));
  const models = by('model', (model) => ({ model }));
  const unpriced = models.flatMap(({ model, priced, withTokens }) => (model && priced < withTokens ? model : []));
  const [rest] = await window.sql<Pick<Summary, 'threads' | 'direct'>>(SELECT_REST);
  return {
    summary: { ...by('all', () => ({}))[0], ...rest } as Summary,
    previous: await previousTotals(window, prices),
    skills: by('skill', (skill) => ({ skill })),
    models,
    unpriced: Object.keys(prices).length > 0 ? unpriced : [],
    projects: by('project', (project) => ({ project })),
    days: by('day', (day) => ({ day: String(day) })),
  };
}
