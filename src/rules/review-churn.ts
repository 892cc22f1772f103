import { percent } from '../system/text.ts';
import type { Rule } from './rule.ts';
import { isExcessive, measuredBy, share, type Tally, tallyOf } from './shared/tally.ts';

const THRESHOLD = { floor: 3, healthyRate: 0.1 };
const REACHED_CAP = `reviewEnd = 'cap'`;

export default {
  id: 'review-churn',
  title: 'Review loops keep reaching their cap without a pass',
  manual: {
    fires: `At least ${THRESHOLD.floor} loops of \`/codex-collab\`, and over ${percent(THRESHOLD.healthyRate)}, ended at the cap.`,
    fix: 'It changes nothing, and advises smaller tasks or a lower cap.',
    rejectIf: 'you keep the cap low on purpose',
  },
  severity: 'medium',
  needs: ['delegations'],
  measure: null,
  testsRates: true,
  async find({ sql, risk }) {
    // Runs capped at one round are left out, since they are single reviews. The saving cannot be estimated.
    const [tally] = await sql<Tally & { failing: number }>(
      `SELECT ${tallyOf(REACHED_CAP, 'NULL::BIGINT')}, count(*) FILTER (${REACHED_CAP} AND verdict = 'fail') AS failing
       FROM delegations WHERE reviewEnd IS NOT NULL AND NOT (${REACHED_CAP} AND reviewRound = 1)`,
    );
    if (!tally || !isExcessive(tally, THRESHOLD, risk)) return [];
    const evidence = `${share(tally, 'review loop')} reached the cap, ${tally.failing} of them with a P1 or P2 finding still open.`;
    const [title, step] =
      tally.failing * 2 >= tally.turns
        ? [
            'Give codex-collab smaller tasks',
            'Split the work into tasks that one review can cover, and settle the plan first.',
          ]
        : [
            'End review loops sooner',
            'The last rounds find nothing that blocks. Lower collab.maxReviewRounds, or collab.maxClaudeReviewRounds when Claude leads.',
          ];
    return [{ title, evidence, ...measuredBy(tally), fix: { changes: [], step } }];
  },
} satisfies Rule;
