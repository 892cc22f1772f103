import type { Rule } from './rule.ts';
import { agentChange, agentNumber } from './shared/replayed.ts';
import type { Tally } from './shared/tally.ts';
import { measuredBy, share, tallyOf } from './shared/tally.ts';

/** The cause is certain, so no test of the rate is needed. */
const MIN_TURNS = 2;
const LIMIT = ['env', 'BASH_DEFAULT_TIMEOUT_MS'];
const DEFAULT_LIMIT_MS = 120_000;
/** The most that Claude Code lets a Bash call ask for, unless that is raised too. */
const LONGER_LIMIT_MS = 600_000;

/** Claude Code stops a Bash call after two minutes, and the turn within it began a moment later than the call. */
const AT_DEFAULT_LIMIT = `errorKind = 'timeout' AND elapsedMs BETWEEN 110000 AND 125000`;

export default {
  id: 'caller-timeout',
  title: "Delegations are stopped at Claude Code's default limit for a Bash call",
  manual: {
    fires: `At least ${MIN_TURNS} delegations by shell or plugin timed out after about two minutes.`,
    fix: 'Applying it raises `BASH_DEFAULT_TIMEOUT_MS` to ten minutes.',
    rejectIf: 'you want every Bash call to be stopped after two minutes',
  },
  severity: 'high',
  needs: ['delegations'],
  measure: 'failures',
  async find(context) {
    const { sql, config } = context;
    if (config.settings.bridgeOnly || (agentNumber(context, 'claude', LIMIT) ?? 0) > DEFAULT_LIMIT_MS) return [];
    const [tally] = await sql<Tally>(
      `SELECT ${tallyOf(AT_DEFAULT_LIMIT)} FROM delegations WHERE origin IN ('shell', 'plugin')`,
    );
    if (!tally || tally.turns < MIN_TURNS) return [];
    return [
      {
        title: 'Give delegations by shell more than two minutes',
        evidence: `${share(tally)} by shell or plugin were stopped at Claude Code's two-minute default.`,
        ...measuredBy(tally),
        downside: 'Any Bash call that hangs is stopped after ten minutes, and not two.',
        fix: { changes: [agentChange(context, 'claude', LIMIT, String(LONGER_LIMIT_MS))] },
      },
    ];
  },
} satisfies Rule;
