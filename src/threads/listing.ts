import { isAbsolute } from 'node:path';
import { repositoryOf } from '../log/project.ts';
import { UserError } from '../system/errors.ts';
import { isInside } from '../system/files.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { threadStore } from './catalog.ts';
import { lastUse, type Thread } from './thread.ts';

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

const asFolder = (path: string): string => `${path.replaceAll('\\', '/').replace(/\/+$/, '')}/`;

const isInProject = (folder: string, project: string): boolean =>
  isAbsolute(project)
    ? asFolder(folder).startsWith(asFolder(project))
    : asFolder(folder).includes(`/${asFolder(project)}`);

const repositoryOfThread = ({ repository, originatingCwd: cwd }: Thread): string | undefined =>
  repository ?? (cwd ? repositoryOf(cwd) : undefined);

export const projectOf = (thread: Thread): string | null => repositoryOfThread(thread) ?? thread.originatingCwd ?? null;

/** `knownProject` is the log's word, which outlasts a deleted worktree. */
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
