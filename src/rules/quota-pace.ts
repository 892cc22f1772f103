import { skillSettings } from '../config/settings.ts';
import type { Config } from '../config/store.ts';
import { type Pace, paceOf, type TimedReading, windowName } from '../log/quota.ts';
import { WEIGHTS } from '../log/weights.ts';
import { percent } from '../system/text.ts';
import { formatDuration } from '../system/time.ts';
import { EFFORTS, type Effort } from '../system/vocabulary.ts';
import type { Diagnosis, Rule, RuleContext } from './rule.ts';
import { canHaveSettings, oneStepDown, PRIMARY_EFFORT, REASONING, SAVED_REASONING, setting } from './shared/fixes.ts';
import { measuredBy, type SkillTally, sumOf, tallyOf } from './shared/tally.ts';

/** Use comes in bursts, so a projection counts only once enough of the window is known, and only if it is well over. */
const MIN_USED_PERCENT = 50;
const MIN_OBSERVED = 0.1;
const MIN_PROJECTED_PERCENT = 110;
/** A skill with a smaller share of the tokens cannot save enough to matter. */
const MIN_USER_SHARE = 0.2;
/** Where reasoning is a smaller share of the cost, a lower effort would not slow the pace. */
const MIN_REASONING_SHARE = 0.15;

const COST = `(inputTokens - coalesce(cachedInputTokens, 0) * ${1 - WEIGHTS.codex.cachedInput}::DOUBLE + outputTokens * ${WEIGHTS.codex.output}::DOUBLE)`;

type Shortfall = Pace & { reading: TimedReading; runsOutAt: number };

interface User extends SkillTally {
  isDirect: boolean;
  effort: Effort | null;
  reasoningTokens: number | null;
  /** Shares of its cost. Null is unknown. */
  reasoningShare: number | null;
  inputShare: number | null;
}

async function firstShortfall({ sql, now, appliedAt }: RuleContext): Promise<Shortfall | undefined> {
  const readings = await sql<{ latest: TimedReading; earliest: TimedReading }>(
    `SELECT arg_max(reading, "at") AS latest, arg_min(reading, "at") AS earliest
     FROM quota_readings reading GROUP BY windowMinutes, "limit"`,
  );
  const shortfalls = readings.flatMap(({ latest: reading, earliest }) => {
    // What was used before a change says nothing of the pace since.
    const pace = paceOf(reading, now, appliedAt ? earliest : undefined);
    if (pace?.runsOutAt === undefined || reading.usedPercent < MIN_USED_PERCENT) return [];
    const isClear = pace.observed >= MIN_OBSERVED && pace.projectedPercent >= MIN_PROJECTED_PERCENT;
    return isClear || (!appliedAt && reading.usedPercent >= 100) ? { ...pace, reading, runsOutAt: pace.runsOutAt } : [];
  });
  return shortfalls.sort((a, b) => a.runsOutAt - b.runsOutAt)[0];
}

const nameOf = ({ isDirect, skill }: User): string =>
  isDirect ? 'your own use of Codex' : (skill ?? 'work with no skill');

const mayBeReasoning = ({ reasoningShare }: User): boolean => (reasoningShare ?? 1) >= MIN_REASONING_SHARE;

function cause({ inputShare, reasoningShare }: User): string {
  if (inputShare === null || reasoningShare === null) return '';
  return ` Sending context was ${percent(inputShare)} of its cost, and reasoning ${percent(reasoningShare)}.`;
}

function remedy(config: Config, user: User): Omit<Diagnosis, 'evidence'> | undefined {
  const { skill, effort } = user;
  const inForce = skillSettings(config.settings, skill).effort ?? config.settings.model.codex.primary.reasoning;
  const wasLowered = inForce && effort && EFFORTS.indexOf(inForce) < EFFORTS.indexOf(effort);
  const to = oneStepDown(effort ?? inForce);
  if (!mayBeReasoning(user) || user.isDirect || !canHaveSettings(user) || wasLowered || !to) return undefined;
  return {
    skill,
    title: `Lower ${skill ? `the effort of ${skill}` : 'the primary effort'} to ${to}, to stay within the quota`,
    ...measuredBy({ ...user, tokens: user.reasoningTokens && user.reasoningTokens * SAVED_REASONING }),
    spared: REASONING,
    fix: { changes: [setting(config, PRIMARY_EFFORT, to, skill)] },
  };
}

function describe({ reading, runsOutAt, resetsAt }: Shortfall, now: number): string {
  const name = `The ${windowName(reading.windowMinutes)} quota${reading.limit ? ` of ${reading.limit}` : ''}`;
  const end = runsOutAt > now ? `at this pace it runs out in ${formatDuration(runsOutAt - now)}` : 'it has run out';
  return `${name} is ${percent(reading.usedPercent / 100)} used: ${end}, and resets in ${formatDuration(resetsAt - now)}.`;
}

export default {
  id: 'quota-pace',
  title: 'A quota window will run out before its reset',
  manual: {
    fires: `A Codex quota is at least ${MIN_USED_PERCENT}% used, and on pace for ${MIN_PROJECTED_PERCENT}% or more.`,
    fix: `Applying it lowers the effort of the skill that used most, if reasoning is ${percent(MIN_REASONING_SHARE)} of its cost. Otherwise it names the advice that saves Codex most.`,
    rejectIf: 'the burst is over, or another machine uses the quota',
  },
  severity: 'high',
  needs: ['quota'],
  measure: 'tokens',
  async find(context) {
    const shortfall = await firstShortfall(context);
    if (!shortfall) return [];
    const users = await context.sql<User>(
      `SELECT origin = 'direct' AS isDirect, CASE WHEN origin <> 'direct' THEN skill END AS skill,
         ${tallyOf('true')}, mode(effort) AS effort, sum(reasoningTokens) AS reasoningTokens,
         sum(reasoningTokens) * ${WEIGHTS.codex.output} / nullif(sum(${COST}) FILTER (reasoningTokens IS NOT NULL), 0) AS reasoningShare,
         1 - sum(outputTokens) * ${WEIGHTS.codex.output} / nullif(sum(${COST}), 0) AS inputShare
       FROM quota_turns WHERE epoch_ms(ts) >= $startsAt
       GROUP BY ALL ORDER BY tokens DESC NULLS LAST, turns DESC, skill`,
      { startsAt: shortfall.startsAt },
    );
    const all = sumOf(users);
    const shareOf = ({ tokens, turns }: User): number => (all.tokens ? (tokens ?? 0) / all.tokens : turns / all.turns);
    const [biggest] = users;
    if (!biggest) return [];
    const evidence = `${describe(shortfall, context.now)} The biggest user is ${nameOf(biggest)}, with ${percent(shareOf(biggest))} of the ${all.tokens ? 'tokens' : 'turns'}.${cause(biggest)}`;
    const lowered = users
      .filter((user) => user === biggest || shareOf(user) >= MIN_USER_SHARE)
      .map((user) => remedy(context.config, user))
      .find(Boolean);
    if (lowered) return [{ evidence, isOfLastWeek: true, ...lowered }];
    const means = mayBeReasoning(biggest)
      ? 'Choose a lower effort or a lighter model'
      : 'Keep threads short or choose a lighter model';
    return [
      {
        title: 'Slow down, to stay within the quota',
        evidence,
        ...measuredBy({ ...biggest, tokens: null }),
        isOfLastWeek: true,
        isEasedBySavings: true,
        fix: { changes: [], step: `${means} for ${nameOf(biggest)}, or put some of it off until the reset.` },
      },
    ];
  },
} satisfies Rule;
