// The limits that a whole team can put in its repository: those that someone is advised, and that harm nobody.

import type { Candidate } from '../analyze/candidate.ts';
import { roundedShare } from '../analyze/saving.ts';
import { isTooTight } from '../rules/late-compaction.ts';
import type { Mechanics } from '../rules/replay/fixes.ts';
import type { Replayer } from '../rules/replay/replayer.ts';
import { mechanicOf, mechanicsOf, withKey } from '../rules/replay/settings.ts';
import type { RuleContext } from '../rules/rule.ts';
import { withSetting } from '../system/documents/edit-settings.ts';
import { groupBy } from '../system/groups.ts';
import { AGENTS, type AgentName } from '../system/vocabulary.ts';

export interface Member extends Pick<RuleContext, 'agentSetting'> {
  person: string;
  candidates: Candidate[];
  replayers: Replayer[];
}

export interface SharedSettings {
  agent: AgentName;
  /** From the repository's root. */
  file: string;
  snippet: string;
  /** What all of it would have saved each person who uses the agent, as a share of their own cost. */
  savings: { person: string; share: number }[];
}

const FILES = {
  claude: { file: '.claude/settings.json', syntax: 'json' },
  codex: { file: '.codex/config.toml', syntax: 'toml' },
} as const;
const LIMITS = ['compactAt', 'outputCap', 'readCap'] as const;
/** A smaller loss shows as 0%. */
const NO_LOSS = -0.005;

type User = Member & Replayer;

interface Limit {
  name: (typeof LIMITS)[number];
  path: string[];
  value: unknown;
}

/** The same value can mean another size for each person, who may have scaled it. */
function sizeFor({ agentSetting, recording: { agent } }: User, { name, path, value }: Limit): number {
  const setting = withKey((wanted) => agentSetting(agent, wanted), path, value);
  return mechanicsOf(agent, setting)[name] ?? Infinity;
}

const fixesFor = (user: User, limits: Limit[]): Mechanics =>
  Object.fromEntries(limits.map((limit) => [limit.name, sizeFor(user, limit)]));

function isSafeFor(user: User, limit: Limit, beside: Limit[]): boolean {
  const { recording, present } = user;
  const size = sizeFor(user, limit);
  // A repository's value wins over a person's own, and so must not loosen it.
  if (size > (present[limit.name] ?? Infinity)) return false;
  // An export may not tell projects apart, so every session must have room.
  const starts = recording.contexts.filter(({ role, isFresh }) => role === 'main' && isFresh);
  if (limit.name === 'compactAt' && starts.some(({ headTokens }) => isTooTight(recording, size, headTokens)))
    return false;
  const { harmed, share } = user.saving(fixesFor(user, [...beside, limit]));
  return !harmed && share > NO_LOSS;
}

/** For each key, the values that someone is advised, from the mildest on. */
function advisedLimits(agent: AgentName, users: User[]): Limit[][] {
  const limits = users
    .flatMap(({ candidates }) => candidates.flatMap(({ changes }) => changes))
    .flatMap((change) => {
      if (change.kind !== 'agent' || change.agent !== agent || change.project) return [];
      const name = LIMITS.find((known) => known === mechanicOf(agent, change.path));
      return name ? { name, path: change.path, value: change.to } : [];
    })
    .sort((a, b) => Number(b.value) - Number(a.value));
  return [...groupBy(limits, ({ name }) => name).values()];
}

export function sharedSettings(members: Member[]): SharedSettings[] {
  return AGENTS.flatMap((agent) => {
    const users = members.flatMap((member) =>
      member.replayers.flatMap((replayer) => (replayer.recording.agent === agent ? { ...member, ...replayer } : [])),
    );
    const chosen: Limit[] = [];
    for (const limits of advisedLimits(agent, users)) {
      const safe = limits.find((limit) => users.every((user) => isSafeFor(user, limit, chosen)));
      if (safe) chosen.push(safe);
    }
    if (chosen.length === 0) return [];
    const snippet = chosen.reduce((text, { path, value }) => withSetting({ ...FILES[agent], text }, path, value), '');
    const savings = users.map((user) => ({
      person: user.person,
      share: roundedShare(user.saving(fixesFor(user, chosen)).share),
    }));
    return { agent, file: FILES[agent].file, snippet, savings };
  });
}
