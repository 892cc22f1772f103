import * as z from 'zod/mini';

/** Commands may write too, but they are reported as events of their own. */
const WRITES_NOTHING = ['userMessage', 'agentMessage', 'reasoning', 'plan', 'webSearch', 'commandExecution'];

const stepSchema = z.object({
  item: z.object({
    type: z.string(),
    changes: z.optional(z.array(z.object({ path: z.string(), kind: z.object({ move_path: z.nullish(z.string()) }) }))),
  }),
});

/** Adds the paths that a notification's patch names. Undefined once a hook or any other tool may have written. */
export function withPatched(paths: string[] | undefined, method: string, params: unknown): string[] | undefined {
  if (!paths || method.startsWith('hook/')) return undefined;
  if (method !== 'item/started' && method !== 'item/completed') return paths;
  const { type = '', changes } = stepSchema.safeParse(params).data?.item ?? {};
  if (type !== 'fileChange' || !changes) return WRITES_NOTHING.includes(type) ? paths : undefined;
  return [...paths, ...changes.flatMap(({ path, kind }) => [path, kind.move_path ?? path])];
}
