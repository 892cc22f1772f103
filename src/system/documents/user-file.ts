// Changing a file that is not Tandem's own.

import { isUtf8 } from 'node:buffer';
import { accessSync, constants, existsSync, readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { lock } from 'proper-lockfile';
import { asWriteError, hasCode, UserError } from '../errors.ts';
import { ifExists } from '../files.ts';
import { tandemPath } from '../home.ts';
import { timeInFileName } from '../time.ts';
import { clearDrafts, removePath, replaceFile, targetOf, writeText } from '../write.ts';

/** Keeps a private copy, byte for byte. */
export function backUp(path: string): void {
  if (!existsSync(path)) return;
  writeText(tandemPath('backups', `${timeInFileName()}-${basename(dirname(path))}-${basename(path)}`), {
    copyOf: path,
  });
}

export function readExactly(path: string): string | undefined {
  const bytes = ifExists(() => readFileSync(path));
  if (bytes && !isUtf8(bytes)) throw new UserError(`${path} is not UTF-8.`, 'Nothing was changed; save it as UTF-8.');
  return bytes?.toString();
}

/** Refuses a read-only file. Files are replaced by renaming, which would otherwise ignore that protection. */
export function refuseReadOnly(path: string): void {
  // In a sandbox the whole home is read-only, and "status" must still be able to plan.
  try {
    accessSync(path, constants.W_OK);
  } catch (error) {
    if (!hasCode(error, 'ENOENT', 'EROFS')) throw asWriteError(error, path);
  }
}

/** The lock that Claude Code takes too. */
export function lockUserFile(path: string): Promise<() => Promise<void>> {
  return lock(path, { realpath: false, retries: { retries: 60, maxTimeout: 250, minTimeout: 20 } }).catch(
    (error: unknown) => {
      throw asWriteError(error, path);
    },
  );
}

/** Removes the lock that a killed run left, or waits for a live holder to. */
export async function clearLeftLock(path: string): Promise<void> {
  if (!existsSync(`${path}.lock`)) return;
  const release = await lockUserFile(path);
  await release();
}

/** Backs the file up, and then replaces it or, with no text, removes it. A symlink to it stays. */
export function rewriteUserFile(path: string, text: string | null): void {
  const target = targetOf(path);
  backUp(path);
  clearDrafts(dirname(target));
  if (text === null) removePath(target);
  else replaceFile(target, text);
}
