import { agents } from '../../agents/registry.ts';
import { findJob } from '../../runner/follow.ts';
import { hasEnded, type Job } from '../../runner/job.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import { contextReadings } from './context.ts';
import { startPaneTask } from './pane/control.ts';
import { livePane, type Pane } from './pane/state.ts';
import { startTask } from './session.ts';
import { type Place, readCompanion } from './store.ts';

const MEDIUM_PERCENT = 60;
const HIGH_PERCENT = 75;
const USUALLY_KEPT = 'the goal, the decisions and their reasons, the files changed, and what is still open';

export interface CompactCheck {
  pressure: 'low' | 'medium' | 'high' | 'unknown';
  usedPercent?: number;
  contextTokens?: number;
  isSafeMoment: boolean;
  advice: string;
}

/** A headless turn has the model's whole window. The terminal interface, whose status line we read, can have less. */
function percentOf(tokens: number, threadId: string, job?: Job, pane?: Pane): number | undefined {
  const reading = contextReadings.read(threadId);
  const shownWindow = reading?.usedPercent ? (100 * reading.tokens) / reading.usedPercent : undefined;
  const window = pane ? (shownWindow ?? job?.contextWindow) : (job?.contextWindow ?? shownWindow);
  return window ? Math.min(100, Math.round((100 * tokens) / window)) : reading?.usedPercent;
}

function whyUnsafe(job: Job | undefined, pane: Pane | undefined): string | undefined {
  if ((job && !hasEnded(job)) || (pane && pane.state !== 'idle')) return 'Claude Code is at work';
  const wasCutShort = job && job.outcome !== 'ok' && job.errorKind !== 'context-overflow';
  return wasCutShort ? 'its last task did not finish, and a summary may lose where it stood' : undefined;
}

export async function checkCompact({ workspace }: Place): Promise<CompactCheck> {
  const companion = readCompanion(workspace);
  const { threadId = '' } = companion;
  const job = await findJob(companion.lastJobId);
  const { contextTokens } = agents.claude.sessions.read(threadId);
  const pane = livePane(workspace);
  const obstacle = whyUnsafe(job, pane);
  const known = { contextTokens, isSafeMoment: !obstacle };
  // With no request since the start or the last compaction, there is nothing to compact.
  const usedPercent = contextTokens === undefined ? undefined : percentOf(contextTokens, threadId, job, pane);
  if (contextTokens !== undefined && usedPercent === undefined) {
    return { pressure: 'unknown', ...known, advice: "The window's size is known after the next task." };
  }
  if (usedPercent === undefined || usedPercent < MEDIUM_PERCENT) {
    return { pressure: 'low', usedPercent, ...known, advice: 'There is no need to compact.' };
  }
  const pressure = usedPercent < HIGH_PERCENT ? 'medium' : 'high';
  const when = pressure === 'high' ? 'Compact now.' : 'Compact before the next large task.';
  return { pressure, usedPercent, ...known, advice: obstacle ? `Wait: ${obstacle}.` : when };
}

/** Sends `/compact` to the live pane, or else runs it headless. */
export function startCompact(place: Place, keep: string = USUALLY_KEPT): Promise<TurnResult> {
  if (agents.claude.sessions.read(readCompanion(place.workspace).threadId ?? '').contextTokens === undefined) {
    throw new UserError('The companion has nothing to compact.', 'Send it a task first.');
  }
  const task = { prompt: `/compact Keep: ${oneLine(keep)}`, skill: 'claude-compact' };
  return livePane(place.workspace) ? startPaneTask(place, task) : startTask(place, { ...task, sandbox: 'read-only' });
}
