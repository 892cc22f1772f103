// Where the caller works at the time of a call. A host moves on while its servers stay in the folder they started in.
// The folder also bounds where a model may write, so it comes from the host alone, never from a call's arguments.

import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import * as z from 'zod/mini';
import { agents } from '../agents/registry.ts';
import { describeError, UserError } from '../system/errors.ts';
import { SECOND_MS } from '../system/time.ts';
import { lenient } from '../system/validate.ts';

/** Codex names its folder with each call to a server that declares this capability. */
export const CODEX_STATE = 'codex/sandbox-state-meta';

/** What hosts say of a call besides its arguments. */
export const callMetaSchema = z.object({
  threadId: lenient(z.string()),
  'claudecode/toolUseId': lenient(z.string()),
  [CODEX_STATE]: lenient(z.object({ sandboxCwd: z.string() })),
});
export type CallMeta = z.infer<typeof callMetaSchema>;

function localPath(place = ''): string | undefined {
  if (place.startsWith('file:')) return fileURLToPath(place);
  return isAbsolute(place) ? place : undefined;
}

/** Claude Code's first root follows `EnterWorktree` and `/cd`, but not a shell's `cd`. It announces no change. */
async function firstRoot(server: Server, isClaudeCode: boolean): Promise<string | undefined> {
  if (!server.getClientCapabilities()?.roots) return undefined;
  try {
    const { roots } = await server.listRoots(undefined, { timeout: (isClaudeCode ? 30 : 2) * SECOND_MS });
    return localPath(roots[0]?.uri);
  } catch (error) {
    // Other clients may declare roots and never give any. For Claude Code, a guess could be the wrong checkout.
    if (!isClaudeCode) return undefined;
    throw new UserError(`Claude Code did not say which folder it is in (${describeError(error)}).`, 'Call again.');
  }
}

export async function callerFolder(server: Server, meta: CallMeta): Promise<string> {
  const { 'claudecode/toolUseId': toolUseId, [CODEX_STATE]: codex } = meta;
  const named = localPath(codex?.sandboxCwd) ?? (await firstRoot(server, toolUseId !== undefined));
  const folder = named ?? (process.env.CLAUDE_PROJECT_DIR || process.cwd());
  return (toolUseId && (await agents.claude.sessions.subagentFolder(toolUseId, folder))) || folder;
}
