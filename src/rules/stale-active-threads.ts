import { count } from '../system/text.ts';
import { DAY_MS } from '../system/time.ts';
import type { Rule } from './rule.ts';

const FLOOR = 3;
const IDLE_DAYS = 14;

export default {
  id: 'stale-active-threads',
  title: 'Threads that someone cared about are still active, and long idle',
  manual: {
    fires: `At least ${FLOOR} threads with a title, tag or note had no turn for ${IDLE_DAYS} days.`,
    fix: 'It archives them, and deletes nothing.',
    rejectIf: 'you mean to return to them',
  },
  severity: 'low',
  needs: ['threads'],
  measure: null,
  async find({ sql, now, appliedAt }) {
    // Every delegation registers a thread, and nobody expects to close the ones that they never looked at.
    const threads = await sql<{ threadId: string }>(
      `SELECT threadId FROM (SELECT *, epoch_ms(coalesce(lastUsedAt, createdAt)) + $idleMs::BIGINT AS staleAt FROM threads)
       WHERE status = 'active' AND (title <> '' OR len(summaries) > 0 OR len(tags) > 0)
         AND staleAt < $now AND staleAt >= $appliedAt
       ORDER BY staleAt, threadId`,
      { idleMs: IDLE_DAYS * DAY_MS, now, appliedAt },
    );
    if (threads.length < FLOOR) return [];
    return [
      {
        title: `Archive ${count(threads.length, 'idle thread')}`,
        evidence: `${count(threads.length, 'active thread')} with a title, tag or note had no turn for over ${IDLE_DAYS} days.`,
        sample: { size: threads.length, unit: 'thread' },
        fix: {
          changes: threads.map(({ threadId }) => ({
            kind: 'thread',
            threadId,
            field: 'status',
            from: 'active',
            to: 'archived',
          })),
        },
      },
    ];
  },
} satisfies Rule;
