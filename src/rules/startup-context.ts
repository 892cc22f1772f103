import { count, percent, roughly } from '../system/text.ts';
import { AGENT_LABELS, type AgentName } from '../system/vocabulary.ts';
import { BARE_START } from './replay/assumptions.ts';
import type { Fixes } from './replay/fixes.ts';
import { type AgentContext, agentChange, replayRule } from './shared/replayed.ts';

const MIN_SESSIONS = 5;
/** A start is unusually large from this many times a bare one. */
const LARGE_FACTOR = 2;
/** The history does not say what each part of a start weighs, so these sizes are assumed. */
const TOKENS_EACH = { skill: 75, server: 500 };
const TRIMMED_SHARE = 0.5;
/** Hiding skills has a price too, so it is offered only if it alone saves this much. */
const MIN_HIDDEN_SHARE = 0.01;
/** A plugin's skills have a colon, and go with the plugin. Tandem's own are how Claude Code learns that it can delegate. */
const NEVER_HIDDEN = /:|^codex-|^cerberus$/;
const SHOWN_NAMES = 3;

interface Unused {
  kind: keyof typeof TOKENS_EACH;
  name: string;
  /** The share of the sessions that loaded it. */
  presence: number;
}

/** What the sessions of the history's last week still loaded, and no request in the window called. */
const SELECT_UNUSED = `
  WITH starts AS MATERIALIZED (
    SELECT ts, loadedSkills, loadedMcpServers FROM requests WHERE agent = $agent AND role = 'main' AND startsContext
  ), loaded AS (
    SELECT 'skill' AS kind, unnest(loadedSkills) AS name, ts FROM starts
    UNION ALL SELECT 'server', unnest(loadedMcpServers), ts FROM starts
  ), called AS MATERIALIZED (
    SELECT DISTINCT unnest(tools) AS tool FROM requests WHERE agent = $agent
    UNION SELECT 'Skill(' || skill || ')' FROM turns WHERE skill IS NOT NULL
  )
  SELECT kind, name, count(*) / (SELECT count(*) FROM starts) AS presence FROM loaded
  WHERE NOT EXISTS (FROM called WHERE CASE kind WHEN 'skill' THEN tool = 'Skill(' || name || ')' ELSE starts_with(tool, 'mcp__' || name || '__') END)
  GROUP BY kind, name HAVING count(*) >= ${MIN_SESSIONS} AND max(ts) >= (SELECT max(ts) FROM starts) - INTERVAL 7 DAY
  ORDER BY presence DESC, name`;

const WHERE_TO_LOOK: Record<AgentName, string> = {
  claude:
    'Run /context in a new session to see what fills it. Shorten CLAUDE.md, and switch off unused servers in /mcp and plugins in /plugin.',
  codex: 'Shorten AGENTS.md, and remove the skills, plugins and MCP servers that you do not use.',
};

const overrideOf = (skill: string): string[] => ['skillOverrides', skill];

async function unusedIn({ sql, agent, agentSetting }: AgentContext): Promise<Unused[]> {
  const isHidden = ({ kind, name }: Unused): boolean =>
    agent === 'claude' && kind === 'skill' && (agentSetting(agent, overrideOf(name)) ?? 'on') !== 'on';
  return (await sql<Unused>(SELECT_UNUSED, { agent })).filter((unused) => !isHidden(unused));
}

function listed(unused: Unused[], kind: Unused['kind'], noun: string): string[] {
  const names = unused.filter((entry) => entry.kind === kind).map(({ name }) => name);
  const shown = [...names.slice(0, SHOWN_NAMES), ...(names.length > SHOWN_NAMES ? ['…'] : [])];
  return names.length > 0 ? [`${count(names.length, noun)} (${shown.join(', ')})`] : [];
}

const tokensOf = (unused: Unused[]): number =>
  unused.reduce((sum, { kind, presence }) => sum + TOKENS_EACH[kind] * presence, 0);

export default replayRule({
  id: 'startup-context',
  title: 'Sessions start unusually large, or load servers and skills that are never used',
  manual: {
    fires: `At least ${MIN_SESSIONS} sessions began, and their median first request was ${LARGE_FACTOR} times that of an agent with nothing added, or they loaded a server or skill that no request called.`,
    fix: 'Applying it hides unused skills from the model with `skillOverrides`, and they still run as `/name`. You remove servers and plugins, and shorten instruction files, yourself. The history does not say how large each of them is, so the amount removed is assumed.',
    rejectIf: 'your instructions earn their size',
  },
  async diagnose(context) {
    const { agent, recording, saving } = context;
    const { usualStart, contexts } = recording;
    const bare = BARE_START[agent];
    const sessions = contexts.filter(({ role, isFresh }) => role === 'main' && isFresh).length;
    if (sessions < MIN_SESSIONS || usualStart <= bare) return undefined;
    const unused = await unusedIn(context);
    const isLarge = usualStart >= LARGE_FACTOR * bare;
    const trim = Math.round(Math.max(tokensOf(unused), isLarge ? (usualStart - bare) * TRIMMED_SHARE : 0));
    if (trim === 0) return undefined;

    const trimming = (tokens: number): Fixes => ({
      startsSmallerBy: new Map(contexts.map(({ threadId }) => [threadId, tokens])),
    });
    const skills = unused.filter(
      ({ kind, name }) => agent === 'claude' && kind === 'skill' && !NEVER_HIDDEN.test(name),
    );
    const hiddenShare = skills.length > 0 ? saving(trimming(tokensOf(skills))).share : 0;
    const hideable = hiddenShare >= MIN_HIDDEN_SHARE ? skills : [];
    const hasStep = isLarge || hideable.length < unused.length;
    const names = [...listed(unused, 'server', 'MCP server'), ...listed(unused, 'skill', 'skill')];
    const neverUsed = names.length > 0 ? ` Loaded and never used: ${names.join(' and ')}.` : '';
    const basis = isLarge
      ? 'You can remove half of what is above a bare start'
      : `A skill takes ${TOKENS_EACH.skill} tokens and a server ${TOKENS_EACH.server}`;
    const ofSetting =
      hideable.length > 0 && hasStep
        ? ` Applying only hides the skills, which saves ${percent(hiddenShare)}; the rest takes your step.`
        : '';
    return {
      title: `Start ${AGENT_LABELS[agent]} sessions ${roughly(trim)} tokens smaller`,
      evidence: `Your sessions start at ${roughly(usualStart)} tokens, against about ${roughly(bare)} with nothing added, and every request sends that again.${neverUsed}`,
      replayed: saving(trimming(trim)),
      assumes: `${basis}.${ofSetting}`,
      downside: `The agent no longer knows of what you remove.${hideable.length > 0 ? ' A hidden skill still runs as /name.' : ''}`,
      fix: {
        changes: hideable.map(({ name }) => agentChange(context, agent, overrideOf(name), 'user-invocable-only')),
        ...(hasStep && { step: WHERE_TO_LOOK[agent] }),
      },
    };
  },
});
