import { readFileSync } from 'node:fs';
import { sep } from 'node:path';
import { UserError } from '../system/errors.ts';
import { collect, listFolder } from '../system/files.ts';
import { pushTo } from '../system/groups.ts';
import { tandemPath } from '../system/home.ts';
import { recordsWith } from '../system/lines.ts';
import { utcDay } from '../system/time.ts';
import { appendLines } from '../system/write.ts';
import { repositoryOf } from './project.ts';
import type { Row } from './row.ts';

export const MAX_LINE_BYTES = 2 ** 20;

export interface LogFile {
  path: string;
  day: string;
}

function listDayFiles(place: 'logs' | 'requests', prefix: string): LogFile[] {
  const pattern = new RegExp(String.raw`^${prefix}-(\d{4}-\d\d-\d\d)\.jsonl$`);
  const folder = tandemPath(place);
  return listFolder(folder).flatMap((name) => {
    const day = name.match(pattern)?.[1];
    return day ? [{ path: folder + sep + name, day }] : [];
  });
}

export const listLogFiles = (): LogFile[] => listDayFiles('logs', 'usage');
export const listRequestFiles = (): LogFile[] => listDayFiles('requests', 'requests');

/** The UTC day of the latest turn, or null if the log is empty. */
export function lastLoggedDay(): string | null {
  const days = listLogFiles().map(({ day }) => day);
  return days.sort().at(-1) ?? null;
}

export const requestFileOf = (day: string): string => tandemPath('requests', `requests-${day}.jsonl`);

export const logFileOf = (day: string): string => tandemPath('logs', `usage-${day}.jsonl`);

/** It is looked up now, because a worktree may be gone by the time of an analysis. */
function projectField({ cwd, project = cwd && repositoryOf(cwd) }: Pick<Row, 'cwd' | 'project'>): string | undefined {
  return project === cwd ? undefined : project;
}

/** Returns the files that it added to. Those of days before `flushFrom` are not fsynced. */
export function appendRows(rows: Row[], flushFrom = ''): string[] {
  const linesByDay = new Map<string, string[]>();
  for (const row of rows) {
    const line = JSON.stringify(Object.assign({ ts: row.ts }, row, { project: projectField(row) }));
    if (Buffer.byteLength(line) > MAX_LINE_BYTES) {
      throw new UserError('A log line would be over the limit of 1 MiB.', 'Nothing was logged; shorten its values.');
    }
    pushTo(linesByDay, utcDay(row.ts), line);
  }
  for (const [day, lines] of linesByDay) appendLines(logFileOf(day), lines, day >= flushFrom);
  return [...linesByDay.keys()].map(logFileOf);
}

/** The rows of these UTC days that contain `text`, unmerged and unchecked, for a reader that can do without DuckDB. */
export function recordsBetween(text: string, from: number, to: number): Partial<Record<keyof Row, unknown>>[] {
  const paths = listLogFiles().flatMap(({ path, day }) => (day >= utcDay(from) && day <= utcDay(to) ? path : []));
  return collect(paths, (path) => recordsWith(text, readFileSync(path))).items.flat();
}
