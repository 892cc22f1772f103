// The log's files as they are at one moment. Listing a year of them takes a tenth of a daily command, so it is done once.

import { statSync } from 'node:fs';
import { type LogFile, listLogFiles, listRequestFiles } from '../../log/store.ts';
import { stampOf } from '../../system/files.ts';

export interface DayFile extends LogFile {
  bytes: number;
  stamp: string;
}

export type LogFiles = Record<'turns' | 'requests', DayFile[]>;

export function stamped({ path, day }: LogFile): DayFile {
  const stats = statSync(path);
  return { path, day, bytes: stats.size, stamp: stampOf(stats) };
}

export const listLog = (): LogFiles => ({
  turns: listLogFiles().map(stamped),
  requests: listRequestFiles().map(stamped),
});
