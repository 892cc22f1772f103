import type { Need, RuleContext } from '../rules/rule.ts';
import { WEEK_MS } from '../system/time.ts';
import type { Window } from './window.ts';

/** For each need that the log meets: what some delegation must have, and what to say if none has. */
const IN_LOG: Record<Exclude<Need, 'requests' | 'threads' | 'quota' | 'logging'>, [condition: string, lack: string]> = {
  delegations: ['true', 'no delegation in the window'],
  replies: [
    'responseChars IS NOT NULL AND viaAgent IS NOT NULL',
    'no turn says how long its reply was and where it went',
  ],
  filesChanged: ['filesChanged IS NOT NULL', 'no turn says whether files changed'],
  fingerprints: ['fingerprint IS NOT NULL', 'no turn has a prompt fingerprint'],
  tokens: ['inputTokens IS NOT NULL', 'no turn has token counts'],
  reasoning: ['reasoningTokens IS NOT NULL AND effort IS NOT NULL', 'no turn has its effort and its reasoning tokens'],
  models: ['model IS NOT NULL', 'no turn names its model'],
  sandboxes: ['sandbox IS NOT NULL', 'no turn names its sandbox'],
};

/** The reason for each need that is not met. */
export async function unmetNeeds(
  { sql, until }: Window,
  { config: { settings }, limits = [] }: Pick<RuleContext, 'config' | 'limits'>,
  requests: number,
): Promise<Map<Need, string>> {
  const columns = Object.entries(IN_LOG).map(([need, [condition]]) => `bool_or(${condition}) AS ${need}`);
  const [met = {}] = await sql<Partial<Record<Need, boolean>>>(
    `SELECT ${columns.join(', ')}, EXISTS (FROM threads) AS threads FROM delegations`,
  );
  const unmet = new Map<Need, string>();
  for (const [need, [, lack]] of Object.entries(IN_LOG)) {
    if (!met[need as Need]) unmet.set(need as Need, met.delegations ? lack : IN_LOG.delegations[1]);
  }
  if (requests === 0) unmet.set('requests', 'no request in the window');
  if (!limits.some(({ at }) => at >= until - WEEK_MS)) unmet.set('quota', 'no quota reading in the last week');
  if (!met.threads) unmet.set('threads', 'the thread catalog is empty');
  if (settings.threads === 'off') unmet.set('threads', 'the thread catalog is off');
  if (settings.improvementLoop === 'off' && !met.delegations) unmet.set('logging', 'logging is off');
  return unmet;
}
