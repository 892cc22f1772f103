// Which parts of a start are never used, and which of those a setting can safely switch off.
import { SPARE_TOOLS } from '../../config/spare-tools.ts';
import type { StartPart } from '../../log/request.ts';
import { pushTo } from '../../system/groups.ts';
import { DAY_MS, WEEK_MS } from '../../system/time.ts';
import type { AgentContext } from './replayed.ts';
import { kindOf, type Start, type Switch, WORKFLOW_GUIDE } from './starts.ts';

export const MIN_SESSIONS = 5;
/** What was added to a set-up gets this long to be used. */
const GRACE_MS = 3 * DAY_MS;
/** Tandem's own are how one agent learns that it can delegate to the other, and Claude Code itself calls `ide`. */
const NEEDED = { skill: /^codex-|^cerberus$/, server: /^(plugin_.*_)?codex$|^ide$/ };
const SUBAGENT_TOOLS = [
  'spawn_agent',
  'collaboration__spawn_agent',
  'multi_agent_v1__spawn_agent',
  'multi_agent_v2__spawn_agent',
];
/** These reach a server without naming it. */
const RESOURCE_TOOLS = ['ReadMcpResourceTool', 'ListMcpResourcesTool'];

function asSwitch({ agent }: AgentContext, part: StartPart, { project }: Start): Switch | undefined {
  const [kind, { name }] = [kindOf(part), part];
  if (kind === 'subagents') return agent === 'codex' ? { kind, name } : undefined;
  if (kind === 'tool') return agent === 'claude' && Object.hasOwn(SPARE_TOOLS, name) ? { kind, name } : undefined;
  if ((kind !== 'skill' && kind !== 'server') || !name || NEEDED[kind].test(name)) return undefined;
  if (kind === 'skill') return name === WORKFLOW_GUIDE.skill ? undefined : { kind, name };
  return project ? { kind, name, project } : undefined;
}

/** The names of which any one shows a use. */
function signsOfUse({ kind, name }: Switch): string[] {
  if (kind === 'tool') return [name, ...(SPARE_TOOLS[name] ?? [])];
  if (kind === 'server') return [`mcp__${name}__`, ...RESOURCE_TOOLS];
  return kind === 'skill' ? [`Skill(${name})`] : SUBAGENT_TOOLS;
}

/** Whether the user's settings speak of it already: to switch it off, to keep it on, or to call it from a hook. */
function isDecided({ agent, agentSetting }: AgentContext, { kind, name, project }: Switch): boolean {
  const mentions = (...path: string[]): boolean =>
    JSON.stringify([agentSetting(agent, path), project && agentSetting(agent, path, project)]).includes(`"${name}"`);
  if (kind === 'subagents') return agentSetting(agent, ['agents', 'enabled']) !== null;
  if (kind === 'tool') return mentions('permissions');
  if (kind === 'server') return mentions('deniedMcpServers') || mentions('hooks');
  return agent === 'codex' ? mentions('skills', 'config') : agentSetting(agent, ['skillOverrides', name]) !== null;
}

export function lastWeekOf(starts: Start[]): Start[] {
  const end = starts.at(-1)?.time ?? 0;
  return starts.filter(({ time }) => time >= end - WEEK_MS);
}

/** What enough sessions loaded, up to the history's last week, and nothing in the whole log used. */
export function unusedIn(context: AgentContext, starts: Start[]): Switch[] {
  const { agent, pastUse } = context;
  const loads = new Map<string, { one: Switch; time: number }[]>();
  for (const start of starts) {
    for (const one of start.parts.flatMap((part) => asSwitch(context, part, start) ?? []))
      pushTo(loads, `${one.kind} ${one.name} ${one.project}`, { one, time: start.time });
  }
  const [from, to] = [starts[0]?.time ?? 0, starts.at(-1)?.time ?? 0];
  const settledBy = to - Math.min(GRACE_MS, (to - from) / 2);
  return [...loads.values()]
    .filter((all) => all.length >= MIN_SESSIONS && all.some(({ time }) => time >= to - WEEK_MS))
    .flatMap(([first]) => (first && first.time <= settledBy ? first.one : []))
    .filter((one) => pastUse && !signsOfUse(one).some((sign) => pastUse.has(agent, sign, one.project)))
    .filter((one) => !isDecided(context, one));
}

export function canSwitchOff(
  { agent, pastUse }: AgentContext,
  { kind, name, project = '' }: Switch,
  starts: Start[],
): boolean {
  // Versions of Codex that record no list of skills are older than this key, and refuse to start with it.
  if (kind === 'subagents')
    return lastWeekOf(starts).every(({ parts }) =>
      parts.some((part) => part.kind === kind || kindOf(part) === 'skill'),
    );
  // In the names of its tools, an underscore stands for any other character of a server's name, as in every plugin's.
  if (kind === 'server') return agent === 'claude' && !name.includes('_') && pastUse?.hasProject(project) === true;
  // A plugin's skills have a colon, and go with the plugin.
  return !name.includes(':');
}
