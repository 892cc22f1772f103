import { randomBytes } from 'node:crypto';
import * as z from 'zod/mini';
import { UserError } from '../system/errors.ts';
import { readJson, removeOlderThan, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { withLock } from '../system/lock.ts';
import { count } from '../system/text.ts';
import { WEEK_MS } from '../system/time.ts';

const budgetSchema = z.object({ maxTokens: z.number(), spentTokens: z.number() });

/** A token allowance that several turns share, in whatever processes they run. */
export type Budget = z.infer<typeof budgetSchema>;

const budgetFile = (id: string): string => tandemPath('run', 'budgets', `${id}.json`);

/** Returns the id by which turns draw on the new budget. */
export function createBudget(maxTokens: number): string {
  removeOlderThan(tandemPath('run', 'budgets'), WEEK_MS);
  const id = randomBytes(6).toString('hex');
  writeJson(budgetFile(id), { maxTokens, spentTokens: 0 });
  return id;
}

export function readBudget(id: string): Budget | undefined {
  return /^[0-9a-f]{12}$/.test(id) ? readJson(budgetFile(id), budgetSchema) : undefined;
}

/** Call before a turn starts. An agent reports tokens only as a turn ends, so the last turn can overdraw. */
export function requireBudget(id: string): void {
  const budget = readBudget(id);
  if (!budget) throw new UserError(`There is no budget "${id}".`, 'Pass the id exactly as it was issued.');
  if (budget.spentTokens < budget.maxTokens) return;
  throw new UserError(
    `The budget of ${count(budget.maxTokens, 'token')} is spent (${count(budget.spentTokens, 'token')} used).`,
    'Finish with the answers you have.',
  );
}

export function spend(id: string, tokens: number): Promise<void> {
  return withLock('budgets', () => {
    const budget = readBudget(id);
    if (budget) writeJson(budgetFile(id), { ...budget, spentTokens: budget.spentTokens + tokens });
  });
}
