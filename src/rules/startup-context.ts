import type { StartPart } from '../log/request.ts';
import { groupBy } from '../system/groups.ts';
import { count, roughly } from '../system/text.ts';
import { AGENT_LABELS, type AgentName } from '../system/vocabulary.ts';
import { BARE_START, BYTES_PER_TOKEN } from './replay/assumptions.ts';
import { type AgentContext, replayRule } from './shared/replayed.ts';
import { changeFor, kindOf, type Start, type Switch, startsIn, tokensRemoved, totalBytes } from './shared/starts.ts';
import { canSwitchOff, lastWeekOf, MIN_SESSIONS, unusedIn } from './shared/unused.ts';

/** A start is unusually large from this many times a bare one. */
const LARGE_FACTOR = 2;
/** Assumed: the share of what is above a bare start that the user can remove by hand. */
const TRIMMED_SHARE = 0.5;
/** Less is not worth doing by hand. */
const MIN_STEP_TOKENS = 500;
const SHOWN_NAMES = 4;

const LABELS: Partial<Record<StartPart['kind'], string>> = {
  system: 'the system prompt',
  tool: 'built-in tools',
  skill: 'skills',
  server: 'MCP servers',
};
const NOUNS = { tool: 'built-in tool', server: 'MCP server', skill: 'skill' };

const UNUSED = { switched: 'Loaded and never used', left: 'Unused, and left to you' };

/** Whether this rule's evidence rests on the whole log. A start that is only large does not. */
export const namesUnused = (evidence: string): boolean => Object.values(UNUSED).some((lead) => evidence.includes(lead));

const WHERE_TO_LOOK: Record<AgentName, string> = {
  claude:
    'Shorten CLAUDE.md, and switch off unused servers in /mcp and plugins in /plugin. /context shows what is left.',
  codex: 'Shorten AGENTS.md, and remove the plugins and MCP servers that you do not use.',
};
const DOWNSIDES: Record<AgentName, string> = {
  claude:
    'The model no longer knows of what is switched off. A hidden skill still runs as /name, but a tool or server is gone until you undo this.',
  codex: 'What is switched off cannot be used until you undo this.',
};

function labelOf(part: StartPart): string {
  if (part.kind === 'instructions') return part.name;
  return part.kind === 'tool' && !part.name ? 'names of deferred tools' : (LABELS[kindOf(part)] ?? part.kind);
}

/** The median start of the history's last week, with its parts from the largest on. */
function itemised(starts: Start[], agent: AgentName): string {
  const recent = lastWeekOf(starts).toSorted((a, b) => a.tokens - b.tokens);
  const { tokens = 0, parts = [] } = recent[recent.length >> 1] ?? {};
  const items = [...groupBy(parts, labelOf)]
    .map(([label, own]) => ({ label, size: Math.round(totalBytes(own) / BYTES_PER_TOKEN) }))
    .filter(({ size }) => size > 0)
    .sort((a, b) => b.size - a.size);
  const whole = `A usual session starts at ${roughly(tokens)} tokens, which every request sends again`;
  if (items.length === 0)
    return `${whole}. One with nothing added has about ${roughly(BARE_START[agent])}, and your history does not show the parts.`;
  const unexplained = Math.max(0, tokens - totalBytes(parts) / BYTES_PER_TOKEN);
  return `${whole}: ${items.map(({ label, size }) => `${label} ${roughly(size)}`).join(', ')}, and ${roughly(unexplained)} unexplained.`;
}

function listed(lead: string, switches: Switch[]): string[] {
  const kinds = [...groupBy(switches, ({ kind }) => kind)].map(([kind, own]) => {
    if (kind === 'subagents') return kind;
    const names = [...new Set(own.map(({ name }) => name))].sort();
    const shown = [...names.slice(0, SHOWN_NAMES), ...(names.length > SHOWN_NAMES ? ['…'] : [])];
    return `${count(names.length, NOUNS[kind])} (${shown.join(', ')})`;
  });
  return kinds.length > 0 ? [`${lead}: ${kinds.join(', ')}.`] : [];
}

/** Older versions record no tools. Tomorrow's sessions get those of the newest one. */
function withPresentTools(starts: Start[]): Start[] {
  const toolsOf = ({ parts }: Start): StartPart[] => parts.filter(({ kind, name }) => kind === 'tool' && name);
  const present = starts.slice(-1).flatMap(toolsOf);
  return starts.map((start) => (toolsOf(start).length > 0 ? start : { ...start, parts: [...start.parts, ...present] }));
}

/** Leaves out a kind that would shorten no start, as skills do while their list stays over its budget. */
function worthSwitching(context: AgentContext, unused: Switch[], starts: Start[]): Switch[] {
  const possible = unused.filter((one) => canSwitchOff(context, one, starts));
  return [...groupBy(possible, ({ kind }) => kind).values()]
    .filter((ofKind) => lastWeekOf(starts).some((start) => tokensRemoved(start, ofKind) > 0))
    .flat();
}

const average = (tokens: Map<string, number>): number =>
  [...tokens.values()].reduce((sum, one) => sum + one, 0) / tokens.size;

export default replayRule({
  id: 'startup-context',
  title: 'Sessions start unusually large, or load what is never used',
  manual: {
    fires: `At least ${MIN_SESSIONS} sessions loaded a skill, server or optional tool that the whole log shows no use of, or their median first request was ${LARGE_FACTOR} times that of an agent with nothing added.`,
    fix: "It hides Claude Code's unused skills, denies its unused optional tools, and denies a server in each project that never used it. For Codex it switches off unused skills and subagents. You remove plugins and shorten instruction files yourself.",
    rejectIf: 'you mean to use what it names',
  },
  async diagnose(context) {
    const { agent, sql, recording, saving } = context;
    const recorded = await startsIn(sql, agent);
    if (recorded.length < MIN_SESSIONS) return undefined;
    const unused = unusedIn(context, recorded);
    const switches = worthSwitching(context, unused, recorded);
    const starts = withPresentTools(recorded);
    const perSession = (tokens: (start: Start) => number): Map<string, number> =>
      new Map(starts.map((start) => [start.threadId, tokens(start)]));
    const applied = perSession((start) => tokensRemoved(start, switches));

    const bare = BARE_START[agent];
    const isLarge = recording.usualStart >= LARGE_FACTOR * bare;
    const guessFor = (start: Start): number =>
      isLarge ? (Math.min(start.tokens, recording.usualStart) - bare) * TRIMMED_SHARE : 0;
    const withStep = perSession((start) => Math.max(tokensRemoved(start, unused), guessFor(start)));
    const hasStep = average(withStep) - average(applied) >= MIN_STEP_TOKENS;
    if (switches.length === 0 && !hasStep) return undefined;

    const left = unused.filter((one) => !switches.includes(one));
    const assumptions = [
      ...(switches.length > 0 ? [`A token is ${BYTES_PER_TOKEN} bytes, and what you never used stays unused.`] : []),
      ...(hasStep
        ? [isLarge ? 'By hand you can remove half of what is above a bare start.' : 'You remove the rest by hand.']
        : []),
    ];
    return {
      title: `Start ${AGENT_LABELS[agent]} sessions ${switches.length > 0 ? `${roughly(average(applied))} tokens ` : ''}smaller`,
      evidence: [itemised(recorded, agent), ...listed(UNUSED.switched, switches), ...listed(UNUSED.left, left)].join(
        ' ',
      ),
      // Advice with nothing to apply is worth what its step is.
      replayed: saving({ startsSmallerBy: switches.length > 0 ? applied : withStep }),
      stepReplayed: hasStep ? saving({ startsSmallerBy: withStep }, { startsSmallerBy: applied }) : undefined,
      assumes: assumptions.join(' '),
      downside: switches.length > 0 ? DOWNSIDES[agent] : 'The agent no longer knows of what you remove.',
      fix: { changes: switches.map((one) => changeFor(agent, one)), ...(hasStep && { step: WHERE_TO_LOOK[agent] }) },
    };
  },
});
