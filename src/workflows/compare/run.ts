// Runs a comparison pair by pair. The record is saved after each pair, so any interruption can be resumed.

import { statSync } from 'node:fs';
import { shuffle, sum } from 'simple-statistics';
import type { Isolation, ModelChoice } from '../../agents/agent.ts';
import { histories } from '../../agents/histories.ts';
import { agents } from '../../agents/registry.ts';
import { loadPricing } from '../../analyze/cost/pricing.ts';
import type { Change } from '../../config/change.ts';
import { skillSettings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { writableKey } from '../../improve/agent-settings/allowed.ts';
import { judgePairs } from '../../improve/paired/judge.ts';
import { REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { Pair, PairedComparison, PairedTask, PairedTurn } from '../../improve/paired/record.ts';
import { comparisonStore, whileNoneRuns } from '../../improve/paired/record.ts';
import type { Arm } from '../../improve/trials/trial.ts';
import { repositoryOf } from '../../log/project.ts';
import type { ModelRequest } from '../../log/request.ts';
import { COMPARE_SKILL, type Row } from '../../log/row.ts';
import type { Trials } from '../../runner/claim.ts';
import { jobStore } from '../../runner/job.ts';
import { describeReset, quotaWarnings } from '../../runner/limits.ts';
import { type TurnRequest, USER } from '../../runner/request.ts';
import type { Answer, TurnResult } from '../../runner/result.ts';
import { isTree } from '../../system/documents/settings-document.ts';
import { isInside } from '../../system/files.ts';
import { isoTime } from '../../system/time.ts';
import { delegate } from '../delegate.ts';
import { readReview, reviewFields } from '../review/findings.ts';
import { CodingTasks } from './coding.ts';
import { type Copy, relocatedVariables, shareInstructions, withCopy } from './copy.ts';
import type { Plan } from './plan.ts';
import { reviewTasks } from './reviewing.ts';
import { shortKeysOf } from './subject.ts';
import type { TaskKind } from './tasks.ts';

type KeyChange = Extract<Change, { kind: 'agent' }>;

/** One layer cannot unset another's key, so it gets the value that means the same. */
function withChange(tree: unknown, change: KeyChange, [key, ...rest] = change.path): unknown {
  if (key === undefined)
    return change.isElement ? [tree ?? [], change.to].flat() : (change.to ?? writableKey(change)?.onlyTo?.at(-1));
  const table = isTree(tree) ? tree : {};
  return { ...table, [key]: withChange(table[key], change, rest) };
}

/** What the new side has that today's lacks. */
function newSide({ comparison, settings = {} }: Plan): ModelChoice & Pick<Isolation, 'settings' | 'instruction'> {
  const { agent, changes, arms } = comparison;
  const keys = changes.filter((change) => change.kind === 'agent');
  // A variable or a profile can outrank the key, so these two are also asked for by name.
  const chosen = (short: 'model' | 'effort'): string | undefined =>
    (keys.find(({ path }) => path.join('.') === shortKeysOf(agent)[short])?.to as string) ?? arms.new[short];
  return {
    model: chosen('model'),
    effort: chosen('effort'),
    settings: keys.reduce((tree, change) => withChange(tree, change) as object, settings),
    instruction: changes.find((change) => change.kind === 'instruction')?.to ?? undefined,
  };
}

/** Gives the runner this side's settings, and keeps the thread out of the catalog and out of any live trial. */
function onSide(plan: Plan, arm: Arm, copy: Copy, env: Record<string, string>): Trials {
  const { id, arms, repository, skill = REVIEW_SKILL } = plan.comparison;
  const { settings } = readConfig();
  const { timeoutMs } = plan.commands ? settings : skillSettings(settings, skill);
  const { model, effort, ...added } = arm === 'new' ? newSide(plan) : { ...arms.old, settings: {} };
  const isolation = { ...added, repository, cache: copy.cache, temporary: copy.temporary, servers: plan.servers };
  return {
    withArm: (_request, _target, claim) =>
      claim({
        trial: { id, arm },
        settings: { ...settings, threads: 'off', skills: { [COMPARE_SKILL]: { timeoutMs } } },
        inCopy: { model, effort, isolation, env },
      }),
    count: async () => undefined,
  };
}

/** Whatever ran in the copy since the turn began is the turn's, its subagents included. */
async function requestsOf({ agent, startedAt }: TurnResult, folder: string): Promise<ModelRequest[]> {
  const since = Date.parse(startedAt);
  const paths = histories[agent].listFiles(() => {});
  const read = await histories[agent].reader(paths);
  const turns = paths.flatMap((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && stats.mtimeMs >= since ? read(path, stats.size).turns : [];
  });
  const own = turns.filter(({ row }) => row.cwd && isInside(row.cwd, folder));
  return own.flatMap(({ requests }) => requests.filter(({ time }) => time >= since));
}

async function measureTurn(result: TurnResult, { folder }: Copy): Promise<Omit<PairedTurn, 'caught'>> {
  const { agent, outcome, elapsedMs, model, tokens, jobId } = result;
  // Codex's history has no tier for a thread's first turn.
  const serviceTier = jobStore.read(jobId)?.serviceTier;
  const { inputTokens, cachedInputTokens, outputTokens } = tokens ?? {};
  const used = { model, inputTokens, cachedInputTokens, outputTokens };
  const requests = await requestsOf(result, folder);
  const { costOf } = loadPricing();
  // A subagent can have another model than its turn.
  const costs = requests.map(({ source, usage, webSearches }) =>
    costOf({
      ...source,
      ...usage,
      agent,
      webSearches,
      serviceTier: source.serviceTier ?? serviceTier,
      contextTokens: usage.inputTokens,
    }),
  );
  const peak = (of: (request: ModelRequest) => number): number | undefined =>
    requests.length > 0 ? Math.max(...requests.map(of)) : undefined;
  return {
    outcome,
    elapsedMs,
    ...used,
    // Claude Code's own bill also has the requests that its history lacks.
    costUsd: result.costUsd || sum(costs) || costOf({ ...used, agent, serviceTier }) || undefined,
    peakContext: peak(({ usage }) => usage.inputTokens + usage.outputTokens),
    peakOutputBytes: peak(({ toolOutputBytes }) => toolOutputBytes),
  };
}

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

/** No pair starts while this says something. */
export const nearLimit = ({ agent }: PairedComparison): string | undefined =>
  quotaWarnings(agents[agent], 'no pair will start until it resets')[0];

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
      nearLimit(comparison) ??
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
