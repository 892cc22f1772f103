// Release 0.2.0 gave some advice that the real agents showed to do harm. Whoever applied it is told so.

import { isAgentChange, keyPathOf } from '../../config/change.ts';
import { isTooTight } from '../../rules/late-compaction.ts';
import { CLAUDE_WINDOW, COMPACT_PERCENT, KEYS } from '../../rules/replay/settings.ts';
import { WORKFLOW_GUIDE } from '../../rules/shared/starts.ts';
import { roughly } from '../../system/text.ts';
import { agentSetting } from '../agent-settings/read.ts';
import type { Applied } from './applied.ts';

/** Why an applied change should be taken back, whatever the sessions since have shown. */
export async function knownHarm(applied: Applied): Promise<string | undefined> {
  const { entry, agent, mechanics, before, inferredFrom } = applied;
  if (entry.mechanics || entry.compared) return undefined;
  const changeOf = (path: string[]): { from: unknown; to: unknown } | undefined =>
    entry.changes.filter(isAgentChange).find((change) => keyPathOf(change).join() === path.join());
  if (changeOf(['skillOverrides', WORKFLOW_GUIDE.skill]))
    return `With the skill ${WORKFLOW_GUIDE.skill} hidden, Claude Code sends its whole guide with every request, which costs more than hiding skills saves.`;
  const window = changeOf(KEYS.claude.compactAt);
  if (window && window.from === null && Number(window.to) > CLAUDE_WINDOW)
    return `This raised the window of Claude Code's current models, which is ${roughly(CLAUDE_WINDOW)} when it is not set.`;

  const { compactAt } = mechanics;
  if (!compactAt || !inferredFrom) return undefined;
  const [largest] = await before.sql<{ tokens: number }>(
    `SELECT median(contextTokens) AS tokens FROM requests WHERE role = 'main' AND startsContext GROUP BY project ORDER BY tokens DESC LIMIT 1`,
  );
  if (!largest || !isTooTight(inferredFrom.recording, compactAt, largest.tokens)) return undefined;
  const lowered = agent === 'claude' && agentSetting(agent, COMPACT_PERCENT) !== null;
  return `Some of your sessions start at ${roughly(largest.tokens)} tokens, and would compact again and again at ${roughly(compactAt)}${lowered ? `, which is the limit with your ${COMPACT_PERCENT[1]}` : ''}.`;
}
