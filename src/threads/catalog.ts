// The catalog of threads: reading and changing a record, counting a turn on it, and finding threads.

import { existsSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { repositoryOf } from '../log/project.ts';
import { UserError } from '../system/errors.ts';
import { isInside, listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { Store } from '../system/store.ts';
import { isoTime } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { clearDrafts, removePath, writeText } from '../system/write.ts';
import { canonicalThreadId, isThreadId } from './id.ts';
import { blankThread, type Incident, lastUse, type Thread, threadSchema } from './thread.ts';

const LIST_HINT = 'Run "tandem threads list" to see the known ones.';

export const threadStore = new Store('threads', { test: isThreadId }, threadSchema);

const REMOVED = '.removed';

/** Left by `removeThread`, so that an import does not bring the thread back. */
const tombstone = (id: string): string => tandemPath('threads', `${canonicalThreadId(id)}${REMOVED}`);

export const readThread = (id: string): Thread | undefined => threadStore.read(canonicalThreadId(id));

/** This id, or the only one of `ids` that starts so. */
export function pickThreadId(ids: string[], idOrPrefix: string): string | undefined {
  if (ids.includes(idOrPrefix)) return idOrPrefix;
  const prefix = idOrPrefix.toLowerCase();
  const matches = ids.filter((id) => id.toLowerCase().startsWith(prefix));
  if (matches.length <= 1) return matches[0];
  const examples = matches.slice(0, 3).join(', ');
  throw new UserError(
    `${matches.length} threads start with "${idOrPrefix}", such as ${examples}.`,
    'Give more of the id.',
  );
}

export const noSuchThread = (idOrPrefix: string): UserError =>
  new UserError(`No thread starts with "${idOrPrefix}".`, LIST_HINT);

/** The catalog's record with this id, or the only one whose id starts so. */
export function requireThread(idOrPrefix: string): Thread {
  const thread = readThread(idOrPrefix) ?? readThread(pickThreadId(threadStore.ids(), idOrPrefix) ?? idOrPrefix);
  if (!thread) throw new UserError(`No thread in the catalog starts with "${idOrPrefix}".`, LIST_HINT);
  return thread;
}

export function updateThread(id: string, change: (thread: Thread) => Thread): Promise<Thread> {
  return threadStore.update(canonicalThreadId(id), (thread) => {
    if (!thread) throw new UserError(`Thread ${id} is not in the catalog.`, LIST_HINT);
    return change(thread);
  });
}

/** Like `updateThread`, but a thread that is not there yet starts as `first`, or blank. */
export function upsertThread(id: string, change: (thread: Thread) => Thread, first?: Thread): Promise<Thread> {
  const threadId = canonicalThreadId(id);
  return threadStore.update(threadId, (thread) => change(thread ?? first ?? blankThread(threadId)));
}

export function removeThread(id: string): Promise<void> {
  return threadStore.locked(canonicalThreadId(id), () => {
    writeText(tombstone(id), '');
    threadStore.remove(canonicalThreadId(id));
    // A killed writer's draft, and the listing that version 0.1 cached, can hold a copy of its notes.
    clearDrafts(tandemPath('threads'));
    removePath(tandemPath('cache', 'thread-listing.json'));
  });
}

export function wasRemoved(id: string): boolean {
  return existsSync(tombstone(id)) && !threadStore.has(canonicalThreadId(id));
}

/** The ids that were ever removed. Some may have a record again. */
export function removedIds(): Set<string> {
  return new Set(
    listFolder(tandemPath('threads')).flatMap((name) => (name.endsWith(REMOVED) ? basename(name, REMOVED) : [])),
  );
}

/** What an observer knows about a turn on a thread. */
export interface ObservedTurn {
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

/** Counts the turn and fills in what the thread lacks. It replaces nothing, so no observer can widen a sandbox. */
export function withTurn(thread: Thread, turn: ObservedTurn): Thread {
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

export const THREAD_ORDERS = ['recent', 'cost'] as const;

export interface ThreadFilter {
  status?: string;
  tag?: string;
  skill?: string;
  agent?: AgentName;
  /** An absolute path, which takes in the folders below it and a repository's worktrees, or the name of a folder. */
  project?: string;
  /** These two bound the thread's last use, in milliseconds since the epoch. */
  since?: number;
  until?: number;
}

const asFolder = (path: string): string => `${path.normalize().replaceAll('\\', '/').replace(/\/+$/, '')}/`;

const isInProject = (folder: string, project: string): boolean =>
  isAbsolute(project)
    ? asFolder(folder).startsWith(asFolder(project))
    : asFolder(folder).includes(`/${asFolder(project)}`);

const repositoryOfThread = ({ repository, originatingCwd: cwd }: Thread): string | undefined =>
  repository ?? (cwd ? repositoryOf(cwd) : undefined);

export const projectOf = (thread: Thread): string | null => repositoryOfThread(thread) ?? thread.originatingCwd ?? null;

/** `knownProject` comes from the log, which still has it when the thread's worktree has been deleted. */
export function passes(thread: Thread, filter: ThreadFilter, knownProject?: string | null): boolean {
  const { status, tag, skill, agent, project, since = 0, until = Infinity } = filter;
  if ((status && thread.status !== status) || (tag && !thread.tags.includes(tag))) return false;
  if ((skill && thread.originatingSkill !== skill) || (agent && (thread.agent ?? 'codex') !== agent)) return false;
  if (lastUse(thread) < since || lastUse(thread) > until) return false;
  if (project === undefined) return true;
  return [thread.originatingCwd, knownProject ?? projectOf(thread)].some((path) => path && isInProject(path, project));
}

/** A folder in no repository takes in its subfolders, but not the repositories among them. */
function isOfSameProject(thread: Thread, folder: string): boolean {
  const cwd = thread.originatingCwd;
  if (!cwd) return false;
  const [own, wanted] = [repositoryOfThread(thread), repositoryOf(folder)];
  return own === undefined ? isInside(cwd, wanted ?? folder) : own === wanted;
}

/** The delegated thread that was last used in the project of `folder`, or in the one that the filter names. */
export function latestThread(folder: string, filter: ThreadFilter = {}): Thread {
  const delegated = threadStore
    .list()
    .items.filter((thread) => !thread.isDirect && passes(thread, filter))
    .filter(({ threadId }) => threadId !== process.env.CLAUDE_CODE_SESSION_ID)
    .sort((a, b) => lastUse(b) - lastUse(a));
  // A thread that was registered by hand may name no folder, and is then no other project's either.
  const latest =
    delegated.find((thread) => filter.project !== undefined || isOfSameProject(thread, folder)) ??
    delegated.find(({ originatingCwd }) => !originatingCwd);
  if (latest) return latest;
  const { project = repositoryOf(folder) ?? folder, ...conditions } = filter;
  const which = Object.values(conditions).some((given) => given !== undefined) ? ' that matches' : '';
  throw new UserError(
    `The catalog has no delegated thread of ${project}${which}.`,
    'Name a thread by its id, which "tandem threads list" shows for every project, or start one with "tandem run".',
  );
}
