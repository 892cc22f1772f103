// A checkpoint on the disk: a folder with the list of its files, and their bytes end to end. Once its turn has ended
// it borrows nothing from the repository, so nothing that git does can harm it.
import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { asWriteError, UserError } from '../../system/errors.ts';
import { type Collection, collect, listFolder, readJson, readText } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { truncate } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import {
  draftIn,
  flushFolder,
  makePrivateFolder,
  removePath,
  renameOver,
  tryWriting,
  writeText,
  writing,
} from '../../system/write.ts';
import { type Disk, type Entry, readChunks, type Source } from './disk.ts';

const MAX_GIB = 4;
const ID = /^[0-9a-f]{12}$/;
/** Lies in an undo checkpoint, and names the checkpoint whose restore has begun and not ended. */
const UNFINISHED = 'unfinished';
/** Closing a checkpoint writes its content beside the open one's, so that a kill leaves one of the two whole. */
const contentName = (isOpen: unknown): string => (isOpen ? 'uncommitted' : 'content');

const strings = z._default(z.array(z.string()), []);
const aboutSchema = z.object({
  root: z.string(),
  takenAt: z.optional(z.string()),
  /** What it was taken before, such as "job j1a2b". */
  before: z._default(z.string(), 'a run'),
});
const fileSchema = z.object({
  entry: z.string(),
  mode: z.int(),
  identity: z.optional(z.string()),
  hash: z.string(),
  at: z.int(),
  size: z.int(),
});
const stamped = { entry: z.string(), stamp: z.string(), identity: z.string(), size: z.int() };
const knownSchema = z.object({ ...stamped, blob: z.string(), mode: z.int(), ctimeMs: z.number() });
const unsavedSchema = z.object({
  ...stamped,
  /** It lies in a folder that is ignored as a whole. */
  inBulk: z.optional(z.boolean()),
  /** Short hashes of a few of its words. */
  samples: z.optional(z.array(z.int())),
});
const openSchema = z.object({ rules: z.string(), known: z.array(knownSchema), opened: z.array(z.string()) });
const snapshotSchema = z.extend(aboutSchema, {
  files: z.array(fileSchema),
  folders: z._default(z.array(z.tuple([z.string(), z.int()])), []),
  /** Only for a whole workspace, where a restore removes any other file that these rules do not ignore. */
  rules: z.optional(z.string()),
  /** Ignored whatever the rules say. */
  ignored: strings,
  /** The ignored and large files, by what makes them known after a move. Release 0.2.0 kept only their stamps. */
  unsaved: z._default(z.array(unsavedSchema), []),
  ignoredStamps: strings,
  /** Only until a turn's changes are known: each file that git or `files` has, and how the rest were listed. */
  open: z.optional(openSchema),
  /** Only for a part of a workspace: the files that were not there. */
  absent: strings,
  /** Only for a turn: a hash of each file as the turn left it, and the changes that could not be kept. */
  after: z.optional(z.array(z.tuple([z.string(), z.string()]))),
  unkept: strings,
  /** Only for a turn: the changes that are not its own, and whether it was closed without its owner. */
  others: strings,
  isLost: z.optional(z.boolean()),
});

export type Snapshot = z.infer<typeof snapshotSchema>;
export type SavedFile = z.infer<typeof fileSchema>;
export type Known = z.infer<typeof knownSchema>;
export type Unsaved = z.infer<typeof unsavedSchema>;
export type Baseline = Required<Pick<Snapshot, 'open' | 'unsaved' | 'folders'>>;
export type OpenSnapshot = Baseline & Pick<Snapshot, 'root' | 'before' | 'files'>;
type Facts = Omit<z.input<typeof snapshotSchema>, 'files'>;

export interface Checkpoint extends z.infer<typeof aboutSchema> {
  id: string;
  takenAt: string;
  /** This one undoes the restore of that checkpoint, which has not ended. */
  unfinished?: string;
}

export const checkpointPath = (...parts: string[]): string => tandemPath('checkpoints', ...parts);
const allIds = (): string[] => listFolder(checkpointPath()).filter((name) => ID.test(name));
export const hasSnapshot = (id: string): boolean => ID.test(id) && existsSync(checkpointPath(id, 'snapshot.json'));

export const contentPath = (id: string, isOpen: boolean): string => checkpointPath(id, contentName(isOpen));

export function contentOf(id: string, { at, size }: SavedFile, isOpen = false): Iterable<Buffer> {
  return readChunks(contentPath(id, isOpen), at, size);
}

export function refuseHuge(disk: Disk, entries: Entry[]): void {
  if (entries.reduce((bytes, entry) => bytes + (disk.file(entry)?.size ?? 0), 0) <= MAX_GIB * 2 ** 30) return;
  throw new UserError(
    `A checkpoint of ${disk.root} would hold over ${MAX_GIB} GiB of files, which is too much.`,
    'Nothing was changed; move the large ones away, or have git ignore them before the work begins.',
  );
}

/** The list goes last, so it never names bytes that are not there. */
export function writeSnapshot(folder: string, facts: Facts, sources: Source[]): SavedFile[] {
  const files: SavedFile[] = [];
  function* chunks(): Generator<Buffer> {
    let end = 0;
    for (const { entry, mode, identity, content } of sources) {
      const [at, hash] = [end, createHash('sha256')];
      for (const chunk of content) {
        hash.update(chunk);
        end += chunk.length;
        yield chunk;
      }
      files.push({ entry, mode, identity, hash: hash.digest('base64url'), at, size: end - at });
    }
  }
  writeText(join(folder, contentName(facts.open)), chunks());
  flushFolder(folder);
  writeList(folder, { ...facts, files });
  return files;
}

export function writeList(folder: string, snapshot: z.input<typeof snapshotSchema>): void {
  writeText(join(folder, 'snapshot.json'), JSON.stringify({ takenAt: isoTime(), ...snapshot }));
  flushFolder(folder);
}

/** Replaces an open checkpoint by a closed one. */
export function narrowSnapshot(id: string, facts: Facts, sources: Source[]): void {
  writing(checkpointPath(id), () => writeSnapshot(checkpointPath(id), facts, sources));
  removePath(contentPath(id, true));
}

/** The checkpoint appears whole or not at all, and is on the disk when this returns. */
export function saveSnapshot(id: string, facts: Facts, sources: Source[], unfinished?: string): SavedFile[] {
  const draft = draftIn(checkpointPath());
  try {
    makePrivateFolder(draft);
    if (unfinished) writeText(join(draft, UNFINISHED), unfinished);
    const files = writeSnapshot(draft, facts, sources);
    renameOver(draft, checkpointPath(id));
    flushFolder(checkpointPath());
    return files;
  } catch (error) {
    throw asWriteError(error, checkpointPath(id));
  } finally {
    tryWriting(() => removePath(draft));
  }
}

export function readSnapshotAs<T>(id: string, schema: z.ZodMiniType<T>): T {
  const snapshot = ID.test(id) && readJson(checkpointPath(id, 'snapshot.json'), schema);
  if (snapshot) return snapshot;
  throw new UserError(
    `There is no checkpoint "${truncate(id, 60)}".`,
    '"tandem collab checkpoints" lists them; each is kept for two weeks.',
  );
}

export const readSnapshot = (id: string): Snapshot => readSnapshotAs(id, snapshotSchema);

/** It is renamed first, so that a kill leaves no half of it under its id. */
export function removeSnapshot(id: string): void {
  const draft = draftIn(checkpointPath());
  writing(checkpointPath(id), () => renameOver(checkpointPath(id), draft));
  removePath(draft);
}

const unfinishedIn = (undo: string): string | undefined => readText(checkpointPath(undo, UNFINISHED));

/** The undo checkpoint of an earlier restore of `id` that was cut short. */
export const unfinishedRestoreOf = (id: string): string | undefined =>
  allIds().find((undo) => unfinishedIn(undo) === id);

export const markFinished = (undo: string): void => removePath(checkpointPath(undo, UNFINISHED));

export function describeCheckpoint(id: string): Checkpoint {
  const { takenAt, ...about } = readSnapshotAs(id, aboutSchema);
  return {
    id,
    takenAt: takenAt ?? isoTime(statSync(checkpointPath(id)).mtime),
    ...about,
    unfinished: unfinishedIn(id),
  };
}

/** Newest first. */
export function listCheckpoints(): Collection<Checkpoint> {
  const { items, problems } = collect(allIds().filter(hasSnapshot), describeCheckpoint);
  return { items: items.sort((a, b) => b.takenAt.localeCompare(a.takenAt)), problems };
}
