// A task in the pane, recorded with the runner's own parts: one job, one row, one turn of the thread.

import { setTimeout as sleep } from 'node:timers/promises';
import { answerIn } from '../../../agents/agent.ts';
import { readSession, type SessionTurn } from '../../../agents/claude/session.ts';
import type { Attempt } from '../../../runner/attempt.ts';
import { conclude } from '../../../runner/conclude.ts';
import type { Job } from '../../../runner/job.ts';
import { beginsNow, writeJob } from '../../../runner/job.ts';
import type { Plan } from '../../../runner/plan.ts';
import { recordRow, registerTurn, rowOf } from '../../../runner/record.ts';
import { verify } from '../../../runner/verify.ts';
import { SECOND_MS, steadyNow } from '../../../system/time.ts';
import type { PaneTask } from './state.ts';

const FLUSH_MS = 3 * SECOND_MS;

export function beginJob(plan: Plan, task: PaneTask, threadId: string): Job {
  const { cwd, sandbox } = plan.launch;
  return writeJob({
    jobId: task.jobId,
    agent: 'claude',
    ...beginsNow(task.timeoutMs ?? plan.timeoutMs),
    isBackground: true,
    skill: task.skill ?? plan.skill,
    threadId,
    newThread: readSession(threadId).turns.length === 0,
    cwd,
    sandbox,
    turnIds: [],
    warnings: plan.warnings,
  });
}

function turnOf({ threadId = '', startedAt }: Job): SessionTurn | undefined {
  return readSession(threadId).turns.findLast((turn) => turn.startedAt >= Date.parse(startedAt));
}

export interface Ending {
  failure?: Attempt['failure'];
  answerChars?: number;
}

/** A hook can fire before the transcript has the turn's end. */
async function writtenTurn(job: Job, { failure, answerChars }: Ending): Promise<SessionTurn | undefined> {
  for (const end = steadyNow() + FLUSH_MS; ; await sleep(50)) {
    const turn = turnOf(job);
    const isWhole = failure
      ? failure.outcome !== 'tool-error' || turn?.error
      : turn && answerIn(turn.activity).trim().length >= (answerChars ?? 0);
    if (isWhole || steadyNow() > end) return turn;
  }
}

export async function endJob(hostPlan: Plan, task: PaneTask, job: Job, ending: Ending): Promise<void> {
  const endedAt = Date.now();
  const { threadId = '', newThread, skill } = job;
  const turn = await writtenTurn(job, ending);
  const launch = { ...hostPlan.launch, threadId: newThread ? undefined : threadId };
  const plan = {
    ...hostPlan,
    skill,
    launch,
    request: { ...hostPlan.request, prompt: turn?.prompt ?? '', tool: task.tool },
  };
  const { failure } = ending;
  const activity = turn?.activity ?? [];
  const startedAt = Date.parse(job.startedAt);
  const attempt = await verify(plan.agent, {
    launch,
    startedAt,
    endedAt,
    elapsedMs: endedAt - startedAt,
    threadId,
    activity,
    failure,
    facts: {},
  });
  try {
    if (!turn) return;
    await registerTurn(plan, threadId);
    await recordRow(plan, { ...rowOf(plan, attempt), responseChars: failure ? undefined : answerIn(activity).length });
  } finally {
    writeJob(conclude({ plan, job, held: [] }, { ...job, turnIds: turn ? [turn.turnId] : [] }, [attempt]));
  }
}
