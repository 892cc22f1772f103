import { repositoryOf } from '../log/project.ts';
import { isoTime } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { upsertThread } from './catalog.ts';
import { type Incident, lastUse, type Thread } from './thread.ts';

/** What an observer knows about a turn on a thread. */
export interface TurnSighting {
  ts: string;
  toolUseId?: string;
  agent?: AgentName;
  skill?: string;
  cwd?: string;
  /** The repository of `cwd`, if the observer knows it better than the disk does. */
  project?: string;
  model?: string;
  effort?: string;
  sandbox?: string;
  approvalPolicy?: string;
}

/** The fields that say where a thread works. The repository is looked up now, since a worktree may soon be gone. */
export function placeOf(cwd: string, repository = repositoryOf(cwd)): Pick<Thread, 'originatingCwd' | 'repository'> {
  return { originatingCwd: cwd, repository: repository === cwd ? undefined : repository };
}

/** Counts the turn and fills in what the thread lacks. It replaces nothing, so no sighting can widen a sandbox. */
export function withTurn(thread: Thread, turn: TurnSighting): Thread {
  const alreadyCounted = turn.toolUseId !== undefined && turn.toolUseId === thread.lastToolUseId;
  return {
    ...thread,
    lastUsedAt: isoTime(Math.max(lastUse(thread), Date.parse(turn.ts))),
    turnCount: thread.turnCount + (alreadyCounted ? 0 : 1),
    isDirect: undefined,
    lastToolUseId: turn.toolUseId,
    agent: thread.agent ?? turn.agent,
    model: thread.model ?? turn.model,
    effort: thread.effort ?? turn.effort,
    originatingSkill: thread.originatingSkill ?? turn.skill,
    ...(turn.cwd && !thread.originatingCwd && placeOf(turn.cwd, turn.project)),
    scope: {
      ...thread.scope,
      sandbox: thread.scope.sandbox ?? turn.sandbox,
      approvalPolicy: thread.scope.approvalPolicy ?? turn.approvalPolicy,
    },
  };
}

/** An incident that Tandem files by itself is an automatic note: callers file one only under `threads: full`. */
export function fileIncident(threadId: string, incident: Omit<Incident, 'ts'>): Promise<Thread> {
  const entry = { ts: isoTime(), ...incident } as Incident;
  return upsertThread(threadId, (thread) => ({ ...thread, incidents: [...thread.incidents, entry] }));
}
