// The checkpoint of a whole workspace, which a workflow takes before Codex writes.

import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { sweep } from '../../system/home.ts';
import { randomId } from '../../system/store.ts';
import { removePath } from '../../system/write.ts';
import { Disk, toText } from './disk.ts';
import { realFolder } from './git.ts';
import { ignoreFile, isIgnoreFile, joinRules } from './ignore-rules.ts';
import { acquireLease } from './lease.ts';
import { listAndFixRules, listTracked, takeStamps } from './listing.ts';
import { withheldAmong, withSamples } from './moves.ts';
import { Shadow } from './shadow.ts';
import {
  checkpointPath,
  describeCheckpoint,
  readSnapshotAs,
  refuseHuge,
  saveSnapshot,
  writeSnapshot,
} from './snapshot.ts';
import { nameSome } from './summary.ts';

async function saveWorkspace(shadow: Shadow, before: string): Promise<string> {
  const { root } = shadow;
  const tracked = await listTracked(shadow);
  await shadow.forget(tracked.filter(({ isSubmodule }) => isSubmodule).map(({ entry }) => entry));
  const { visible, ignored, rules } = await listAndFixRules(shadow);
  const disk = new Disk(root);
  const withheld = withheldAmong(disk, visible);
  const listed = new Set([...tracked.map(({ entry }) => entry), ...visible]);
  const entries = [...listed].filter((entry) => disk.file(entry) && !withheld.has(entry));
  refuseHuge(disk, entries);
  const unsaved = withSamples(disk, takeStamps(root, [...withheld, ...ignored]).byEntry, ignored);
  const id = randomId(6);
  const facts = { root, before, rules, ignored: [...withheld], unsaved, folders: disk.folderModes(entries) };
  saveSnapshot(id, facts, disk.sources(entries));
  return id;
}

/** Saves every file that git does not ignore, tracked or not, outside the repository. Returns the checkpoint's id. */
export async function createCheckpoint(root: string, before = 'a run'): Promise<string> {
  sweep(['checkpoints']);
  const release = await acquireLease(root, 'a checkpoint');
  return Shadow.during(realFolder(root), (shadow) => saveWorkspace(shadow, before)).finally(release);
}

/** Before 0.2.0, a checkpoint was kept as git objects, most of them borrowed from the user's repository. */
const borrowedSchema = z.object({
  files: z.array(z.object({ entry: z.string(), blob: z.string(), mode: z.int() })),
  ignored: z.array(z.string()),
});

async function rewrite(id: string, shadow: Shadow): Promise<void> {
  const { root, takenAt } = describeCheckpoint(id);
  const { files, ignored } = readSnapshotAs(id, borrowedSchema);
  shadow.borrowFrom(checkpointPath(id, 'objects'));
  const blobs = await shadow.readBlobs(files.map(({ blob }) => blob));
  const gone = files.filter(({ blob }) => !blobs.has(blob)).map(({ entry }) => toText(entry));
  if (gone.length > 0) {
    throw new UserError(
      `Checkpoint ${id} needs content that the repository no longer has: ${nameSome(gone)}.`,
      'Nothing was changed; put back the .git folder that it was taken with.',
    );
  }
  const sources = files.map(({ entry, mode, blob }) => ({ entry, mode, content: blobs.get(blob) ?? [] }));
  const ruleFiles = [
    ...sources.filter(({ entry }) => isIgnoreFile(entry)),
    ...new Disk(root).sources(ignored.filter(isIgnoreFile)),
  ];
  const rules = joinRules([...shadow.outerRules, ...ruleFiles.map(({ entry, content }) => ignoreFile(entry, content))]);
  writeSnapshot(checkpointPath(id), { root, takenAt, rules, ignored }, sources);
}

/** Rewrites such a checkpoint in today's form. Any other is left as it is. */
export async function adoptBorrowed(id: string): Promise<void> {
  if (!existsSync(checkpointPath(id, 'objects'))) return;
  const { root, tree } = readSnapshotAs(id, z.object({ root: z.string(), tree: z.optional(z.string()) }));
  if (tree) await Shadow.during(root, (shadow) => rewrite(id, shadow));
  removePath(checkpointPath(id, 'objects'));
}
