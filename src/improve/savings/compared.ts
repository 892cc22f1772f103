// A model or an effort cannot be replayed, since the work changes with it. Its saving is the one that the comparison
// measured, on the sessions that are seen to run with it.

import { sqlText } from '../../analyze/tables/database.ts';
import type { Window } from '../../analyze/window.ts';
import type { Applied } from './applied.ts';

/**
 * Whether each new session ran with the compared model and effort, by thread id. Sessions with no evidence are left
 * out.
 */
export async function comparedSessions({ entry, agent, from }: Applied, window: Window): Promise<Map<string, boolean>> {
  const { model, effort, subagentModel } = entry.compared ?? {};
  // A model can be named by a short alias, which its full name contains.
  const mostly = (role: string, condition: string): string => `avg((${condition})::INT) FILTER (${role}) > 0.5`;
  const tests = [
    model && mostly(`role = 'main'`, `contains(model, ${sqlText(model)})`),
    effort && mostly(`role = 'main'`, `effort = ${sqlText(effort)}`),
    subagentModel && mostly(`role = 'subagent'`, `contains(model, ${sqlText(subagentModel)})`),
  ].filter(Boolean);
  if (tests.length === 0) return new Map();
  const rows = await window
    .with({ from, beganAfter: from, filter: { agent } })
    .sql<{ threadId: string; isKept: boolean | null }>(
      `SELECT threadId, ${tests.join(' AND ')} AS isKept FROM requests GROUP BY threadId`,
    );
  return new Map(rows.flatMap(({ threadId, isKept }) => (isKept === null ? [] : [[threadId, isKept]])));
}
