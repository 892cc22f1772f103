// What is worth a comparison: changes that would save much if the work stayed the same, which no replay can tell.

import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { agents } from '../agents/registry.ts';
import { COUNT_COLUMNS, type Counts } from '../analyze/cost/kinds.ts';
import type { Product } from '../analyze/cost/sheet.ts';
import { rounded, roundedShare } from '../analyze/saving.ts';
import { sqlText } from '../analyze/tables/database.ts';
import type { Window } from '../analyze/window.ts';
import type { AgentChange } from '../config/change.ts';
import { MIN_SHARE } from '../rules/rule.ts';
import { oneStepDown, SAVED_REASONING } from '../rules/shared/fixes.ts';
import { Cache } from '../system/cache.ts';
import { groupBy, sumOver } from '../system/groups.ts';
import { count, percent, shellQuote } from '../system/text.ts';
import { DAY_MS, utcDay } from '../system/time.ts';
import { AGENT_LABELS, type AgentName } from '../system/vocabulary.ts';
import { valueIfKnown } from './agent-settings/read.ts';
import { wasCompared } from './paired/record.ts';

const SHOWN = 4;
/** Less is the noise of a few requests. */
const MIN_USD = 0.1;
const RECENT_MS = 14 * DAY_MS;
/** A model that costs more than this share of today's is not worth the risk. */
const CHEAPER = 0.7;
/** Every size band in the price list begins at a multiple of this. */
const SIZE_STEP = 4000;
/** Assumed where the history does not count reasoning. It was 36% to 52% of the output in published histories. */
const REASONING_SHARE = 0.36;
const HIGH_EFFORTS = ['high', 'xhigh', 'max'];
/** A call of one of these does not need the answer to the one before it. */
const BATCHABLE = ['Read', 'Edit', 'Write', 'TodoWrite', 'TaskCreate', 'TaskUpdate', 'apply_patch', 'update_plan'];
const BATCH_THEM = 'Make all tool calls that do not depend on each other in one response.';
const CHECKS = {
  'package.json': 'npm test',
  'go.mod': 'go test ./...',
  'Cargo.toml': 'cargo test',
  'pyproject.toml': 'pytest',
};

export interface WorthTesting {
  id: string;
  agent: AgentName;
  title: string;
  /** If the work stayed the same: a share of the agent's cost in the window, and that amount. It is in no total. */
  saving: { share: number; costUsd: number };
  assumes: string;
  command: string;
}

interface Sum extends Product, Counts {
  agent: AgentName;
  isSubagent: boolean;
  effort: string | null;
  contextTokens: number;
  reasoningTokens: number;
  lastMs: number;
}

/** Claude Code's setting for subagents does not move Explore. */
const SELECT_SUMS = `
  SELECT agent, model, serviceTier, region, effort, role <> 'main' AS isSubagent,
    (contextTokens + ${SIZE_STEP - 1}) // ${SIZE_STEP} * ${SIZE_STEP} AS contextTokens, epoch_ms(max(ts)) AS lastMs,
    ${[...COUNT_COLUMNS, 'reasoningTokens'].map((name) => `sum(${name}) AS ${name}`)}
  FROM requests WHERE role = 'main' OR (role = 'subagent' AND subagent IS DISTINCT FROM 'Explore') GROUP BY 1, 2, 3, 4, 5, 6, 7`;

/** What a request costs beyond its new tokens, for each lone call that follows a lone call of the same tool. */
const SELECT_LONE_CALLS = `
  SELECT agent, count(*) AS requests, sum(usd) AS usd FROM (
    SELECT agent, steadyUsd * cachedInputTokens * cachedInputRate / nullif(costUsd, 0) AS usd FROM priced_requests
    WHERE len(tools) = 1 AND tools[1] IN (${BATCHABLE.map(sqlText)})
    QUALIFY lag(seq) OVER (PARTITION BY hash(contextId, tools[1]) ORDER BY seq) = seq - 1
  ) GROUP BY agent`;

const modelSchema = z.object({ id: z.string(), pricedAs: z.string() });
type Model = z.infer<typeof modelSchema>;

/** Asking can start the agent, so its answer is kept for the day. Without the agent, the log's own models serve. */
async function modelsOf(agent: AgentName, sums: Sum[]): Promise<Model[]> {
  const cache = new Cache(`models-${agent}`, z.object({ day: z.string(), models: z.array(modelSchema) }));
  const [known, day] = [cache.read(), utcDay(Date.now())];
  if (known?.day === day) return known.models;
  const models = await agents[agent].settings.models();
  if (models.length === 0)
    return [...new Set(sums.flatMap(({ model }) => model ?? []))].map((id) => ({ id, pricedAs: id }));
  cache.write({ day, models });
  return models;
}

interface Idea extends Pick<WorthTesting, 'title' | 'assumes'> {
  key: string;
  value: string;
  usd: number;
}

function costOf({ pricing, until }: Window, sums: Sum[], changed: Partial<Sum> = {}): number {
  return sumOver(sums, (sum) => pricing.costOf({ ...sum, ...changed }, until));
}

/** The requests of the model that has cost the most of late. */
function todaysModel(window: Window, sums: Sum[]): Sum[] {
  const since = Math.max(...sums.map(({ lastMs }) => lastMs)) - RECENT_MS;
  const recent = sums.filter(({ lastMs }) => lastMs >= since);
  const byModel = [...groupBy(recent, ({ model }) => model).values()];
  return byModel.sort((a, b) => costOf(window, b) - costOf(window, a))[0] ?? [];
}

/** The dearest of the agent's models that is clearly cheaper than today's, and what it saves on the dearer requests. */
function cheaperModel(window: Window, offered: Model[], sums: Sum[]): { id: string; usd: number } | undefined {
  const todays = todaysModel(window, sums);
  const [next] = offered
    .map(({ id, pricedAs: model }) => ({ id, model, usd: costOf(window, todays, { model }) }))
    .filter(({ id, usd }) => !todays[0]?.model?.includes(id) && usd <= CHEAPER * costOf(window, todays))
    .sort((a, b) => b.usd - a.usd);
  if (!next) return undefined;
  // A request on an older and dearer model would run on today's now, so that part is no saving.
  const usd = sumOver(sums, (sum) => {
    const now = Math.min(costOf(window, [sum]), costOf(window, [sum], { model: todays[0]?.model }));
    return Math.max(0, now - costOf(window, [sum], { model: next.model }));
  });
  return { id: next.id, usd };
}

function lowerEffort(window: Window, label: string, sums: Sum[]): Idea | undefined {
  const isCounted = sums.some(({ reasoningTokens }) => reasoningTokens > 0);
  const reasoning = (sum: Sum): Sum => ({
    ...sum,
    ...Object.fromEntries(COUNT_COLUMNS.map((name) => [name, 0])),
    outputTokens: isCounted ? sum.reasoningTokens : (sum.outputTokens ?? 0) * REASONING_SHARE,
  });
  const [most] = [...groupBy(sums, ({ effort }) => effort)]
    .map(([effort, own]) => ({ effort, usd: SAVED_REASONING * costOf(window, own.map(reasoning)) }))
    .filter(({ effort }) => HIGH_EFFORTS.includes(effort ?? ''))
    .sort((a, b) => b.usd - a.usd);
  const value = oneStepDown(most?.effort);
  if (!most || !value) return undefined;
  const assumes = `The model reasons a third less${isCounted ? '' : `, and reasoning is ${percent(REASONING_SHARE)} of its output`}.`;
  const title = `Run ${label} at ${value} effort, and not ${most.effort}`;
  return { key: 'effort', value, usd: most.usd, title, assumes };
}

async function ideasFor(window: Window, agent: AgentName, sums: Sum[]): Promise<Idea[]> {
  const label = AGENT_LABELS[agent];
  const offered = await modelsOf(agent, sums);
  const ideas: Idea[] = [];
  for (const [isSubagent, own] of groupBy(sums, (sum) => sum.isSubagent)) {
    const effort = isSubagent ? undefined : lowerEffort(window, label, own);
    if (effort) ideas.push(effort);
    const model = cheaperModel(window, offered, own);
    if (!model) continue;
    const title = `Run ${isSubagent ? `${label}'s subagents` : label} on ${model.id}`;
    const assumes = 'The same requests, at its prices.';
    ideas.push({ key: isSubagent ? 'subagent-model' : 'model', value: model.id, usd: model.usd, title, assumes });
  }
  return ideas;
}

/** There is nothing to test once it has been compared, or is the user's setting. */
function isSettled(agent: AgentName, { key, value: to }: Idea): boolean {
  const { path } = agents[agent].settings.file.writable.find(({ comparedAs }) => comparedAs === key) ?? {};
  const edit = { agent, from: null, to };
  const change: AgentChange = path ? { kind: 'agent', path, ...edit } : { kind: 'instruction', ...edit };
  return valueIfKnown(change) === to || wasCompared([change]);
}

/** Ends each command with the usual test command of the present folder, which a list that is reused cannot know. */
export function withLikelyCheck(experiments: WorthTesting[]): WorthTesting[] {
  const [, check = 'YOUR TEST COMMAND'] = Object.entries(CHECKS).find(([file]) => existsSync(file)) ?? [];
  return experiments.map((one) => ({ ...one, command: `${one.command} --check=${shellQuote(check)}` }));
}

/** `spentUsd` is each agent's cost in the window, at the prices of its end. */
export async function experimentsIn(
  window: Window,
  spentUsd: Partial<Record<AgentName, number>>,
): Promise<WorthTesting[]> {
  if (Object.keys(spentUsd).length === 0) return [];
  const lone = await window.sql<{ agent: AgentName; requests: number; usd: number | null }>(SELECT_LONE_CALLS);
  const found: WorthTesting[] = [];
  for (const [agent, sums] of groupBy(await window.sql<Sum>(SELECT_SUMS), (sum) => sum.agent)) {
    const spent = spentUsd[agent];
    if (!spent) continue;
    const batching = lone
      .filter((calls) => calls.agent === agent)
      .map(({ requests, usd }) => ({
        key: 'instruction',
        value: BATCH_THEM,
        usd: usd ?? 0,
        title: `Tell ${AGENT_LABELS[agent]} to batch its calls`,
        assumes: `At most: each of ${count(requests, 'lone read, edit or update', 'lone reads, edits and updates')} shares the request before it.`,
      }));
    const ideas = [...(await ideasFor(window, agent, sums)), ...batching].filter((idea) => !isSettled(agent, idea));
    for (const { key, value, usd, title, assumes } of ideas) {
      const command = `tandem compare --agent=${agent} ${key}=${shellQuote(value)}`;
      const saving = { share: roundedShare(usd / spent), costUsd: rounded(usd) };
      found.push({ id: `${key}:${agent}`, agent, title, saving, assumes, command });
    }
  }
  // A lower effort seldom saves much by itself, but it also saves time.
  const isWorthIt = ({ id, saving }: WorthTesting): boolean =>
    saving.costUsd >= MIN_USD && saving.share >= (id.startsWith('effort') ? MIN_SHARE / 3 : MIN_SHARE);
  return found
    .filter(isWorthIt)
    .sort((a, b) => b.saving.costUsd - a.saving.costUsd)
    .slice(0, SHOWN);
}
