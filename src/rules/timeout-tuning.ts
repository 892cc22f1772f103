import { keyForSkill, valueAt } from '../config/keys.ts';
import { MAX_TIMEOUT_MS } from '../config/list.ts';
import { skillSettings } from '../config/settings.ts';
import type { Config } from '../config/store.ts';
import { percent } from '../system/text.ts';
import { formatDuration, MINUTE_MS } from '../system/time.ts';
import type { Diagnosis, Rule } from './rule.ts';
import { canHaveSettings, setting } from './shared/fixes.ts';
import {
  type Excess,
  excessBySkill,
  HEALTHY_FAILURE_RATE,
  measuredBy,
  type SkillTally,
  share,
  tallyOf,
} from './shared/tally.ts';

const THRESHOLD = { floor: 2, healthyRate: HEALTHY_FAILURE_RATE };
/** A turn that ran for this share of the time limit is taken to have been ended by that limit. */
const AT_LIMIT = 0.9;

/** True for a turn that was ended because the agent was silent. A longer time limit would not help it. */
const HUNG = `coalesce(errorKind, '') IN ('stall', 'startup')`;
const HANG_STEP =
  'The agent went silent, or never started, so more time would not help. Run "tandem doctor". If the silence is normal for this work, raise stallTimeoutMs or startupTimeoutMs.';

interface Durations extends SkillTally {
  hung: number;
  /** The longest that a turn ran before it timed out. */
  cutMs: number | null;
  /** The 95th percentile of the turns that finished. */
  slowMs: number | null;
}

function advise(config: Config, { skill, parts, ...tally }: Excess<Durations>): Diagnosis[] {
  const longest = (field: 'cutMs' | 'slowMs'): number => Math.max(...parts.map((part) => part[field] ?? 0));
  const who = skill ?? 'turns';
  const about = { subject: skill, skill, ...measuredBy(tally) };
  if (parts.reduce((sum, { hung }) => sum + hung, 0) * 2 > tally.turns) {
    const evidence = `${share(tally)} timed out, most of them in silence.`;
    return [{ ...about, title: `Find what makes ${who} hang`, evidence, fix: { changes: [], step: HANG_STEP } }];
  }

  const limitMs = skillSettings(config.settings, skill).timeoutMs ?? config.settings.timeoutMs;
  const cutMs = longest('cutMs') || limitMs;
  const wasRaised = valueAt(config.stored, keyForSkill('timeoutMs', skill)) !== undefined && cutMs < limitMs * AT_LIMIT;
  if (wasRaised) return [];

  const wantedMs = Math.ceil((2 * Math.max(cutMs, longest('slowMs'))) / MINUTE_MS) * MINUTE_MS;
  const toMs = Math.min(wantedMs, MAX_TIMEOUT_MS);
  const after = longest('cutMs') ? `, after at most ${formatDuration(cutMs)}` : '';
  const diagnosis = { ...about, evidence: `${share(tally)} timed out${after}.` };
  if (toMs > limitMs) {
    const title = `Raise the timeout of ${who} to ${formatDuration(toMs)}`;
    return [{ ...diagnosis, title, fix: { changes: [setting(config, 'timeoutMs', toMs, skill)] } }];
  }
  const step =
    wantedMs > limitMs
      ? `The timeout is at its most, ${formatDuration(limitMs)}. Split the work into smaller turns.`
      : `Tandem allows ${formatDuration(limitMs)}, so a shorter limit ended these turns. Allow ${formatDuration(toMs)} or more where they are started, or send them through Tandem's codex tool with no timeout of their own.`;
  return [{ ...diagnosis, title: `Give ${who} time to finish`, fix: { changes: [], step } }];
}

export default {
  id: 'timeout-tuning',
  title: 'Turns run out of time',
  manual: {
    fires: `At least ${THRESHOLD.floor} turns, and over ${percent(THRESHOLD.healthyRate)}, timed out.`,
    fix: 'It raises `timeoutMs` to twice the time that long turns took, up to two hours.',
    rejectIf: 'you would rather split the tasks',
  },
  severity: 'high',
  needs: ['delegations'],
  measure: 'timeouts',
  testsRates: true,
  async find({ sql, config, risk }) {
    const tallies = await sql<Durations>(
      `SELECT skill, ${tallyOf(`outcome = 'timeout'`)}, count(*) FILTER (outcome = 'timeout' AND ${HUNG}) AS hung,
         max(elapsedMs) FILTER (outcome = 'timeout' AND NOT ${HUNG}) AS cutMs,
         quantile_disc(elapsedMs, 0.95) FILTER (outcome = 'ok') AS slowMs
       FROM delegations GROUP BY skill`,
    );
    return excessBySkill(tallies.filter(canHaveSettings), THRESHOLD, risk).flatMap((excess) => advise(config, excess));
  },
} satisfies Rule;
