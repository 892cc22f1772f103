// An applied change of an agent's own settings, with all that a replay backwards needs. That replay is the
// counterfactual: what the sessions since would have cost under the old settings.

import { baselineOf } from '../../analyze/baseline.ts';
import { roundedShare } from '../../analyze/saving.ts';
import { sqlText } from '../../analyze/tables/database.ts';
import type { Window } from '../../analyze/window.ts';
import { type AgentChange, holdsPolls, isAgentChange, keyPathOf, projectOf } from '../../config/change.ts';
import { PREMIUM_TIERS } from '../../log/request.ts';
import { ASKING_TOKENS, CACHE_MS } from '../../rules/replay/assumptions.ts';
import { isNearLimit } from '../../rules/replay/compactions.ts';
import type { Fixes, Mechanics } from '../../rules/replay/fixes.ts';
import { LONGEST_POLL_MS, POLL } from '../../rules/replay/polls.ts';
import type { Replayer } from '../../rules/replay/replayer.ts';
import { mechanicOf, mechanicsOf, type Setting, withKey } from '../../rules/replay/settings.ts';
import { DAY_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { agentSetting } from '../agent-settings/read.ts';
import type { LedgerEntry, Promised } from '../decisions/ledger.ts';
import { endingOf, type Records } from '../verdicts/ending.ts';
import { type Override, overridesIn } from './overrides.ts';

/** How much history before a change is used to learn the agent's old behaviour. */
export const HABITS_MS = 28 * DAY_MS;

/** The old value to assume for a key that was unset. Advice would not have set it otherwise. */
const UNSET: Mechanics = {
  compactAt: Infinity,
  cacheMs: CACHE_MS.short,
  subagentCacheMs: CACHE_MS.short,
  isPremiumTier: true,
  holdsPolls: false,
  waitsForSubagents: false,
  asksUser: false,
};

export interface Applied {
  entry: LedgerEntry;
  agent: AgentName;
  /**
   * It applies to sessions that began from `from` until `to`. If advice then tightened it, the total counts it until
   * `lastsUntil`.
   */
  from: number;
  to: number;
  lastsUntil: number;
  /** Set when it was made in these projects alone. */
  projects?: string[];
  /** What the agent does under it. */
  mechanics: Mechanics;
  /** The fixes that make a replay behave as the old settings did. */
  backwards: Fixes;
  /** The weeks before it, and the sessions that began under it. */
  before: Window;
  since: Window;
  overrides: Override[];
  promised?: Promised;
  /** A replayer of the weeks before, to infer the promise of a decision that recorded none, as in release 0.2.0. */
  inferredFrom?: Replayer;
}

/** The agent whose sessions a decision changed, if it was advice on their cost. */
export function agentReachedBy({ measure, changes }: Pick<LedgerEntry, 'measure' | 'changes'>): AgentName | undefined {
  if (measure !== 'sessionCost') return undefined;
  return changes.find(isAgentChange)?.agent ?? (changes.some(holdsPolls) ? 'codex' : undefined);
}

function settingsAt(agent: AgentName, changes: AgentChange[], side: 'from' | 'to'): Setting {
  const today: Setting = (path) => agentSetting(agent, path);
  return changes.reduce((setting, change) => withKey(setting, keyPathOf(change), change[side]), today);
}

/** From the values in the changes, and today's defaults. */
function inferredMechanics(agent: AgentName, changes: AgentChange[]): NonNullable<LedgerEntry['mechanics']> {
  const names = changes.flatMap((change) => mechanicOf(agent, keyPathOf(change)) ?? []);
  const at = (side: 'from' | 'to'): Mechanics => {
    const all = mechanicsOf(agent, settingsAt(agent, changes, side));
    return Object.fromEntries(names.flatMap((name) => (all[name] === undefined ? [] : [[name, all[name]]])));
  };
  // Release 0.2.0 chose the standard tier by removing the key.
  return {
    before: at('from'),
    after: { ...(names.includes('isPremiumTier') && { isPremiumTier: false }), ...at('to') },
  };
}

const SELECT_MODELS = `
  SELECT model, max(contextTokens) AS largest, avg(coalesce(serviceTier IN (${PREMIUM_TIERS.map(sqlText)}), false)::INT) AS premiumShare
  FROM requests WHERE role NOT IN ('side', 'compaction') GROUP BY model`;
/** A model that went further past a limit than this has room beyond it, so only the limit makes it compact there. */
const PAST_LIMIT = 1.05;

const SELECT_REVIEW_SHARE = `
  SELECT sum(costUsd) FILTER (role = 'approval-review') / sum(costUsd) FILTER (role <> 'approval-review') AS share
  FROM uses`;

/** Fewer compactions than this are no habit. */
const MIN_COMPACTIONS = 3;

/** The size past `limit` at which most contexts were compacted, by the agent or by hand. No row if most went further. */
const selectUsualLimit = (limit: number): string => `
  WITH ends AS (
    SELECT contextTokens AS size, lead(coalesce(afterCompaction, false)) OVER (PARTITION BY contextId ORDER BY ts, seq) AS isCompacted
    FROM requests WHERE role = 'main' QUALIFY size > ${limit} AND isCompacted IS NOT false
  ), usual AS (SELECT median(size) AS tokens, count(*) AS compactions FROM ends WHERE isCompacted)
  SELECT tokens FROM usual
  WHERE compactions >= ${MIN_COMPACTIONS} AND compactions > (SELECT count(*) FROM ends WHERE isCompacted IS NULL AND size > tokens)`;

const meanPollMs = (kind: 'command' | 'subagent'): string =>
  `avg(least(ms, ${LONGEST_POLL_MS[POLL[kind]]})) FILTER (polled = '${kind}' AND ms IS NOT NULL) AS ${kind}`;
const SELECT_POLL_PACE = `
  SELECT ${meanPollMs('command')}, ${meanPollMs('subagent')}
  FROM (SELECT polled, epoch_ms(lead(ts) OVER (PARTITION BY contextId ORDER BY ts, seq) - ts) AS ms FROM requests)`;

/**
 * Old behaviour that only the history shows: models' windows and tiers, where contexts were compacted, the pace of
 * polls, and what reviews cost.
 */
async function habitsIn({ sql }: Window, old: Mechanics, now: Mechanics): Promise<Fixes> {
  const habits: Fixes = {};
  if (now.compactAt !== undefined || now.isPremiumTier !== undefined) {
    const models = await sql<{ model: string | null; largest: number; premiumShare: number }>(SELECT_MODELS);
    const named = (some: typeof models): (string | null)[] => some.map(({ model }) => model);
    const { compactAt: limit } = now;
    if (limit)
      habits.smallModels = named(
        models.filter(({ largest }) => isNearLimit(largest, limit) && largest <= limit * PAST_LIMIT),
      );
    const premium = named(models.filter(({ premiumShare }) => premiumShare >= 0.5));
    // Set even when it is all of them, so that in a total it overrides the list of a later change.
    if (now.isPremiumTier === false) habits.premiumModels = old.isPremiumTier ? undefined : premium;
  }
  const [usual] = now.compactAt ? await sql<{ tokens: number }>(selectUsualLimit(now.compactAt)) : [];
  if (usual) habits.compactAt = Math.min(usual.tokens, old.compactAt ?? Infinity);
  if (now.holdsPolls || now.waitsForSubagents) {
    const [pace] = await sql<Record<'command' | 'subagent', number | null>>(SELECT_POLL_PACE);
    habits.pollMs = [0, pace?.command ?? 0, pace?.subagent ?? 0];
  }
  if (now.asksUser) {
    habits.reviewShare = (await sql<{ share: number | null }>(SELECT_REVIEW_SHARE))[0]?.share ?? 0;
    habits.promptTokens = -ASKING_TOKENS;
  }
  return habits;
}

export async function appliedOf(
  entry: LedgerEntry,
  agent: AgentName,
  window: Window,
  records: Records,
): Promise<Applied> {
  const from = Date.parse(entry.ts);
  const changes = entry.changes.filter(isAgentChange);
  const before = window.with({ from: from - HABITS_MS, until: from, filter: { agent } });
  const { before: old, after: mechanics } = entry.mechanics ?? inferredMechanics(agent, changes);
  const names = Object.keys(mechanics) as (keyof Mechanics)[];
  const backwards = {
    ...Object.fromEntries(names.map((name) => [name, old[name] ?? UNSET[name]])),
    ...(await habitsIn(before, old, mechanics)),
  };

  const oldSettings = settingsAt(agent, changes, 'from');
  const isInferred = !entry.mechanics && !entry.compared && names.length > 0;
  const [inferredFrom] = isInferred ? await (await baselineOf(before, (_, path) => oldSettings(path))).replayers() : [];
  const promised = inferredFrom && { share: roundedShare(inferredFrom.saving(mechanics).share), costUsd: null };
  const ending = endingOf(entry, records);
  const to = ending?.ts ? Date.parse(ending.ts) : Infinity;
  const since = window.with({ from, beganAfter: from, until: Math.min(to, window.until), filter: { agent } });
  const projects = changes.flatMap((change) => projectOf(change) ?? []);
  return {
    entry,
    agent,
    from,
    to,
    lastsUntil: ending?.how === 'replaced' && ending.isByAdvice ? Infinity : to,
    projects: (mechanics.compactAt !== undefined || entry.compared) && projects.length > 0 ? projects : undefined,
    mechanics,
    backwards,
    before,
    since,
    overrides: await overridesIn(since, changes),
    promised: entry.promised ?? promised,
    inferredFrom,
  };
}
