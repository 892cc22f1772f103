// What can stop a turn before it starts: a usage limit that earlier turns ran into, or a token budget.

import { hash } from 'node:crypto';
import * as z from 'zod/mini';
import type { Agent, Launch } from '../agents/agent.ts';
import { agents } from '../agents/registry.ts';
import type { Settings } from '../config/settings.ts';
import { windowName } from '../log/quota.ts';
import { UserError } from '../system/errors.ts';
import { randomId, Store } from '../system/store.ts';
import { count } from '../system/text.ts';
import { formatDuration, HOUR_MS, isoTime, isRecent, MINUTE_MS, timeAgo } from '../system/time.ts';
import { CARRY_ON } from '../threads/framing.ts';
import type { Attempt } from './attempt.ts';
import type { Job } from './job.ts';

/** What is left above this is for the user's real work. */
const NEARLY_SPENT_PERCENT = 90;
/** A plan can be upgraded or topped up, so even a weekly limit is tried again after this long. */
const LONGEST_HOLD_MS = HOUR_MS;
const HOLD_WITHOUT_RESET_MS = 2 * MINUTE_MS;

export const LIMIT_KINDS = ['quota', 'rate_limit', 'capacity'];

/** A circuit breaker: after a usage limit, turns are refused without asking the agent until the hold ends. */
const holdSchema = z.object({
  account: z.string(),
  login: z.optional(z.string()),
  /** Set when the limit is one model's: its name, or empty for the agent's default. */
  model: z.optional(z.string()),
  since: z.number(),
  until: z.number(),
  errorKind: z.string(),
  resetsAt: z.optional(z.string()),
});
export type Hold = z.infer<typeof holdSchema>;

const holds = new Store('run/holds', /^[0-9a-f]{16}$/, holdSchema);
const holdId = ({ account, model }: Pick<Hold, 'account' | 'model'>): string =>
  hash('sha256', JSON.stringify([account, model])).slice(0, 16);

/** The holds on the account that the agent would use now. A new login may be another account, and lifts them. */
export function currentHolds({ quota }: Agent): Hold[] {
  const live = holds.list().items.filter(({ since, until }) => isRecent(since, until - since));
  return live.filter(({ account, login }) => account === quota.account() && login === quota.loginStamp());
}

const holdsOn = (agent: Agent, model = ''): Hold[] =>
  currentHolds(agent).filter((hold) => (hold.model ?? model) === model);

export function describeHold({ label }: Agent, { model, until, errorKind }: Hold): string {
  const whose = model === undefined ? '' : ` on ${model || 'its default model'}`;
  return `${label}'s turns${whose} are held until ${isoTime(until)} (${errorKind}).`;
}

/** A sentence for each hold, of either agent. */
export const describeHolds = (): string[] =>
  Object.values(agents).flatMap((agent) => currentHolds(agent).map((hold) => describeHold(agent, hold)));

export function describeReset(resetsAt: string): string {
  return `It resets at ${resetsAt}, in ${formatDuration(Math.max(0, Date.parse(resetsAt) - Date.now()))}.`;
}

export function refuseWhileHeld(agent: Agent, model?: string): void {
  const [hold] = holdsOn(agent, model);
  if (!hold) return;
  const reset = hold.resetsAt ? ` ${describeReset(hold.resetsAt)}` : '';
  throw new UserError(
    `${agent.label} hit a limit (${hold.errorKind}) that no fallback got around.${reset}`,
    `Tandem holds its turns until ${isoTime(hold.until)}. Go on without it${hold.model === undefined ? '' : ', or name another model'}; a turn with "force" tries anyway.`,
  );
}

/** A sentence for each window of the quota that is nearly used up, with what follows from that. */
export function quotaWarnings(agent: Agent, consequence: string): string[] {
  const { windows = [], readAt = 0 } = agent.quota.last() ?? {};
  return windows.flatMap(({ windowMinutes, usedPercent, resetsAt }) => {
    if (usedPercent < NEARLY_SPENT_PERCENT) return [];
    const reading = `${usedPercent}% used ${timeAgo(readAt)}`;
    const warning = `${agent.label}'s ${windowName(windowMinutes)} quota was ${reading}, so ${consequence}.`;
    return resetsAt ? `${warning} ${describeReset(resetsAt)}` : warning;
  });
}

/** A limit that nothing got around holds further turns, and a success lifts the hold. */
export function updateHolds(agent: Agent, launch: Launch, job: Job): void {
  const { outcome, errorKind = '', limit, resetsAt, model: used, fallbackFrom } = job;
  if (outcome === 'ok') for (const hold of holdsOn(agent, launch.model)) holds.remove(holdId(hold));
  if (!limit) return;
  const since = Date.now();
  const until = Math.min(resetsAt ? Date.parse(resetsAt) : since + HOLD_WITHOUT_RESET_MS, since + LONGEST_HOLD_MS);
  // A reply names the model that the agent chose for its thread, and a new thread may leave that open.
  const models = limit === 'model' ? new Set([launch.model ?? '', fallbackFrom ?? used ?? '']) : [undefined];
  const [account, login] = [agent.quota.account(), agent.quota.loginStamp()];
  for (const model of models) {
    const hold = { account, login, model, since, until, errorKind, resetsAt };
    holds.write(holdId(hold), hold);
  }
}

/** The one retry after a model's limit: on the same thread, with another model. Undefined when there is none to make. */
export async function fallbackLaunch(agent: Agent, settings: Settings, first: Attempt): Promise<Launch | undefined> {
  const { launch, threadId, facts, tookPrompt } = first;
  const choice = first.failure?.limit === 'model' ? await agent.settings.fallback?.(facts, settings) : undefined;
  return choice && { ...launch, ...choice, threadId, ...(tookPrompt && { prompt: CARRY_ON, images: undefined }) };
}

/** A token allowance that several turns share, in whatever processes they run. */
const budgetSchema = z.object({ maxTokens: z.number(), spentTokens: z.number() });

export const budgetStore = new Store('run/budgets', /^[0-9a-f]{12}$/, budgetSchema);

/** Returns the id by which turns draw on the new budget. */
export function createBudget(maxTokens: number): string {
  const id = randomId(6);
  budgetStore.write(id, { maxTokens, spentTokens: 0 });
  return id;
}

/** Call before a turn starts. An agent reports tokens only as a turn ends, so the last turn can overdraw. */
export function requireBudget(id: string): void {
  const budget = budgetStore.require(id, 'budget', 'Pass the id exactly as it was issued.');
  if (budget.spentTokens < budget.maxTokens) return;
  throw new UserError(
    `The budget of ${count(budget.maxTokens, 'token')} is spent (${count(budget.spentTokens, 'token')} used).`,
    'Finish with the answers you have.',
  );
}

export function spend(id: string, tokens: number): Promise<void> {
  return budgetStore.locked(id, () => {
    const budget = budgetStore.read(id);
    if (budget) budgetStore.write(id, { ...budget, spentTokens: budget.spentTokens + tokens });
  });
}
