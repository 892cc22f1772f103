// An MCP call does not say which subagent made it, and the session's roots leave out an isolated subagent's worktree.
// The transcript that records the call tells.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import {
  ageOf,
  ifExists,
  isInside,
  listFilesUnder,
  listFolder,
  readTail,
  readText,
  stampOfFile,
} from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { DAY_MS, SECOND_MS, steadyNow } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { projectFolder } from './session.ts';

/** A call reaches the transcript up to 100 ms after it reaches the server, or never if the session keeps none. */
const FLUSH_MS = 3 * SECOND_MS;
const TAIL_BYTES = 4 * 2 ** 20;

const metaSchema = z.object({ worktreePath: z.string() });
const callSchema = z.object({ type: z.literal('assistant'), cwd: z.string(), agentId: z.optional(z.string()) });

interface Isolated {
  /** The session's transcript, without its extension. */
  session: string;
  transcript: string;
  worktree: string;
}

const isRecent = (path: string): boolean => ageOf(path) < DAY_MS;

function isolatedIn(session: string): Isolated[] {
  const folder = join(session, 'subagents');
  return (isRecent(folder) ? listFilesUnder(folder) : []).flatMap((file) => {
    const worktree = file.endsWith('.meta.json') && parseJsonAs(metaSchema, readText(file) ?? '')?.worktreePath;
    return worktree && existsSync(worktree)
      ? { session, worktree, transcript: file.replace(/meta\.json$/, 'jsonl') }
      : [];
  });
}

/** A session that was resumed from elsewhere stays filed under its first folder, so every project is looked at. */
function isolatedNear(root: string): Isolated[] {
  const foldersIn = (parent: string): string[] =>
    (ifExists(() => readdirSync(parent, { withFileTypes: true })) ?? []).flatMap((entry) =>
      entry.isDirectory() ? join(parent, entry.name) : [],
    );
  return foldersIn(claudePath('projects'))
    .flatMap(foldersIn)
    .flatMap(isolatedIn)
    .filter(({ session, worktree }) => isInside(session, projectFolder(root)) || isInside(worktree, root));
}

function callIn(transcript: string, toolUseId: string): z.infer<typeof callSchema> | undefined {
  const tail = ifExists(() => readTail(transcript, TAIL_BYTES));
  const mark = `"id":${JSON.stringify(toolUseId)}`;
  const lines = tail?.includes(mark) ? tail.toString().split('\n') : [];
  return lines.flatMap((line) => (line.includes(mark) && parseJsonAs(callSchema, line)) || [])[0];
}

/** The worktree of the isolated subagent that made this call, if one did. `root` is the session's own folder. */
export async function subagentFolder(toolUseId: string, root: string): Promise<string | undefined> {
  const isolated = isolatedNear(root);
  if (isolated.length === 0) return undefined;
  const sessions = [...new Set(isolated.map(({ session }) => session))];
  const searchedAt = new Map<string, string | undefined>();
  for (const end = steadyNow() + FLUSH_MS; steadyNow() < end; await sleep(15)) {
    const nearby = listFolder(projectFolder(root)).map((name) =>
      join(projectFolder(root), name.replace(/\.jsonl$/, '')),
    );
    const transcripts = [...new Set([...sessions, ...nearby])]
      .filter((session) => sessions.includes(session) || isRecent(`${session}.jsonl`))
      .flatMap((session) => [`${session}.jsonl`, ...listFilesUnder(join(session, 'subagents'))]);
    for (const transcript of transcripts.filter((path) => path.endsWith('.jsonl') && isRecent(path))) {
      const stamp = stampOfFile(transcript);
      const call = stamp === searchedAt.get(transcript) ? undefined : callIn(transcript, toolUseId);
      searchedAt.set(transcript, stamp);
      if (!call) continue;
      // A shell's `cd` moves `cwd`, so it may only pick among the worktrees that Claude Code made.
      const inherited = call.agentId ? isolated.find(({ worktree }) => isInside(call.cwd, worktree)) : undefined;
      return (isolated.find((agent) => agent.transcript === transcript) ?? inherited)?.worktree;
    }
  }
  return undefined;
}
