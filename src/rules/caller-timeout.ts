import { formatDuration } from '../system/time.ts';
import type { Rule } from './rule.ts';
import { agentChange, agentNumber } from './shared/replayed.ts';
import { measuredBy, share, type Tally, tallyOf } from './shared/tally.ts';

/** The cause is certain, so no test of the rate is needed. */
const MIN_TURNS = 2;
const LIMIT = ['env', 'BASH_DEFAULT_TIMEOUT_MS'];
const DEFAULT_LIMIT_MS = 120_000;
/** The most that Claude Code lets a Bash call ask for, unless that is raised too. */
const LONGER_LIMIT_MS = 600_000;

/** The turn within a Bash call began a moment later than the call. */
const stoppedAt = (limitMs: number): string =>
  `errorKind = 'timeout' AND elapsedMs BETWEEN ${limitMs - 10_000} AND ${limitMs + 5000}`;

export default {
  id: 'caller-timeout',
  title: "Delegations are stopped at Claude Code's default limit for a Bash call",
  manual: {
    fires: `At least ${MIN_TURNS} delegations by shell or plugin timed out after about two minutes, or at a shorter limit in your settings.`,
    fix: 'It raises `BASH_DEFAULT_TIMEOUT_MS` to ten minutes.',
    rejectIf: 'you want every Bash call to be stopped after two minutes',
  },
  severity: 'high',
  needs: ['delegations'],
  measure: 'failures',
  async find(context) {
    const { sql, config } = context;
    const limitMs = agentNumber(context, 'claude', LIMIT) ?? DEFAULT_LIMIT_MS;
    if (config.settings.bridgeOnly || limitMs > DEFAULT_LIMIT_MS) return [];
    const [tally] = await sql<Tally>(
      `SELECT ${tallyOf(stoppedAt(limitMs))} FROM delegations WHERE origin IN ('shell', 'plugin')`,
    );
    if (!tally || tally.turns < MIN_TURNS) return [];
    const isDefault = limitMs === DEFAULT_LIMIT_MS;
    const limit = isDefault ? 'two minutes' : formatDuration(limitMs);
    return [
      {
        title: `Give delegations by shell more than ${limit}`,
        evidence: `${share(tally)} by shell or plugin were stopped at ${isDefault ? "Claude Code's two-minute default" : 'the limit in your settings'}.`,
        ...measuredBy(tally),
        downside: `Any Bash call that hangs is stopped after ten minutes, and not ${isDefault ? 'two' : limit}.`,
        fix: { changes: [agentChange(context, 'claude', LIMIT, String(LONGER_LIMIT_MS))] },
      },
    ];
  },
} satisfies Rule;
