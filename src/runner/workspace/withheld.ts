// An undo leaves a moved ignored file under its new name, which git may not ignore. It may be a secret, so later
// checkpoints go on treating it as ignored, until it is staged or holds something else.
import { createHash } from 'node:crypto';
import * as z from 'zod/mini';
import { Store } from '../../system/store.ts';
import { type Disk, identityOf } from './disk.ts';
import type { Entry } from './entry.ts';
import { holdsAny, samplesOf } from './moves.ts';

const fileSchema = z.object({ entry: z.string(), identity: z.string(), samples: z.array(z.int()) });
type Withheld = z.infer<typeof fileSchema>;

const store = new Store('checkpoints', /^withheld-\w+$/, z.array(fileSchema));
const idOf = ({ root }: Disk): string => `withheld-${createHash('sha256').update(root).digest('hex').slice(0, 32)}`;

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
