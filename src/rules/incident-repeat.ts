import { count, truncate } from '../system/text.ts';
import type { Rule } from './rule.ts';

const FLOOR = 3;

export default {
  id: 'incident-repeat',
  title: 'One thread keeps having incidents',
  manual: {
    fires: `A thread that is not archived has ${FLOOR} or more incidents.`,
    fix: "It sets the thread's strategy to `new`, so that a resume starts afresh with its notes.",
    rejectIf: 'you have fixed the cause, and the context is worth keeping',
  },
  severity: 'medium',
  needs: ['threads'],
  measure: null,
  async find({ sql, now, appliedAt }) {
    const threads = await sql<{ threadId: string; title: string; strategy: string; incidents: number; issue: string }>(
      `SELECT threadId, title, fallbackStrategy AS strategy, count(*) AS incidents, mode(incident.issue) AS issue
       FROM (SELECT threadId, title, fallbackStrategy, unnest(incidents) AS incident FROM threads
             WHERE status <> 'archived' AND agent IS DISTINCT FROM 'claude')
       WHERE fallbackStrategy <> 'new' AND coalesce(epoch_ms(incident.ts), 0) BETWEEN $appliedAt AND $now
       GROUP BY ALL HAVING count(*) >= ${FLOOR}`,
      { now, appliedAt },
    );
    return threads.map(({ threadId, title, strategy, incidents, issue }) => ({
      subject: threadId,
      title: `Continue ${title ? `"${truncate(title, 50)}"` : threadId} in a fresh thread`,
      evidence: `The thread had ${count(incidents, 'incident')}${issue ? `, most often ${truncate(issue, 60)}` : ''}.`,
      sample: { size: 1, unit: 'thread' },
      fix: { changes: [{ kind: 'thread', threadId, field: 'fallbackStrategy', from: strategy, to: 'new' }] },
    }));
  },
} satisfies Rule;
