import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { ask, CLAUDE } from '../program.ts';

const listSchema = z.array(z.object({ sessionId: lenient(z.string()) }));

/** The sessions that some Claude Code on this machine has open. */
export async function liveSessionIds(): Promise<string[]> {
  const stdout = await ask(CLAUDE, 'agents', '--json');
  const sessions = parseJsonAs(listSchema, stdout ?? '');
  if (sessions) return sessions.flatMap(({ sessionId }) => sessionId ?? []);
  throw new UserError(
    'Claude Code did not list its open sessions, so none can safely be resumed.',
    'Check that "claude agents --json" works; it needs a recent Claude Code.',
  );
}
