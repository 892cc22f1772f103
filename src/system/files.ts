import type { Stats } from 'node:fs';
import { closeSync, fstatSync, lstatSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type * as z from 'zod/mini';
import { describeError, hasCode, orUndefined, UserError } from './errors.ts';
import { sumOver } from './groups.ts';
import { validate } from './validate.ts';

/** Runs a file operation for which a missing path is an answer, not a fault. */
export function ifExists<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export function listFolder(path: string): string[] {
  return ifExists(() => readdirSync(path).sort()) ?? [];
}

export type OnUnreadable = (path: string, error: unknown) => void;

/** At any depth, in order of path. A folder that cannot be read hides none of the others. */
export function listFilesUnder(folder: string, onUnreadable?: OnUnreadable): string[] {
  try {
    const paths = readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = `${folder}${sep}${entry.name}`;
      return entry.isDirectory() ? listFilesUnder(path, onUnreadable) : path;
    });
    return paths.sort();
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) onUnreadable?.(folder, error);
    return [];
  }
}

/** How long ago a file or folder last changed, by the wall clock. 0 for a missing one. */
export function ageOf(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? Date.now() - stats.mtimeMs : 0;
}

type FileVersion = Pick<Stats, 'ino' | 'mode' | 'size' | 'mtimeMs' | 'ctimeMs'>;

/** Changes whenever the file does. The ctime shows a change even if the size and the mtime are put back. */
export function stampOf({ ino, mode, size, mtimeMs, ctimeMs }: FileVersion): string {
  return `${ino} ${mode} ${size} ${mtimeMs} ${ctimeMs}`;
}

export const bytesIn = (files: { bytes: number }[]): number => sumOver(files, ({ bytes }) => bytes);

export function stampOfFile(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && stampOf(stats);
}

function leadsDown(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}

function inodeOf(parts: string[]): string | undefined {
  const stats = orUndefined(() => lstatSync(parts.join(sep), { bigint: true }));
  return stats && `${stats.dev} ${stats.ino}`;
}

/**
 * True for the folder itself too. Resolve symlinks first where they matter. Names that differ only in Unicode
 * normalisation (NFC or NFD) count as one, unless both exist as different inodes, as they can on Linux.
 */
export function isInside(path: string, folder: string): boolean {
  if (leadsDown(folder, path)) return true;
  if (!/[^ -~]/.test(path + folder) || !leadsDown(folder.normalize(), path.normalize())) return false;
  const parts = resolve(path).split(sep);
  return resolve(folder)
    .split(sep)
    .every((name, depth) => {
      const named = name === parts[depth] ? undefined : inodeOf([...parts.slice(0, depth), name]);
      return named === undefined || named === inodeOf(parts.slice(0, depth + 1));
    });
}

export function readText(path: string): string | undefined {
  return ifExists(() => readFileSync(path, 'utf8'))?.replace(/^\ufeff/, '');
}

/** Up to `maxBytes` that end at the offset `end`, by default the file's own. */
export function readTail(path: string, maxBytes: number, end?: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const size = end ?? fstatSync(file).size;
    const tail = Buffer.allocUnsafe(Math.min(size, maxBytes));
    return tail.subarray(0, readSync(file, tail, { position: size - tail.length }));
  } finally {
    closeSync(file);
  }
}

/** Undefined only when the file is missing: a damaged file must never pass for an empty one. */
export function readJson<T>(path: string, schema: z.ZodMiniType<T>): T | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  const hint = 'Tandem left it as it is: repair it, or move it away.';
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's message can quote the file, which would carry its text into the hook's fault log.
    const position = describeError(error).match(/ at position \d+/)?.[0] ?? '';
    throw new UserError(`${path} is not valid JSON${position}.`, hint);
  }
  return validate(schema, value, path, hint);
}

export interface Collection<T> {
  items: T[];
  /** One sentence for each file that could not be read. */
  problems: string[];
}

/** Reads one record per name, so that a damaged file hides none of the others. */
export function collect<T>(names: string[], read: (name: string) => T | undefined): Collection<T> {
  const collection: Collection<T> = { items: [], problems: [] };
  for (const name of names) {
    try {
      const item = read(name);
      if (item !== undefined) collection.items.push(item);
    } catch (error) {
      collection.problems.push(describeError(error));
    }
  }
  return collection;
}
