// Finds where the content of an ignored or large file may have gone. Tandem has no copy of such a file, so whatever
// holds it now must not be removed, overwritten or saved. In doubt, a file is taken to hold it.

import { hash } from 'node:crypto';
import { basename } from 'node:path/posix';
import * as z from 'zod/mini';
import { orUndefined } from '../../system/errors.ts';
import { Store } from '../../system/store.ts';
import { type Disk, type Entry, folderOf, foldersAbove, identityOf, isFolder, onDisk, readChunks } from './disk.ts';
import { type Stamps, stampOfEntry } from './listing.ts';
import type { Unsaved } from './snapshot.ts';

const MAX_SAMPLED_FILES = 300;
const SAMPLED_BYTES = 8 * 1024;
const SAMPLES = 6;
const SEARCHED_BYTES = 2 ** 20;

function readHead(disk: Disk, entry: Entry, bytes: number): string {
  const chunks = (): Buffer[] =>
    disk.file(entry)?.isFile() ? [...readChunks(onDisk(disk.root, entry), 0, bytes)] : [];
  // An ignored file may be another user's, and then the turn could not read it either.
  return Buffer.concat(orUndefined(chunks) ?? []).toString('latin1');
}

/** Plain lower-case words are too common to tell one file from another. */
const wordsIn = (text: string): string[] => text.match(/[\w+/@:.-]{6,}/g)?.filter((word) => /[^a-z]/.test(word)) ?? [];
const shortLinesIn = (text: string): string[] => text.match(/^.{3,40}$/gm) ?? [];
const hashWord = (word: string): number => hash('sha256', word, 'buffer').readUInt32BE();

/** Hashes of a file's most distinctive words. A line's last word is taken: in `KEY=value`, other files share the key. */
function samplesOf(disk: Disk, entry: Entry): number[] | undefined {
  const text = readHead(disk, entry, SAMPLED_BYTES);
  const words = [...new Set(text.split('\n').flatMap((line) => wordsIn(line).slice(-1)))];
  const longest = (words.length > 0 ? words : [...new Set(shortLinesIn(text))])
    .sort((a, b) => b.length - a.length)
    .slice(0, SAMPLES);
  return longest.length > 0 ? longest.map(hashWord) : undefined;
}

const hashesIn = (text: string): number[] => [...new Set([...wordsIn(text), ...shortLinesIn(text)])].map(hashWord);

const holdsAny = (disk: Disk, entry: Entry, samples: number[]): boolean =>
  hashesIn(readHead(disk, entry, SEARCHED_BYTES)).some((word) => samples.includes(word));

/** Records the files that get no copy. Only the first get samples, and the breadth-first order puts dependencies last. */
export function withSamples(disk: Disk, stamps: Stamps['byEntry'], ignored: Entry[]): Unsaved[] {
  const folders = new Set(ignored.filter(isFolder));
  // Git also names a folder that merely holds nothing but ignored files, and then names those files too.
  const named = new Set(ignored);
  return [...stamps].map(([entry, stamp], index) => ({
    entry,
    ...stamp,
    inBulk: (!named.has(entry) && foldersAbove(entry).some((folder) => folders.has(folder))) || undefined,
    samples: index < MAX_SAMPLED_FILES ? samplesOf(disk, entry) : undefined,
  }));
}

export interface Suspects {
  /** The files that a restore would remove or overwrite. */
  atRisk: Entry[];
  /** Those of them that are new, and are not a saved file under another name. */
  unexplained: Entry[];
  /** Other changed paths, which a restore does not touch. */
  elsewhere: Entry[];
  /** The saved text of the changed files. Its words do not point to any other file. */
  earlier: Iterable<Buffer>[];
}

/** A file that may now hold the content of `from`. */
export interface Holder {
  entry: Entry;
  from: Entry;
  /** Neither its content nor its name points to `from`, which has merely vanished. */
  isGuess: boolean;
}

/** Gives each file's words that are among the samples, and new. */
function sampleFinder(disk: Disk, unsaved: Unsaved[], earlier: Suspects['earlier']) {
  const sampled = new Set(unsaved.flatMap(({ samples = [] }) => samples));
  const within = (text: string): number[] =>
    sampled.size > 0 ? hashesIn(text).filter((word) => sampled.has(word)) : [];
  const old = new Set(earlier.flatMap(([head]) => within(head?.toString('latin1') ?? '')));
  return (entry: Entry): Set<number> =>
    new Set(within(readHead(disk, entry, SEARCHED_BYTES)).filter((word) => !old.has(word)));
}

export function findHolders(disk: Disk, unsaved: Unsaved[], suspects: Suspects): Holder[] {
  const { atRisk, unexplained, elsewhere, earlier } = suspects;
  const places = [...atRisk, ...elsewhere].filter((entry) => disk.at(entry));
  const byIdentity = new Map(places.map((entry) => [identityOf(disk.at(entry)), entry]));
  const known = new Set(unsaved.map(({ identity }) => identity));
  const strangers = places.filter((entry) => !known.has(identityOf(disk.at(entry))));
  const byName = new Map(strangers.map((entry) => [basename(entry), entry]));
  const samplesIn = sampleFinder(disk, unsaved, earlier);
  const gains = atRisk.map((entry) => ({ entry, words: samplesIn(entry) })).filter(({ words }) => words.size > 0);

  const byContent = ({ entry: from, samples = [], size, inBulk }: Unsaved, isChanged: boolean): Entry[] => {
    const left = isChanged && samples.length > 0 ? samplesIn(from) : undefined;
    const lost = samples.filter((word) => left?.has(word) === false);
    return gains.flatMap(({ entry, words }) => {
      const share = samples.filter((word) => words.has(word)).length / samples.length;
      // What is built into an ignored folder shares words with its sources, so it takes more of them.
      const isCopy = share === 1 && (!inBulk || disk.file(entry)?.size === size);
      const isRemnant = lost.some((word) => words.has(word)) && (!inBulk || share >= 0.5);
      return isCopy || isRemnant ? entry : [];
    });
  };

  const bytesIn = (entries: Entry[]): number => entries.reduce((sum, entry) => sum + (disk.at(entry)?.size ?? 0), 0);

  const holders = new Map<Entry, Entry>();
  const vanished: (Unsaved & { missing: number })[] = [];
  for (const file of unsaved) {
    const { entry: from, identity, stamp, size, inBulk } = file;
    const now = disk.at(from);
    const namesake = now || inBulk ? undefined : byName.get(basename(from));
    const moved = (identity && byIdentity.get(identity)) || namesake;
    const copies = byContent(file, !now || stampOfEntry(now) !== stamp);
    for (const entry of copies) holders.set(entry, holders.get(entry) ?? from);
    if (moved && moved !== from) holders.set(moved, from);
    // The samples are from a file's head, so they find only the first part of one that was split.
    const isRenamed = moved !== from && moved !== undefined && moved !== namesake;
    const missing = size - bytesIn([...new Set([from, ...copies, isRenamed ? moved : from])]);
    if (missing > Math.min(size / 2, SAMPLED_BYTES)) vanished.push({ ...file, missing });
  }
  const recognised = new Set(holders.keys());
  // Packed or converted, content cannot be recognised. Builds empty their folders all the time, which is no such sign.
  const room = bytesIn(unexplained);
  const single = vanished.find(({ entry, inBulk, missing }) => !inBulk && (!disk.at(entry) || room >= missing / 2));
  const sizes = new Map(vanished.map(({ entry, size, samples }) => [samples ? -1 : size, entry]));
  for (const entry of unexplained) {
    const packed =
      vanished.length > 0 && readHead(disk, entry, SAMPLED_BYTES).includes('\0') ? vanished[0]?.entry : undefined;
    const from = single?.entry ?? packed ?? sizes.get(disk.file(entry)?.size ?? 0);
    if (from !== undefined && !holders.has(entry)) holders.set(entry, from);
  }
  return [...holders].map(([entry, from]) => ({ entry, from, isGuess: !recognised.has(entry) }));
}

/** The outermost folder that went along with a moved file, and its new name. `gone` are saved files that are missing. */
export function movedFolder(disk: Disk, { from, entry }: Holder, gone: Entry[]): [Entry, Entry] | undefined {
  let found: [Entry, Entry] | undefined;
  for (let [old, now] = [folderOf(from), folderOf(entry)]; old && old !== now; ) {
    const isAlong = (file: Entry): boolean => file.startsWith(old) && !!disk.file(now + file.slice(old.length));
    if (gone.some(isAlong)) found = [old, now];
    if (basename(old) !== basename(now)) break;
    [old, now] = [folderOf(old), folderOf(now)];
  }
  return found;
}

const fileSchema = z.object({ entry: z.string(), identity: z.string(), samples: z.array(z.int()) });
type Withheld = z.infer<typeof fileSchema>;

/**
 * An undo leaves a moved ignored file under its new name, which git may not ignore. It may be a secret, so later
 * checkpoints withhold it as if it were ignored, until it is staged or holds something else.
 */
const store = new Store('checkpoints', /^withheld-\w+$/, z.array(fileSchema));
const idOf = ({ root }: Disk): string => `withheld-${hash('sha256', root).slice(0, 32)}`;

export function withhold(disk: Disk, entries: Entry[]): void {
  if (entries.length === 0) return;
  const named = new Set(entries);
  const earlier = store.read(idOf(disk))?.filter(({ entry }) => !named.has(entry)) ?? [];
  const describe = (entry: Entry): Withheld => ({
    entry,
    identity: identityOf(disk.file(entry)),
    samples: samplesOf(disk, entry) ?? [],
  });
  store.write(idOf(disk), [...earlier, ...entries.map(describe)]);
}

/** A move keeps a file's identity, and an editor that replaces the file keeps its name. */
export function withheldAmong(disk: Disk, untracked: Entry[]): Set<Entry> {
  const files = store.read(idOf(disk));
  if (!files) return new Set();
  const byIdentity = new Map(files.map((file) => [file.identity, file]));
  const byName = new Map(files.map((file) => [file.entry, file]));
  const isWithheld = (entry: Entry): boolean => {
    const moved = byIdentity.get(identityOf(disk.file(entry)));
    const { samples } = moved ?? byName.get(entry) ?? {};
    return samples?.length ? holdsAny(disk, entry, samples) : moved !== undefined;
  };
  return new Set(untracked.filter(isWithheld));
}
