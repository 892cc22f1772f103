// One side's turn: the settings that it runs with, and what it used.

import { statSync } from 'node:fs';
import { sum } from 'simple-statistics';
import type { Isolation, ModelChoice } from '../../agents/agent.ts';
import { histories } from '../../agents/histories.ts';
import { loadPricing } from '../../analyze/cost/pricing.ts';
import type { Change } from '../../config/change.ts';
import { skillSettings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { writableKey } from '../../improve/agent-settings/allowed.ts';
import { REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { PairedTurn } from '../../improve/paired/record.ts';
import type { Arm } from '../../improve/trials/trial.ts';
import type { ModelRequest } from '../../log/request.ts';
import { COMPARE_SKILL } from '../../log/row.ts';
import type { Trials } from '../../runner/claim.ts';
import { jobStore } from '../../runner/job.ts';
import type { TurnResult } from '../../runner/result.ts';
import { isTree } from '../../system/documents/settings-document.ts';
import { isInside } from '../../system/files.ts';
import type { Copy } from './copy.ts';
import type { Plan } from './plan.ts';
import { shortKeysOf } from './subject.ts';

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
export function onSide(plan: Plan, arm: Arm, copy: Copy, env: Record<string, string>): Trials {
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

export async function measureTurn(result: TurnResult, { folder }: Copy): Promise<Omit<PairedTurn, 'caught'>> {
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
