import * as z from 'zod/mini';
import { UserError } from '../system/errors.ts';
import { randomId, Store } from '../system/store.ts';
import { count } from '../system/text.ts';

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
  const budget = budgetStore.read(id);
  if (!budget) throw new UserError(`There is no budget "${id}".`, 'Pass the id exactly as it was issued.');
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
