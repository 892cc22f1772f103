// The agents' settings that a replay counts from. A named export has them as JSON, in each agent's last request.
import { COMPACT_PERCENT, KEYS } from '../../rules/replay/settings.ts';
import type { RuleContext } from '../../rules/rule.ts';
import { AGENTS, type AgentName } from '../../system/vocabulary.ts';
import { type Database, sqlText } from './database.ts';

type AgentSetting = RuleContext['agentSetting'];

const pathsOf = (agent: AgentName): string[][] => [
  ...Object.values(KEYS[agent]),
  ...(agent === 'claude' ? [COMPACT_PERCENT, ['model']] : []),
];

/** A number or a word. A model can also be set by an address, which names an account. */
const isPlain = (value: unknown): boolean => typeof value !== 'object' && /^[\w.[\]-]{1,60}$/.test(String(value));

/** The SQL for the column `agentSettings`, over the exported requests `r`. */
export function settingsCell(agentSetting: AgentSetting): string {
  const cases = AGENTS.map((agent) => {
    const values = pathsOf(agent).map((path) => [path.join('.'), agentSetting(agent, path) ?? null]);
    const json = JSON.stringify(Object.fromEntries(values.filter(([, value]) => isPlain(value))));
    return `WHEN ${sqlText(agent)} THEN ${sqlText(json)}`;
  });
  return `CASE WHEN r.requestId = arg_max(r.requestId, r.ts) OVER (PARTITION BY r.agent) THEN CASE r.agent ${cases.join(' ')} END END`;
}

/** Keeps the latest of each person's settings, since overlapping exports leave only one copy of a request. */
export const CREATE_SETTINGS = `
  CREATE TABLE exported_settings AS SELECT coalesce(person, fileOwner) AS owner, agent, arg_max(agentSettings, (ts, fileIndex)) AS json
  FROM exported_requests WHERE agentSettings IS NOT NULL GROUP BY ALL`;

/** Reads one person's settings in loaded exports. A key that they do not give is not set. */
export async function exportedSettings(sql: Database['sql'], person: string): Promise<AgentSetting> {
  const rows = await sql<{ agent: string; json: string }>('FROM exported_settings WHERE owner = $person', { person });
  const values = new Map(rows.map(({ agent, json }) => [agent, JSON.parse(json) as Record<string, unknown>]));
  return (agent, path, project) => (project === undefined ? (values.get(agent)?.[path.join('.')] ?? null) : null);
}
