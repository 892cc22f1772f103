// Detects that this process is part of a turn that Tandem started. Such a turn may not delegate, since two agents that
// call each other could loop, or lend each other rights.

import * as z from 'zod/mini';
import type { TurnServer } from '../agents/agent.ts';
import { UserError } from '../system/errors.ts';
import { tandemCommand } from '../system/package.ts';
import { isDead, parentOf, processSchema, processTag, thisProcess } from '../system/process.ts';
import { Store } from '../system/store.ts';
import { tryWriting } from '../system/write.ts';

/** In the environment of every agent that Tandem starts. */
export const NESTING_MARK = { TANDEM_TURN: '1' };

/** Named after the process that started the agent, and then the agent's id. */
const marks = new Store('run/agents', /^[\w.-]+$/, z.object({ owner: processSchema, pid: z.int(), mark: z.string() }));

/**
 * Codex filters the environment of its MCP servers, so the mark is also filed under the agent's process id, where its
 * descendants find it. Call the result once the agent has ended.
 */
export function markAgent(pid: number, mark: string = NESTING_MARK.TANDEM_TURN): () => void {
  const id = `${processTag()}-${pid}`;
  marks.write(id, { owner: thisProcess(), pid, mark });
  return () => tryWriting(() => marks.remove(id));
}

function markOfAncestor(): string | undefined {
  const live = marks.list().items.filter(({ owner }) => !isDead(owner));
  for (let pid: number | undefined = process.pid; pid && live.length > 0; ) {
    const parent = parentOf(pid);
    const found = live.find((note) => note.pid === pid && note.owner.pid === parent);
    if (found) return found.mark;
    pid = parent;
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

export function refuseNestedTurn(): void {
  if (isNested())
    throw new UserError('A turn that Tandem started cannot delegate through Tandem.', 'Do this work yourself.');
}
