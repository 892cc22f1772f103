import type { Choices } from '../../config/choices.ts';
import type { ModelChoice } from '../agent.ts';
import { listCodexModels } from './models.ts';

/** The configured fallback, else the next model in Codex's catalog that can take over the thread as it is. */
export async function chooseFallback(failed: ModelChoice, { model }: Choices): Promise<ModelChoice | undefined> {
  const { id, reasoning } = model.codex.fallback;
  const effort = reasoning ?? failed.effort;
  if (id && (id !== failed.model || effort !== failed.effort)) return { model: id, effort };

  const models = (await listCodexModels()) ?? [];
  const index = models.findIndex(({ id }) => id === failed.model);
  // Across hashes Codex first compacts the thread, and does so on the model that has just failed.
  const next = [...models.slice(index + 1), ...models.slice(0, index)].find(
    ({ compatibility }) => compatibility === models[index]?.compatibility,
  );
  if (index < 0 || !next) return undefined;
  return { model: next.id, effort: effort && next.efforts.includes(effort) ? effort : next.defaultEffort };
}
