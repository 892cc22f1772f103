import { isAbsolute } from 'node:path';
import type { AgentName } from '../system/vocabulary.ts';
import { sqlText } from './tables/database.ts';

/** Narrows an analysis to some of the turns. */
export interface Filter {
  /** An absolute path, which takes in the folders below it and a repository's worktrees, or the name of a folder anywhere in a path. */
  project?: string;
  skill?: string;
  agent?: AgentName;
}

// A teammate's paths can be from another system.
const asFolder = (path: string): string => `(rtrim(replace(${path}, '\\', '/'), '/') || '/')`;

function inProject(project: string, column: string): string {
  if (isAbsolute(project)) return `starts_with(${asFolder(column)}, ${asFolder(sqlText(project))})`;
  return `contains('/' || ${asFolder(column)}, '/' || ${asFolder(sqlText(project))})`;
}

export const isNarrowed = ({ project, skill, agent }: Filter): boolean => (project ?? skill ?? agent) !== undefined;

const TURN_COLUMNS = { folders: ['cwd', 'project'], skill: 'skill' };

/** The filter as an SQL condition on the named columns. */
export function matching({ project, skill, agent }: Filter, columns = TURN_COLUMNS): string {
  const conditions = [
    project !== undefined && `(${columns.folders.map((column) => inProject(project, column)).join(' OR ')})`,
    skill !== undefined && `${columns.skill} = ${sqlText(skill)}`,
    agent !== undefined && `coalesce(agent, 'codex') = ${sqlText(agent)}`,
  ];
  return conditions.filter(Boolean).join(' AND ') || 'true';
}
