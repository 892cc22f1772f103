// What wins over an applied change in the sessions since. They cannot always show it themselves: a short session
// reaches no limit, and a project's tighter limit looks like the applied one at work.

import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { projectFolders } from '../../agents/settings-file.ts';
import type { Window } from '../../analyze/window.ts';
import { type AgentChange, keyPathOf, projectOf } from '../../config/change.ts';
import { rivalsOf } from '../agent-settings/read.ts';

export interface Override {
  change: AgentChange;
  source: string;
  /** If the source is a project's file: each session in that project, and whether the file is as that session found it. */
  sessions: Map<string, boolean>;
}

const SELECT_SESSIONS = `
  SELECT threadId, arg_min(cwd, ts) AS cwd, epoch_ms(min(beganAt)) AS beganAt FROM turns WHERE cwd IS NOT NULL GROUP BY threadId`;

/** `since` has the sessions that the changes should have reached. */
export async function overridesIn(since: Window, changes: AgentChange[]): Promise<Override[]> {
  const sessions = await since.sql<{ threadId: string; cwd: string; beganAt: number }>(SELECT_SESSIONS);
  if (sessions.length === 0) return [];
  const folders = [...new Set(sessions.map(({ cwd }) => cwd))];
  const overrides: Override[] = [];
  // Each key is checked once, however many elements were added to it.
  for (const change of new Map(changes.map((one) => [`${projectOf(one)} ${keyPathOf(one)}`, one])).values()) {
    for (const { source } of await rivalsOf(change, folders, true)) {
      const inProject = new Set(folders.filter((cwd) => projectFolders(cwd).includes(dirname(dirname(source)))));
      const writtenAt = statSync(source, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
      const own = sessions.filter(({ cwd }) => inProject.has(cwd));
      overrides.push({ change, source, sessions: new Map(own.map((one) => [one.threadId, one.beganAt > writtenAt])) });
    }
  }
  return overrides;
}
