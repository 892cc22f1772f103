// How codex-on-claude, the tool that Tandem replaces, spells what Tandem still reads. An install copies that tool's
// files as they are, so a user's home can hold these spellings for good.
import * as z from 'zod/mini';

export const OLDER_TOOL = 'codex-on-claude';

/** It keeps a list of all threads beside the threads' own files, under this name. */
export const OLDER_THREAD_LIST = 'index';

/** It stores `true` for a flag that was given without a value. This reads a text field, with `absent` for that. */
export const textOrBareFlag = <T>(absent: T) =>
  z.union([
    z.string(),
    z.pipe(
      z.literal(true),
      z.transform(() => absent),
    ),
  ]);

/** Its `improvementLoop` may be `on-demand`, which means `manual`. */
export const withOlderLoopName = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.pipe(
    z.transform((value): unknown => (value === 'on-demand' ? 'manual' : value)),
    schema,
  );

/** Its decisions name no rule, and their ids have no subject, or a shortened one after a dash. */
export function isOlderDecisionOn(decision: { candidateId: string; rule?: string }, id: string): boolean {
  return decision.rule === undefined && id.replace(':', '-').startsWith(decision.candidateId);
}

/** It marks its hooks with the key `_coc`. Claude Code may have stripped that, so the command counts too. */
export function isOlderHook({ command = '', _coc }: { command?: string; _coc?: unknown }): boolean {
  return _coc !== undefined || /codex-on-claude.* (log|gate) --from-stdin/.test(command);
}
