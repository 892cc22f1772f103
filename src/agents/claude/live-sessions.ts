// The sessions that are open in Claude Code, and which of them this process belongs to.

import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { parentOf } from '../../system/process.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { ask, CLAUDE } from '../program.ts';

const listSchema = z.array(z.object({ sessionId: lenient(z.string()), pid: lenient(z.int()) }));

async function listSessions(): Promise<z.infer<typeof listSchema> | undefined> {
  return parseJsonAs(listSchema, (await ask(CLAUDE, 'agents', '--json')) ?? '');
}

/** The sessions that some Claude Code on this machine has open. */
export async function liveSessionIds(): Promise<string[]> {
  const sessions = await listSessions();
  if (sessions) return sessions.flatMap(({ sessionId }) => sessionId ?? []);
  throw new UserError(
    'Claude Code did not list its open sessions, so none can safely be resumed.',
    'Check that "claude agents --json" works; it needs a recent Claude Code.',
  );
}

/** The session whose shell command or MCP server this process is. */
export async function callingSessionId(): Promise<string | undefined> {
  const { CLAUDE_CODE_SESSION_ID: inherited, CLAUDE_PROJECT_DIR: project } = process.env;
  // Only a server has the project's folder. The id that it inherited is wrong after `/clear` and `--continue`.
  const sessions = (inherited && project && (await listSessions())) || [];
  for (let pid: number | undefined = process.ppid; pid && sessions.length > 0; pid = parentOf(pid)) {
    const host = sessions.find((session) => session.pid === pid);
    if (host) return host.sessionId;
  }
  return inherited || undefined;
}

/** Whether this process runs under the terminal interface. Without one, Claude Code would wait for the wake hook to end. */
export function isUnderTerminal(): boolean {
  return process.env.CLAUDE_CODE_ENTRYPOINT === 'cli' && process.env.CLAUDE_CODE_SESSION_ATTENDED !== '0';
}
