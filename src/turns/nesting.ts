// Two agents that could call each other could loop, or lend each other rights.
import { rmSync } from 'node:fs';
import * as z from 'zod/mini';
import { UserError } from '../system/errors.ts';
import { listFolder, readText, writeJson } from '../system/files.ts';
import { parentOf } from '../system/parent-process.ts';
import { tandemPath } from '../system/paths.ts';
import { isAlive } from '../system/process.ts';
import { parseJsonAs } from '../system/validate.ts';

/** In the environment of every agent that Tandem starts. */
export const NESTING_MARK = { TANDEM_TURN: '1' };

const noteSchema = z.object({ owner: z.int(), mark: z.string() });
const notePath = (...pid: string[]): string => tandemPath('run', 'agents', ...pid);
const readNote = (pid: string) => parseJsonAs(noteSchema, readText(notePath(pid)) ?? '');

/**
 * Codex filters the environment of its MCP servers, so the mark is also filed under the agent's process id, where its
 * descendants find it. Call the result once the agent has ended.
 */
export function markAgent(pid: number, mark: string = NESTING_MARK.TANDEM_TURN): () => void {
  writeJson(notePath(String(pid)), { owner: process.pid, mark });
  return () => rmSync(notePath(String(pid)), { force: true });
}

function markOfAncestor(): string | undefined {
  for (const pid of listFolder(notePath())) {
    if (/^\d+$/.test(pid) && !isAlive(Number(pid))) rmSync(notePath(pid), { force: true });
  }
  if (listFolder(notePath()).length === 0) return undefined;
  for (let pid: number | undefined = process.pid; pid; ) {
    const note = readNote(String(pid));
    pid = parentOf(pid);
    // A process id can be reused, but hardly together with its parent's.
    if (note && note.owner === pid) return note.mark;
  }
  return undefined;
}

/** The mark of the turn that this process is part of, if Tandem started that turn. */
function enclosingMark(): string | undefined {
  return process.env.TANDEM_TURN || markOfAncestor();
}

export function refuseNestedTurn(): void {
  if (enclosingMark() === undefined) return;
  throw new UserError('A turn that Tandem started cannot delegate through Tandem.', 'Do this work yourself.');
}
