import * as z from 'zod/mini';
import type { Settings } from '../../config/settings.ts';
import { parseJsonAs } from '../../system/validate.ts';
import type { ModelChoice } from '../agent.ts';
import { ask, CODEX } from '../program.ts';

const catalogSchema = z.object({
  models: z.array(
    z.object({
      slug: z.string(),
      visibility: z.optional(z.string()),
      priority: z._default(z.number(), 0),
      comp_hash: z.nullish(z.string()),
      default_reasoning_level: z.nullish(z.string()),
      supported_reasoning_levels: z._default(z.array(z.object({ effort: z.string() })), []),
    }),
  ),
});

export interface CodexModel {
  id: string;
  efforts: string[];
  defaultEffort?: string;
  /** Models with the same hash can continue each other's threads without compacting them first. */
  compatibility?: string;
}

/** The models that this Codex lists, its default first. Undefined when it cannot say. `--bundled` keeps it offline. */
export async function listCodexModels(...flags: '--bundled'[]): Promise<CodexModel[] | undefined> {
  const stdout = await ask(CODEX, 'debug', 'models', ...flags);
  return parseJsonAs(catalogSchema, stdout ?? '')
    ?.models.filter(({ visibility }) => visibility === 'list')
    .sort((a, b) => a.priority - b.priority)
    .map((model) => ({
      id: model.slug,
      efforts: model.supported_reasoning_levels.map(({ effort }) => effort),
      defaultEffort: model.default_reasoning_level ?? undefined,
      compatibility: model.comp_hash ?? undefined,
    }));
}

/** The configured fallback, else the next model in Codex's catalog that can take over the thread as it is. */
export async function chooseFallback(failed: ModelChoice, { model }: Settings): Promise<ModelChoice | undefined> {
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
