// Earlier versions kept a checkpoint as git objects, most of them borrowed from the user's repository.
import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { removePath } from '../../system/write.ts';
import { Disk } from './disk.ts';
import { toText } from './entry.ts';
import { ignoreFile, isIgnoreFile, joinRules } from './ignore-rules.ts';
import { Shadow } from './shadow.ts';
import { checkpointPath, describeCheckpoint, readSnapshotAs, writeSnapshot } from './snapshot.ts';
import { nameSome } from './summary.ts';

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
