import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { ifExists, writeText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { fileStamp } from '../system/time.ts';

/** Keeps a copy of a file of the user's before it is replaced. */
export function backUp(path: string): void {
  const text = ifExists(() => readFileSync(path, 'utf8'));
  const name = `${fileStamp()}-${basename(dirname(path))}-${basename(path)}`;
  if (text !== undefined) writeText(tandemPath('backups', name), text);
}
