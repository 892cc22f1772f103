import { UserError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { utcDay } from '../system/time.ts';
import { appendLines } from '../system/write.ts';
import type { Row } from './row.ts';

export const MAX_LINE_BYTES = 2 ** 20;

export interface LogFile {
  path: string;
  day: string;
}

export function listLogFiles(): LogFile[] {
  return listFolder(tandemPath('logs')).flatMap((name) => {
    const day = name.match(/^usage-(\d{4}-\d\d-\d\d)\.jsonl$/)?.[1];
    return day ? [{ path: tandemPath('logs', name), day }] : [];
  });
}

export const logFileOf = (day: string): string => tandemPath('logs', `usage-${day}.jsonl`);

export function appendRows(rows: Row[]): void {
  const linesByDay = new Map<string, string[]>();
  for (const { ts, ...fields } of rows) {
    const line = JSON.stringify({ ts, ...fields });
    if (Buffer.byteLength(line) > MAX_LINE_BYTES) {
      throw new UserError('A log line would be over the limit of 1 MiB.', 'Nothing was logged; shorten its values.');
    }
    const day = utcDay(ts);
    if (!linesByDay.get(day)?.push(line)) linesByDay.set(day, [line]);
  }
  for (const [day, lines] of linesByDay) appendLines(logFileOf(day), lines);
}
