// An MCP call does not say which subagent made it, and the session's roots leave out an isolated subagent's worktree.
// The transcript that records the call tells.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import {
  ageOf,
  collect,
  ifExists,
  isInside,
  listFilesUnder,
  listFolder,
  readTail,
  readText,
  stampOfFile,
} from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { recordsWith } from '../../system/lines.ts';
import { DAY_MS, SECOND_MS, steadyNow } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import type { Fields } from '../fields.ts';
import { transcriptFolder } from './session.ts';

/** A call reaches the transcript up to 100 ms after it reaches the server, or never if the session keeps none. */
const FLUSH_MS = 3 * SECOND_MS;
const TAIL_BYTES = 4 * 2 ** 20;

const metaSchema = z.object({ worktreePath: z.string() });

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
    readdirSync(parent, { withFileTypes: true }).flatMap((entry) =>
      entry.isDirectory() ? join(parent, entry.name) : [],
    );
  // A folder that cannot be read must not stop every call.
  const each = <T>(paths: string[], read: (path: string) => T[]): T[] => collect(paths, read).items.flat();
  const sessions = each(each([claudePath('projects')], foldersIn), foldersIn);
  return each(sessions, isolatedIn).filter(
    ({ session, worktree }) => isInside(session, transcriptFolder(root)) || isInside(worktree, root),
  );
}

function callIn(transcript: string, toolUseId: string): Fields | undefined {
  const tail = ifExists(() => readTail(transcript, TAIL_BYTES));
  const records = tail ? recordsWith(`"id":${JSON.stringify(toolUseId)}`, tail) : [];
  return records.find(({ type, cwd }) => type === 'assistant' && typeof cwd === 'string');
}

/** Every transcript that a call from this folder can be in. */
function transcriptsNear(root: string, isolated: Isolated[]): string[] {
  const filed = listFolder(transcriptFolder(root)).map((name) =>
    join(transcriptFolder(root), name.replace(/\.jsonl$/, '')),
  );
  const sessions = [...isolated.map(({ session }) => session), ...filed.filter((path) => isRecent(`${path}.jsonl`))];
  return [...new Set(sessions)]
    .flatMap((session) => [`${session}.jsonl`, ...listFilesUnder(join(session, 'subagents'))])
    .filter((path) => path.endsWith('.jsonl') && isRecent(path));
}

/** The worktree of the isolated subagent that made this call, if one did. `root` is the session's own folder. */
export async function subagentFolder(toolUseId: string, root: string): Promise<string | undefined> {
  const isolated = isolatedNear(root);
  const searched = new Map<string, string | undefined>();
  for (const end = steadyNow() + FLUSH_MS; isolated.length > 0 && steadyNow() < end; await sleep(15)) {
    for (const transcript of transcriptsNear(root, isolated)) {
      const stamp = stampOfFile(transcript);
      const call = stamp === searched.get(transcript) ? undefined : callIn(transcript, toolUseId);
      searched.set(transcript, stamp);
      if (!call) continue;
      // A subagent's own subagents share its worktree. A shell's `cd` can move `cwd`, so it only picks among those.
      const inherited = call.agentId
        ? isolated.find(({ worktree }) => isInside(String(call.cwd), worktree))
        : undefined;
      return (isolated.find((agent) => agent.transcript === transcript) ?? inherited)?.worktree;
    }
  }
  return undefined;
}
