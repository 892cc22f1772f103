import type { Change } from '../config/change.ts';
import { percent } from '../system/text.ts';
import type { Rule, RuleContext } from './rule.ts';
import { HEALTHY_FAILURE_RATE, isExcessive, measuredBy, share, type Tally, tallyOf } from './shared/tally.ts';

const THRESHOLD = { floor: 2, healthyRate: HEALTHY_FAILURE_RATE };
const LOST = `outcome IN ('session-not-found', 'silent-new-session')`;

/** Tells the user what to do about threads that are not in the catalog, for which Tandem can set no strategy. */
function stepFor(uncatalogued: (string | null)[], codexHasThread: RuleContext['codexHasThread']): string | undefined {
  if (uncatalogued.length === 0) return undefined;
  const kept = uncatalogued.filter((id) => id !== null && codexHasThread(id));
  const resume = `Codex still has ${kept.join(', ')}: continue with "tandem threads resume ID PROMPT".`;
  const restart = 'Where Codex has no history of a thread, start a fresh one with "tandem run PROMPT".';
  return [
    'Some of these threads are not in the catalog.',
    kept.length > 0 && resume,
    kept.length < uncatalogued.length && restart,
  ]
    .filter(Boolean)
    .join(' ');
}

export default {
  id: 'resume-fallback',
  title: 'Sessions are lost, or silently replaced, when they are resumed',
  manual: {
    fires: `At least ${THRESHOLD.floor} turns, and over ${percent(THRESHOLD.healthyRate)}, ended that way.`,
    fix: 'It gives each thread the strategy `auto-resume` if Codex still has it, and `new` if not.',
    rejectIf: 'the threads are on another machine',
  },
  severity: 'high',
  needs: ['delegations'],
  measure: 'failures',
  testsRates: true,
  async find({ sql, codexHasThread, risk }) {
    const [tally] = await sql<Tally>(`SELECT ${tallyOf(LOST)} FROM delegations WHERE agent = 'codex'`);
    if (!tally || !isExcessive(tally, THRESHOLD, risk)) return [];
    const threads = await sql<{ threadId: string | null; strategy: string | null }>(
      `SELECT DISTINCT coalesce(threads.threadId, delegations.threadId) AS threadId, fallbackStrategy AS strategy
       FROM delegations LEFT JOIN threads ON threads.threadId = delegations.threadId
       WHERE ${LOST} AND delegations.agent = 'codex' ORDER BY ALL`,
    );
    const changes: Change[] = [];
    for (const { threadId, strategy: from } of threads) {
      // The strategy `new` is left alone: the user chose it, and it never resumes a session.
      if (threadId === null || from === null || from === 'new') continue;
      const to = codexHasThread(threadId) ? 'auto-resume' : 'new';
      if (to !== from) changes.push({ kind: 'thread', threadId, field: 'fallbackStrategy', from, to });
    }
    const uncatalogued = threads.filter(({ strategy }) => strategy === null).map(({ threadId }) => threadId);
    const step = stepFor(uncatalogued, codexHasThread);
    if (changes.length === 0 && !step) return [];
    return [
      {
        title: 'Give the lost threads a way to continue',
        evidence: `${share(tally)} found their session gone, or silently replaced.`,
        ...measuredBy(tally),
        fix: { changes, step },
      },
    ];
  },
} satisfies Rule;
