import { percent } from '../system/text.ts';
import type { Rule } from './rule.ts';
import { setting } from './shared/fixes.ts';
import { HEALTHY_FAILURE_RATE, isExcessive, measuredBy, share, type Tally, tallyOf } from './shared/tally.ts';

/** This rule counts several kinds of failure together, so it accepts twice the usual rate. */
const THRESHOLD = { floor: 3, healthyRate: 2 * HEALTHY_FAILURE_RATE };

/** The bridge detaches long turns, checks a thread before resuming it, locks it, and has a fallback. */
const PREVENTABLE = `outcome IN ('timeout', 'lost', 'session-not-found', 'silent-new-session')
  OR (outcome = 'tool-error' AND errorKind IN ('busy', 'crash', 'rate_limit', 'capacity'))`;

export default {
  id: 'bypassed-bridge',
  title: 'Delegations by shell or plugin fail in ways that the bridge prevents',
  manual: {
    fires: `At least ${THRESHOLD.floor} of them, and over ${percent(THRESHOLD.healthyRate)}, timed out, crashed, lost their session, found the thread busy or met a limit.`,
    fix: 'It sets `bridgeOnly`, so that the gate points Claude to the `codex` tool.',
    rejectIf: "you rely on the plugin's commands, or on options of `codex exec` that the bridge lacks",
  },
  severity: 'high',
  needs: ['delegations'],
  measure: 'failures',
  testsRates: true,
  async find({ sql, config, risk }) {
    if (config.settings.bridgeOnly) return [];
    const [tally] = await sql<Tally & { cause: string }>(
      `SELECT ${tallyOf(PREVENTABLE)},
         mode(CASE outcome WHEN 'tool-error' THEN errorKind ELSE outcome END) FILTER (${PREVENTABLE}) AS cause
       FROM delegations WHERE origin IN ('shell', 'plugin')`,
    );
    if (!tally || !isExcessive(tally, THRESHOLD, risk)) return [];
    return [
      {
        title: 'Send every delegation through the bridge',
        evidence: `${share(tally)} by shell or plugin failed in a way that the bridge prevents, most often ${tally.cause}.`,
        ...measuredBy(tally),
        fix: { changes: [setting(config, 'bridgeOnly', true)] },
      },
    ];
  },
} satisfies Rule;
