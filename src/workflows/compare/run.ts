// Runs a comparison pair by pair. The record is saved after each pair, so any interruption can be resumed.

import { shuffle } from 'simple-statistics';
import type { Agent } from '../../agents/agent.ts';
import { agents } from '../../agents/registry.ts';
import { judgePairs } from '../../improve/paired/judge.ts';
import type { Pair, PairedComparison, PairedTask, PairedTurn } from '../../improve/paired/record.ts';
import { comparisonStore, whileNoneRuns } from '../../improve/paired/record.ts';
import type { Arm } from '../../improve/trials/trial.ts';
import { repositoryOf } from '../../log/project.ts';
import { windowName } from '../../log/quota.ts';
import type { Row } from '../../log/row.ts';
import { COMPARE_SKILL } from '../../log/row.ts';
import { describeReset } from '../../runner/limits.ts';
import type { TurnRequest } from '../../runner/request.ts';
import { USER } from '../../runner/request.ts';
import type { Answer, TurnResult } from '../../runner/result.ts';
import { isoTime } from '../../system/time.ts';
import { delegate } from '../delegate.ts';
import { readReview, reviewFields } from '../review/findings.ts';
import { CodingTasks } from './coding.ts';
import type { Copy } from './copy.ts';
import { withCopy } from './copy.ts';
import type { Plan } from './plan.ts';
import { reviewTasks } from './reviewing.ts';
import type { TaskKind } from './score.ts';
import { relocatedVariables, shareInstructions } from './share.ts';
import { measureTurn, onSide } from './side.ts';

/** What is left above this is for the user's real work. */
const STOP_AT_PERCENT = 90;
/** A turn that fails like this says nothing of how well the setting works, and the next would fail too. */
const UNUSABLE_KINDS = ['auth', 'model-not-found', 'network', 'sandbox-mismatch'];
const INTERRUPTED = 'It was interrupted.';

export interface CompareOptions {
  signal?: AbortSignal;
  /** Called with the record after each pair. */
  onPair?: (comparison: PairedComparison) => void;
}

/** `pause` says why a comparison has no end yet. */
export type CompareResult = { comparison: PairedComparison; pause?: string };

function reasonToPause(result: TurnResult): string | undefined {
  const { agent, threadId, outcome, errorKind = '', limit, resetsAt, fallbackFrom, degraded, error } = result;
  const { label } = agents[agent];
  if (outcome === 'user-cancelled') return INTERRUPTED;
  if (fallbackFrom) return `${fallbackFrom} hit a limit.`;
  if (degraded) return `${label}'s sandbox could not start, so no command ran.`;
  if (limit) return `${label} hit a limit (${errorKind}).${resetsAt ? ` ${describeReset(resetsAt)}` : ''}`;
  // Without a thread, the agent refused its settings or did not start.
  return UNUSABLE_KINDS.includes(errorKind) || !threadId ? error : undefined;
}

function nearLimit({ quota, label }: Agent): string | undefined {
  const full = quota.last()?.windows.find(({ usedPercent }) => usedPercent >= STOP_AT_PERCENT);
  if (!full) return undefined;
  const reset = full.resetsAt ? ` ${describeReset(full.resetsAt)}` : '';
  return `${label}'s ${windowName(full.windowMinutes)} quota is ${full.usedPercent}% used.${reset}`;
}

/** Returns the pair, or why the comparison must pause. A side's work lives only here, so half a pair is run again. */
async function runPair<Work>(
  plan: Plan,
  task: PairedTask,
  kind: TaskKind<Work>,
  copy: Copy,
  signal?: AbortSignal,
): Promise<Pair | string> {
  const { agent, repository } = plan.comparison;
  const sides = {} as Record<Arm, { result: TurnResult; used: Omit<PairedTurn, 'caught'>; work: Work }>;
  for (const arm of shuffle<Arm[]>(['old', 'new'])) {
    const request: TurnRequest = { ...(await kind.pose(task)), agent, skill: COMPARE_SKILL, caller: USER };
    shareInstructions(copy);
    if (signal?.aborted) return INTERRUPTED;
    const annotate = (answer: Answer): Partial<Row> => ({
      ...(request.isReview && reviewFields(readReview(answer))),
      project: repositoryOf(repository),
    });
    const trials = onSide(plan, arm, copy, { ...relocatedVariables(copy), ...kind.env });
    const result = await delegate(request, { signal, annotate, trials });
    const pause = reasonToPause(result);
    if (pause) return pause;
    sides[arm] = { result, used: await measureTurn(result, copy), work: await kind.collect(task, result) };
  }
  const { old, new: now } = sides;
  // A task can be too long for both sides, and would be again.
  const hasBroken = ({ error, errorKind }: TurnResult): boolean => error !== undefined && errorKind !== 'timeout';
  if (hasBroken(old.result) && hasBroken(now.result)) return `Both turns of a task failed. ${old.result.error}`;
  const { bugs, both, ...caught } = await kind.score(task, { old: old.work, new: now.work });
  return {
    bugs,
    caughtByBoth: both,
    old: { ...old.used, caught: caught.old },
    new: { ...now.used, caught: caught.new },
  };
}

async function runPairs(plan: Plan, copy: Copy, { signal, onPair }: CompareOptions): Promise<CompareResult> {
  const { comparison: planned, commands } = plan;
  const kind: TaskKind<unknown> = commands ? new CodingTasks(copy, commands, signal) : reviewTasks(copy);
  // Another process may have added pairs while this one waited for the user's answer.
  let comparison = comparisonStore.read(planned.id) ?? comparisonStore.write(planned.id, planned);
  for (const [index, task] of comparison.tasks.entries()) {
    if (task.pair || comparison.end) continue;
    const pair =
      nearLimit(agents[comparison.agent]) ??
      (await runPair(plan, task, kind, copy, signal).catch((error: unknown) => {
        // Ctrl-C also reaches the check, and the git commands that make the copy.
        if (signal?.aborted) return INTERRUPTED;
        throw error;
      }));
    if (typeof pair === 'string') return { comparison, pause: pair };
    const tasks = comparison.tasks.with(index, { ...task, pair });
    const end = judgePairs(tasks);
    comparison = comparisonStore.write(comparison.id, { ...comparison, tasks, end: end && { ts: isoTime(), ...end } });
    onPair?.(comparison);
  }
  return { comparison };
}

export function runComparison(plan: Plan, options: CompareOptions = {}): Promise<CompareResult> {
  return whileNoneRuns(() => withCopy(plan.comparison.repository, (copy) => runPairs(plan, copy, options)));
}
