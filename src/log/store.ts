import { closeSync, openSync, writeSync } from 'node:fs';
import { UserError } from '../system/errors.ts';
import { listFolder, makePrivateFolder, PRIVATE_FILE } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { utcDay } from '../system/time.ts';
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

/**
 * One write to a file opened for appending needs no lock. The leading newline ends any line that a killed writer left
 * torn; checking for one first would race.
 */
export function appendLines(day: string, lines: string[]): void {
  const bytes = Buffer.from(`\n${lines.join('\n')}\n`);
  const path = tandemPath('logs', `usage-${day}.jsonl`);
  makePrivateFolder(tandemPath('logs'));
  const file = openSync(path, 'a', PRIVATE_FILE);
  try {
    if (writeSync(file, bytes) < bytes.length) throw new UserError(`${path} could not grow.`, 'Free some disk space.');
  } finally {
    closeSync(file);
  }
}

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
  for (const [day, lines] of linesByDay) appendLines(day, lines);
}
