import { isAbsolute } from 'node:path';
import { sqlText } from './tables/database.ts';

/** Narrows an analysis to some of the turns. */
export interface Filter {
  /** An absolute path, which takes in the folders below it, or the name of a folder anywhere in a path. */
  project?: string;
  skill?: string;
}

// A teammate's paths can be from another system.
const asFolder = (path: string): string => `(rtrim(replace(${path}, '\\', '/'), '/') || '/')`;

function inProject(project: string, column: string): string {
  if (isAbsolute(project)) return `starts_with(${asFolder(column)}, ${asFolder(sqlText(project))})`;
  return `contains('/' || ${asFolder(column)}, '/' || ${asFolder(sqlText(project))})`;
}

export const isNarrowed = ({ project, skill }: Filter): boolean => project !== undefined || skill !== undefined;

/** The filter as an SQL condition on the named columns. */
export function matching({ project, skill }: Filter, columns = { project: 'cwd', skill: 'skill' }): string {
  const conditions = [
    project !== undefined && inProject(project, columns.project),
    skill !== undefined && `${columns.skill} = ${sqlText(skill)}`,
  ];
  return conditions.filter(Boolean).join(' AND ') || 'true';
}
