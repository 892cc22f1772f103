// What a turn leaves in the log and the catalog.

import { promptFingerprint } from '../log/fingerprint.ts';
import type { Row } from '../log/row.ts';
import { appendRows } from '../log/store.ts';
import { isoTime } from '../system/time.ts';
import { fileIncident, readThread, updateThread, upsertThread, withTurn } from '../threads/catalog.ts';
import type { Thread } from '../threads/thread.ts';
import type { Attempt } from './attempt.ts';
import type { Trials } from './claim.ts';
import { spend } from './limits.ts';
import type { TurnPlan } from './plan.ts';
import { callOf } from './request.ts';

const BIFURCATION_SKILL = 'codex-resume-bifurcation';

export function rowOf({ request, settings, agent, skill, trial, launch }: TurnPlan, attempt: Attempt): Row {
  const { startedAt, endedAt, elapsedMs, threadId, failure, facts } = attempt;
  const { tokens, ...ranWith } = facts;
  const newThread = attempt.launch.threadId === undefined;
  return {
    ts: isoTime(endedAt),
    observer: 'runner',
    startedAt: isoTime(startedAt),
    agent: agent.name,
    origin: 'tandem',
    ...callOf(request),
    threadId,
    newThread,
    skill,
    account: agent.quota.account(),
    ...ranWith,
    ...tokens,
    modelPinned: newThread ? launch.model !== undefined : undefined,
    usageMode: settings.usageMode,
    promptChars: request.prompt.length,
    // A fallback's second turn is no repeat of the user's.
    fingerprint: attempt.launch === launch ? promptFingerprint(request.prompt) : undefined,
    elapsedMs,
    outcome: failure?.outcome ?? 'ok',
    errorKind: failure?.errorKind,
    trial: trial?.id,
    arm: trial?.arm,
  };
}

export function logRow({ settings }: Pick<TurnPlan, 'settings'>, row: Row): void {
  if (settings.improvementLoop !== 'off') appendRows([row]);
}

/** Adds a turn to the log, its budget and its trial. Returns a sentence for the user if a trial ends with it. */
export async function recordRow(plan: TurnPlan, row: Row, trials: Trials): Promise<string | undefined> {
  const { request, trial } = plan;
  logRow(plan, row);
  if (request.budget) await spend(request.budget, (row.inputTokens ?? 0) + (row.outputTokens ?? 0));
  return trial && trials.count(trial, row);
}

function withThisTurn(thread: Thread, { request, agent, launch, kept, skill, files, trial }: TurnPlan): Thread {
  const { toolUseId } = callOf(request);
  const isNew = launch.threadId === undefined;
  // Only its first turn says what a thread keeps: a later argument holds for one turn.
  const settings = isNew ? launch : { cwd: kept?.cwd, model: kept?.model, effort: kept?.effort };
  const counted = withTurn(thread, { ...settings, ts: isoTime(), toolUseId, agent: agent.name, skill });
  if (isNew) return { ...counted, trial, scope: { ...counted.scope, files } };
  return {
    ...counted,
    followUps: request.caller.kind === 'model' && !request.staysOnThread ? (thread.followUps ?? 0) + 1 : 0,
  };
}

/** Call as soon as the id is known, so that an interrupted turn can be resumed. */
export async function registerTurn(plan: TurnPlan, threadId: string): Promise<void> {
  if (plan.settings.threads === 'off') return;
  const earlier = plan.continuedFrom === undefined ? undefined : readThread(plan.continuedFrom);
  const carried = earlier && { title: earlier.title, tags: earlier.tags, summaries: earlier.summaries };
  await upsertThread(threadId, (thread) => ({ ...withThisTurn(thread, plan), ...carried }));
  if (earlier && !plan.request.afresh)
    await updateThread(earlier.threadId, (thread) => ({ ...thread, continuedAs: threadId, status: 'resolved' }));
}

/** A new thread keeps what the agent chose for it, even if the agent's default moves. */
export async function keepChosen({ launch, settings }: TurnPlan, { threadId, facts }: Attempt): Promise<void> {
  if (!threadId || launch.threadId || settings.threads === 'off') return;
  const { model, effort, approvalPolicy } = facts;
  await upsertThread(threadId, (thread) => ({ ...thread, model, effort, scope: { ...thread.scope, approvalPolicy } }));
}

export async function recordLostThread(plan: TurnPlan, { threadId, replacedBy, failure }: Attempt): Promise<void> {
  const { settings, agent, launch } = plan;
  if (!threadId || settings.threads === 'off') return;
  if (replacedBy) {
    const turn = { ...launch, ts: isoTime(), agent: agent.name, skill: BIFURCATION_SKILL };
    await upsertThread(replacedBy, (thread) => ({ ...withTurn(thread, turn), bifurcatedFrom: threadId }));
  }
  if (settings.threads !== 'full') return;
  if (replacedBy) {
    const resolution = `Stopped the turn; ${agent.label} had started thread ${replacedBy} instead.`;
    await fileIncident(threadId, { issue: 'silent-new-session', resolution, outcome: 'lost-context' });
  } else if (failure?.outcome === 'session-not-found' && readThread(threadId)) {
    const resolution = `${agent.label} has no history of this thread; only a fresh one can go on.`;
    await fileIncident(threadId, { issue: 'session-not-found', resolution, outcome: 'open' });
  }
}
