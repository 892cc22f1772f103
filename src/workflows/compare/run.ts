// Runs a comparison's reviews pair by pair. The record is saved after each pair, so any interruption can be resumed.

import { shuffle } from 'simple-statistics';
import { agents } from '../../agents/registry.ts';
import { loadPricing } from '../../analyze/cost/pricing.ts';
import type { Settings } from '../../config/settings.ts';
import { skillSettings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { judgePairs } from '../../improve/paired/judge.ts';
import { REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { Pair, PairedComparison, PairedReview, PairedTask } from '../../improve/paired/record.ts';
import { comparisonStore, whileNoneRuns } from '../../improve/paired/record.ts';
import type { FindingPlace } from '../../improve/quality/trace.ts';
import type { Arm } from '../../improve/trials/trial.ts';
import { repositoryOf } from '../../log/project.ts';
import { windowName } from '../../log/quota.ts';
import type { Row } from '../../log/row.ts';
import { COMPARE_SKILL } from '../../log/row.ts';
import type { Trials } from '../../runner/claim.ts';
import { describeReset } from '../../runner/limits.ts';
import { USER } from '../../runner/request.ts';
import type { Answer, TurnResult } from '../../runner/result.ts';
import { isoTime } from '../../system/time.ts';
import { delegate } from '../delegate.ts';
import { readReview, reviewFields } from '../review/findings.ts';
import { blockingPlaces } from '../review/places.ts';
import { reviewRequest } from '../review/request.ts';
import { changedLines, withCopy } from './copy.ts';
import { scoreByAgreement, scoreKnownBug } from './score.ts';

/** What is left above this is for the user's real work. */
const STOP_AT_PERCENT = 90;
/** A review that fails like this says nothing of how well the setting reviews, and the next would fail too. */
const UNUSABLE_KINDS = ['auth', 'model-not-found', 'network', 'sandbox-mismatch'];

export interface CompareOptions {
  signal?: AbortSignal;
  /** Called with the record after each pair. */
  onPair?: (comparison: PairedComparison) => void;
}

/** `pause` says why a comparison has no end yet. */
export type CompareResult = { comparison: PairedComparison; pause?: string };

/** Gives the runner this side's model and effort, and keeps the thread out of the catalog and out of any live trial. */
function onSide({ id, arms, skill = REVIEW_SKILL }: PairedComparison, arm: Arm): Trials {
  const { settings } = readConfig();
  const { timeoutMs } = skillSettings(settings, skill);
  const onArm: Settings = { ...settings, threads: 'off', skills: { [COMPARE_SKILL]: { ...arms[arm], timeoutMs } } };
  return {
    withArm: (_request, _target, claim) => claim({ trial: { id, arm }, settings: onArm }),
    count: async () => undefined,
  };
}

function reasonToPause(result: TurnResult): string | undefined {
  const { outcome, errorKind = '', limit, resetsAt, fallbackFrom, degraded, error } = result;
  if (outcome === 'user-cancelled') return 'It was interrupted.';
  if (fallbackFrom) return `${fallbackFrom} hit a limit.`;
  if (degraded) return "Codex's sandbox could not start, so the reviewer could read nothing.";
  if (limit) return `Codex hit a limit (${errorKind}).${resetsAt ? ` ${describeReset(resetsAt)}` : ''}`;
  return UNUSABLE_KINDS.includes(errorKind) ? error : undefined;
}

function nearLimit(): string | undefined {
  const full = agents.codex.quota.last()?.windows.find(({ usedPercent }) => usedPercent >= STOP_AT_PERCENT);
  if (!full) return undefined;
  const reset = full.resetsAt ? ` ${describeReset(full.resetsAt)}` : '';
  return `Codex's ${windowName(full.windowMinutes)} quota is ${full.usedPercent}% used.${reset}`;
}

/** Returns the pair, or why the comparison must pause. Findings live only here, so half a pair is run again. */
async function runPair(
  comparison: PairedComparison,
  task: PairedTask,
  folder: string,
  signal?: AbortSignal,
): Promise<Pair | string> {
  const request = { ...(await reviewRequest(folder, { commit: 'HEAD' })), skill: COMPARE_SKILL, caller: USER };
  const results: Partial<Record<Arm, TurnResult>> = {};
  for (const arm of shuffle<Arm[]>(['old', 'new'])) {
    if (signal?.aborted) return 'It was interrupted.';
    const annotate = (answer: Answer): Partial<Row> => ({
      ...reviewFields(readReview(answer)),
      project: repositoryOf(comparison.repository),
    });
    const result = await delegate(request, { signal, annotate, trials: onSide(comparison, arm) });
    const pause = reasonToPause(result);
    if (pause) return pause;
    results[arm] = result;
  }
  const { old, new: now } = results as Record<Arm, TurnResult>;
  if (old.error && now.error) return `Both reviews of a task failed. ${old.error}`;

  const placesIn = (result: TurnResult): FindingPlace[] =>
    result.error ? [] : blockingPlaces(readReview(result), folder);
  const findings = { old: placesIn(old), new: placesIn(now) };
  const score = task.kind === 'fix' ? scoreKnownBug(await changedLines(folder), findings) : scoreByAgreement(findings);
  const { costOf } = loadPricing();
  const review = ({ outcome, elapsedMs, model, tokens }: TurnResult, caught: number): PairedReview => {
    const { inputTokens, cachedInputTokens, outputTokens } = tokens ?? {};
    const used = { model, inputTokens, cachedInputTokens, outputTokens };
    return { outcome, elapsedMs, ...used, costUsd: costOf(used) || undefined, caught };
  };
  return { bugs: score.bugs, caughtByBoth: score.both, old: review(old, score.old), new: review(now, score.new) };
}

async function runPairs(planned: PairedComparison, { signal, onPair }: CompareOptions): Promise<CompareResult> {
  // Another process may have added pairs while this one waited for the user's answer.
  let comparison = comparisonStore.read(planned.id) ?? comparisonStore.write(planned.id, planned);
  for (const [index, task] of comparison.tasks.entries()) {
    if (task.pair || comparison.end) continue;
    const pair =
      nearLimit() ??
      (await withCopy(comparison.repository, task, (folder) => runPair(comparison, task, folder, signal)).catch(
        (error: unknown) => {
          // Ctrl-C also reaches the git commands that make the copy.
          if (signal?.aborted) return 'It was interrupted.';
          throw error;
        },
      ));
    if (typeof pair === 'string') return { comparison, pause: pair };
    const tasks = comparison.tasks.with(index, { ...task, pair });
    const end = judgePairs(tasks);
    comparison = comparisonStore.write(comparison.id, { ...comparison, tasks, end: end && { ts: isoTime(), ...end } });
    onPair?.(comparison);
  }
  return { comparison };
}

export function runComparison(planned: PairedComparison, options: CompareOptions = {}): Promise<CompareResult> {
  return whileNoneRuns(() => runPairs(planned, options));
}
