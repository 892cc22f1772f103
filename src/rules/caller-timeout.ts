import type { Rule } from './rule.ts';
import type { Tally } from './shared/tally.ts';
import { measuredBy, share, tallyOf } from './shared/tally.ts';

/** The cause is certain, so no test of the rate is needed. */
const MIN_TURNS = 2;

/** Claude Code stops a Bash call after two minutes, and the turn within it began a moment later than the call. */
const AT_DEFAULT_LIMIT = `errorKind = 'timeout' AND elapsedMs BETWEEN 110000 AND 125000`;

export default {
  id: 'caller-timeout',
  title: "Delegations are stopped at Claude Code's default limit for a Bash call",
  severity: 'high',
  needs: ['delegations'],
  measure: 'failures',
  async find({ sql, config }) {
    if (config.settings.bridgeOnly) return [];
    const [tally] = await sql<Tally>(
      `SELECT ${tallyOf(AT_DEFAULT_LIMIT)} FROM delegations WHERE origin IN ('shell', 'plugin')`,
    );
    if (!tally || tally.turns < MIN_TURNS) return [];
    const step =
      "Set BASH_DEFAULT_TIMEOUT_MS to 600000 under env in Claude Code's settings.json, or delegate through the bridge.";
    return [
      {
        title: 'Give delegations by shell more than two minutes',
        evidence: `${share(tally)} by shell or plugin were stopped at Claude Code's two-minute default.`,
        ...measuredBy(tally),
        fix: { changes: [], step },
      },
    ];
  },
} satisfies Rule;
