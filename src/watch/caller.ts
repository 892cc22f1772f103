import type { Supervisor } from '../watches/watch.ts';

/** The session whose shell or MCP server this process is. */
export function callingSupervisor(): Supervisor | undefined {
  const { CLAUDE_CODE_SESSION_ID: session, CODEX_THREAD_ID: thread } = process.env;
  if (session) return { agent: 'claude', threadId: session };
  return thread ? { agent: 'codex', threadId: thread } : undefined;
}
