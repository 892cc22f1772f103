import { readConfig } from '../../config/store.ts';
import { refuseNestedTurn, wokenFor } from '../../runner/nesting.ts';
import { chooseSandbox } from '../../runner/sandbox.ts';
import { UserError } from '../../system/errors.ts';
import type { Sandbox } from '../../system/vocabulary.ts';
import { type Watch, watchIdOf } from './watch.ts';

export const WATCH_SKILL = 'codex-supervise';

/** The watch's sandbox, or less if the user has lowered a cap since. */
export function sandboxNow({ sandbox }: Pick<Watch, 'sandbox'>): Sandbox {
  return chooseSandbox({ inherited: sandbox, skill: WATCH_SKILL }, readConfig().settings).sandbox;
}

/** Of the turns that Tandem starts, only a woken supervisor may act on a watch, and only on its own. */
export function requireAccess(id: string): void {
  const own = wokenFor();
  if (own === undefined) refuseNestedTurn();
  else if (own !== watchIdOf(id)) throw new UserError(`You were woken for watch ${own} alone.`, 'Leave the others.');
}
