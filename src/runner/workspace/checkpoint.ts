import { sweep } from '../../system/home.ts';
import { randomId } from '../../system/store.ts';
import { Disk } from './disk.ts';
import { acquireLease } from './lease.ts';
import { listAndFixRules, listTracked } from './listing.ts';
import { withSamples } from './moves.ts';
import { realFolder } from './root.ts';
import { Shadow } from './shadow.ts';
import { refuseHuge, saveSnapshot } from './snapshot.ts';
import { takeStamps } from './stamps.ts';
import { withheldAmong } from './withheld.ts';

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
