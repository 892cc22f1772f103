// Atomic, durable writes. A file is written as a draft (a temporary file beside it), fsynced and renamed into place, so
// a failure leaves it as it was. Logs are appended to instead.
import {
  chmodSync,
  chownSync,
  closeSync,
  copyFileSync,
  existsSync,
  fstatSync,
  fsyncSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  type PathLike,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { asWriteError, hasCode, orUndefined, WriteError } from './errors.ts';
import { ageOf, ifExists, listFolder } from './files.ts';
import { fromTag, livenessOf, processTag } from './process.ts';
import { DAY_MS, steadyNow } from './time.ts';

export const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;
/** A draft's name ends with its writer's tag, so that one left by a killed process can be told from one in use. */
const DRAFT = '.tandem-draft-';
const RENAME_PATIENCE_MS = 2000;

/** Runs a write, and names the path and the cause if the system refuses it. */
export function writing<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    throw asWriteError(error, path);
  }
}

/** For a write that the command can do without. Returns why it failed, if the place is full or read-only. */
export function tryWriting(write: () => unknown): WriteError | undefined {
  try {
    write();
    return undefined;
  } catch (error) {
    if (error instanceof WriteError) return error;
    throw error;
  }
}

export function makePrivateFolder(path: string): void {
  if (existsSync(path)) return;
  // With `recursive`, Node reports a read-only file system as a missing folder.
  makePrivateFolder(dirname(path));
  try {
    mkdirSync(path, PRIVATE_FOLDER);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw asWriteError(error, path);
  }
}

/** Removes a file, or a folder with all that it holds. A missing one is fine. */
export function removePath(path: string): void {
  writing(path, () => rmSync(path, { recursive: true, force: true }));
}

/** For a folder that others filled. Go's module cache, for one, has folders that even their owner may not change. */
export function removeScratch(path: string): void {
  if (ifExists(() => lstatSync(path))?.isDirectory()) {
    writing(path, () => chmodSync(path, PRIVATE_FOLDER));
    for (const name of listFolder(path)) removeScratch(join(path, name));
  }
  removePath(path);
}

function withOpenFile<T>(path: PathLike, flags: string, work: (file: number) => T): T {
  const file = openSync(path, flags, PRIVATE_FILE);
  try {
    return work(file);
  } finally {
    closeSync(file);
  }
}

/** Fsyncs a file that something else wrote, such as a copy. */
export function flush(path: string): void {
  // Windows flushes only a file that is open for writing.
  withOpenFile(path, process.platform === 'win32' ? 'r+' : 'r', fsyncSync);
}

/** Fsyncs a folder, which makes its renames and removals durable, where the system can do that. */
export function flushFolder(path: PathLike): void {
  try {
    if (process.platform !== 'win32') withOpenFile(path, 'r', fsyncSync);
  } catch (error) {
    if (!hasCode(error, 'EINVAL', 'ENOTSUP')) throw error;
  }
}

/** Windows refuses a rename while another process has either file open, which is seldom for long. */
export function renameOver(from: PathLike, to: PathLike): void {
  const end = steadyNow() + RENAME_PATIENCE_MS;
  for (;;) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      const isHeld = process.platform === 'win32' && hasCode(error, 'EPERM', 'EACCES', 'EBUSY');
      if (!isHeld || steadyNow() > end) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
  }
}

/** Where a write to `path` lands. Writing there keeps a dotfiles symlink, even one whose target is not there yet. */
export function targetOf(path: string): string {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return ifExists(() => realpathSync(path)) ?? resolve(dirname(path), readlinkSync(path));
}

/** Text, bytes, bytes piece by piece, or another file to copy. */
export type Content = string | Buffer | Iterable<Buffer> | { copyOf: string };

/** Where this process prepares a file or folder. `clearDrafts` removes it once the process is gone. */
export const draftIn = (folder: string): string => join(folder, DRAFT + processTag());

/** Fills a draft, which the caller then renames. */
export function writeFlushed(draft: PathLike, chunks: Iterable<Buffer>, mode = PRIVATE_FILE): void {
  withOpenFile(draft, 'w', (file) => {
    // Unlike `writeSync`, this goes on after a short write, and so meets the error behind it.
    for (const chunk of chunks) writeFileSync(file, chunk);
    if (mode !== PRIVATE_FILE) chmodSync(draft, mode);
    fsyncSync(file);
  });
}

function withDraft(target: string, content: Content, finish: (draft: string) => void): void {
  const draft = draftIn(dirname(target));
  try {
    if (typeof content === 'string' || Buffer.isBuffer(content)) writeFlushed(draft, [Buffer.from(content)]);
    else if ('copyOf' in content) {
      copyFileSync(content.copyOf, draft);
      chmodSync(draft, PRIVATE_FILE);
      flush(draft);
    } else writeFlushed(draft, content);
    finish(draft);
  } catch (error) {
    throw asWriteError(error, target);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}

/**
 * Replaces a file in one step, so that a reader or a crash sees the old content or the new. Without `mode`, the file
 * keeps its permissions, and a new one is private.
 */
export function replaceFile(path: string, content: Content, mode?: number): void {
  const target = targetOf(path);
  const before = statSync(target, { throwIfNoEntry: false });
  withDraft(target, content, (draft) => {
    // Under sudo, the file must stay its owner's.
    if (before && process.getuid?.() === 0 && before.uid !== 0) chownSync(draft, before.uid, before.gid);
    const wanted = mode ?? (before ? before.mode & 0o7777 : PRIVATE_FILE);
    if (wanted !== PRIVATE_FILE) chmodSync(draft, wanted);
    renameOver(draft, target);
  });
}

/** Makes a file that appears whole or not at all. Returns false if the name is taken, even by a broken link. */
export function createFile(path: string, content: Content, mode = PRIVATE_FILE): boolean {
  const isTaken = (): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  let isMade = false;
  if (isTaken()) return false;
  withDraft(path, content, (draft) => {
    chmodSync(draft, mode);
    try {
      // A link fails where a rename would overwrite.
      linkSync(draft, path);
    } catch {
      if (isTaken()) return;
      // FAT and some network drives have no links.
      renameOver(draft, path);
    }
    isMade = true;
  });
  return isMade;
}

/** For a file of Tandem's own, which is private. */
export function writeText(path: string, content: Content): void {
  makePrivateFolder(dirname(path));
  replaceFile(path, content, PRIVATE_FILE);
}

export function writeJson(path: string, value: unknown): void {
  writeText(path, `${JSON.stringify(value, null, 2)}\n`);
}

/** Overwrites part of a log, such as a torn append, with spaces. Truncating could cut another process's new line. */
export function blankOut(path: string, from: number, length: number): void {
  // If this fails too, readers skip the torn line.
  orUndefined(() => withOpenFile(path, 'r+', (file) => writeSync(file, Buffer.alloc(length, ' '), 0, length, from)));
}

/**
 * One write to a file opened for appending needs no lock. The leading newline ends any line that a killed writer left
 * torn; checking for one first would race.
 */
export function appendLines(path: string, lines: string[], flushes = true): void {
  const bytes = Buffer.from(`\n${lines.join('\n')}\n`);
  const append = (file: number): void => {
    // Going on after a short write would let another process's line into the gap, so the whole text is tried again.
    for (let tries = 0; tries < 2; tries++) {
      const { size } = fstatSync(file);
      const written = writeSync(file, bytes);
      if (written === bytes.length) {
        if (flushes) fsyncSync(file);
        return;
      }
      if (fstatSync(file).size === size + written) blankOut(path, size, written);
    }
    throw new WriteError(`${path} cannot grow.`, 'Free some disk space, then try again.');
  };
  makePrivateFolder(dirname(path));
  writing(path, () => withOpenFile(path, 'a', append));
}

/** Removes the drafts that killed writers left in a folder. */
export function clearDrafts(folder: string, names: string[] = listFolder(folder)): void {
  for (const name of names) {
    const isLeft = name.startsWith(DRAFT) && isLeftBehind(join(folder, name), name.slice(DRAFT.length));
    if (isLeft) removePath(join(folder, name));
  }
}

/** Whether the process with this tag is done with the path. One that cannot be seen is given a day. */
export function isLeftBehind(path: string, tag: string): boolean {
  const liveness = livenessOf(fromTag(tag));
  return liveness === 'unknown' ? ageOf(path) > DAY_MS : liveness === 'dead';
}
