// Two agents that could call each other could loop, or lend each other rights.
import { rmSync } from 'node:fs';
import * as z from 'zod/mini';
import type { TurnServer } from '../agents/agent.ts';
import { UserError } from '../system/errors.ts';
import { listFolder, readText, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { tandemCommand } from '../system/package.ts';
import { isAlive, parentOf } from '../system/process.ts';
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

export const isNested = (): boolean => enclosingMark() !== undefined;

// The one exception: a supervisor that Tandem woke may answer the thread of the watch that it was woken for.

const WAKE = 'wake:';
let answerable: string | undefined;

export function nestingMark(wakesFor: string | undefined): typeof NESTING_MARK {
  return wakesFor === undefined ? NESTING_MARK : { TANDEM_TURN: WAKE + wakesFor };
}

export function followUpServer(): TurnServer {
  return { name: 'watch', command: tandemCommand('watch', 'serve'), tool: 'codex-watch' };
}

/** The watch's id, in a process that is part of a woken supervisor's turn. */
export function wokenFor(): string | undefined {
  const mark = enclosingMark();
  return mark?.startsWith(WAKE) ? mark.slice(WAKE.length) : undefined;
}

/** Only for the process that carries a watch's reply, which takes thread, folder and sandbox from the watch. */
export function allowAnswerTo(threadId: string): void {
  answerable = threadId;
}

/** `threadId` is the thread that the caller wants to resume. */
export function refuseNestedTurn(threadId?: string): void {
  if (!isNested() || (threadId !== undefined && threadId === answerable)) return;
  throw new UserError('A turn that Tandem started cannot delegate through Tandem.', 'Do this work yourself.');
}
