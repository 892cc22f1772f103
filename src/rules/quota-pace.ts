import { skillSettings } from '../config/settings.ts';
import type { Config } from '../config/store.ts';
import { type AgentReading, type Pace, paceOf, quotaTitle, type TimedReading } from '../log/quota.ts';
import { WEIGHTS } from '../log/weights.ts';
import { percent } from '../system/text.ts';
import { formatDuration } from '../system/time.ts';
import { AGENT_LABELS, AGENTS, type AgentName, EFFORTS, type Effort } from '../system/vocabulary.ts';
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

type Shortfall = Pace & { reading: AgentReading; runsOutAt: number };

interface User extends SkillTally {
  isDirect: boolean;
  effort: Effort | null;
  reasoningTokens: number | null;
  /** Shares of its cost. Null is unknown. */
  reasoningShare: number | null;
  inputShare: number | null;
}

async function firstShortfall(context: RuleContext, agent: AgentName): Promise<Shortfall | undefined> {
  const { sql, now, appliedAt, limits = [] } = context;
  // What was used before a change says nothing of the pace since.
  const sinceChange = appliedAt
    ? await sql<AgentReading>('FROM quota_readings WHERE agent = $agent ORDER BY "at"', { agent })
    : [];
  const shortfalls = limits.flatMap((reading) => {
    const isOfWindow = ({ windowMinutes, limit }: TimedReading): boolean =>
      windowMinutes === reading.windowMinutes && (limit ?? undefined) === reading.limit;
    const earliest = sinceChange.find(isOfWindow);
    if (reading.agent !== agent || (appliedAt && !earliest)) return [];
    const pace = paceOf(reading, now, earliest);
    if (pace?.runsOutAt === undefined || reading.usedPercent < MIN_USED_PERCENT) return [];
    const isClear = pace.observed >= MIN_OBSERVED && pace.projectedPercent >= MIN_PROJECTED_PERCENT;
    return isClear || (!appliedAt && reading.usedPercent >= 100) ? { ...pace, reading, runsOutAt: pace.runsOutAt } : [];
  });
  return shortfalls.sort((a, b) => a.runsOutAt - b.runsOutAt)[0];
}

const nameOf = (agent: AgentName, { isDirect, skill }: User): string =>
  isDirect ? `your own use of ${AGENT_LABELS[agent]}` : (skill ?? 'work with no skill');

const mayBeReasoning = ({ reasoningShare }: User): boolean => (reasoningShare ?? 1) >= MIN_REASONING_SHARE;

function cause({ inputShare, reasoningShare }: User): string {
  if (inputShare === null || reasoningShare === null) return '';
  return ` Sending context was ${percent(inputShare)} of its cost, and reasoning ${percent(reasoningShare)}.`;
}

function remedy(config: Config, user: User): Omit<Diagnosis, 'evidence'> | undefined {
  const { skill, effort } = user;
  const configured = skillSettings(config.settings, skill).effort ?? config.settings.model.codex.primary.reasoning;
  const wasLowered = configured && effort && EFFORTS.indexOf(configured) < EFFORTS.indexOf(effort);
  const to = oneStepDown(effort ?? configured);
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
  const name = quotaTitle(reading.agent, reading);
  const end = runsOutAt > now ? `at this pace it runs out in ${formatDuration(runsOutAt - now)}` : 'it has run out';
  return `${name} is ${percent(reading.usedPercent / 100)} used: ${end}, and resets in ${formatDuration(resetsAt - now)}.`;
}

function usersSince({ sql }: RuleContext, agent: AgentName, startsAt: number): Promise<User[]> {
  const { cachedInput, output } = WEIGHTS[agent];
  const cost = `(inputTokens - coalesce(cachedInputTokens, 0) * ${1 - cachedInput}::DOUBLE + outputTokens * ${output}::DOUBLE)`;
  return sql<User>(
    `SELECT origin = 'direct' AS isDirect, CASE WHEN origin <> 'direct' THEN skill END AS skill,
       ${tallyOf('true')}, mode(effort) AS effort, sum(reasoningTokens) AS reasoningTokens,
       sum(reasoningTokens) * ${output} / nullif(sum(${cost}) FILTER (reasoningTokens IS NOT NULL), 0) AS reasoningShare,
       1 - sum(outputTokens) * ${output} / nullif(sum(${cost}), 0) AS inputShare
     FROM quota_turns WHERE agent = $agent AND epoch_ms(ts) >= $startsAt
     GROUP BY ALL ORDER BY tokens DESC NULLS LAST, turns DESC, skill`,
    { agent, startsAt },
  );
}

async function diagnose(context: RuleContext, agent: AgentName): Promise<Diagnosis[]> {
  const shortfall = await firstShortfall(context, agent);
  const users = shortfall ? await usersSince(context, agent, shortfall.startsAt) : [];
  const [biggest] = users;
  if (!shortfall || !biggest) return [];
  const all = sumOf(users);
  const shareOf = ({ tokens, turns }: User): number => (all.tokens ? (tokens ?? 0) / all.tokens : turns / all.turns);
  const evidence = `${describe(shortfall, context.now)} The biggest user is ${nameOf(agent, biggest)}, with ${percent(shareOf(biggest))} of the ${all.tokens ? 'tokens' : 'turns'}.${cause(biggest)}`;
  // The efforts that Tandem sets for skills are Codex's.
  const lowered = (agent === 'codex' ? users : [])
    .filter((user) => user === biggest || shareOf(user) >= MIN_USER_SHARE)
    .map((user) => remedy(context.config, user))
    .find(Boolean);
  if (lowered) return [{ evidence, isOfLastWeek: true, ...lowered }];
  const means = mayBeReasoning(biggest)
    ? 'Choose a lower effort or a lighter model'
    : 'Keep threads short or choose a lighter model';
  return [
    {
      // Codex's keeps the plain id, under which users' decisions are stored.
      subject: agent === 'codex' ? null : agent,
      title: `Slow down, to stay within ${AGENT_LABELS[agent]}'s quota`,
      evidence,
      ...measuredBy({ ...biggest, tokens: null }),
      spared: { agent, weight: 1 },
      isOfLastWeek: true,
      isEasedBySavings: true,
      fix: { changes: [], step: `${means} for ${nameOf(agent, biggest)}, or put some of it off until the reset.` },
    },
  ];
}

export default {
  id: 'quota-pace',
  title: 'A quota window will run out before its reset',
  manual: {
    fires: `A quota of either agent is at least ${MIN_USED_PERCENT}% used, and on pace for ${MIN_PROJECTED_PERCENT}% or more.`,
    fix: `It lowers the effort of the Codex skill that used most, if reasoning is ${percent(MIN_REASONING_SHARE)} of its cost. Otherwise it names the advice that saves that agent most.`,
    rejectIf: 'the burst is over, or another machine uses the quota',
  },
  severity: 'high',
  needs: ['quota'],
  measure: 'tokens',
  find: async (context) => (await Promise.all(AGENTS.map((agent) => diagnose(context, agent)))).flat(),
} satisfies Rule;
