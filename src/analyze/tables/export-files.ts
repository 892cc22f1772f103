// Finds the files that `--from` means, and whose each is if its rows name nobody.
import { statSync } from 'node:fs';
import { basename, dirname, parse, relative, resolve } from 'node:path';
import { UserError } from '../../system/errors.ts';
import { listFilesUnder } from '../../system/files.ts';
import { groupBy } from '../../system/groups.ts';

export interface ExportFile {
  file: string;
  owner: string;
}

const EXPORT = /\.(parquet|csv|tsv|jsonl?)$/i;
/** What file managers, syncing programs and spreadsheets leave beside a file. */
const LITTER = /(^|[\\/])(\.|~\$|__MACOSX)/;
const TABLE_IN_NAME = /(^|[-_. ])(turns|requests)$/i;

function filesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return [path];
  const hint = 'Name the files that "tandem export" wrote, or their folder.';
  if (!stats?.isDirectory()) throw new UserError(`${path} is not a file or a folder.`, hint);
  const refuse = (folder: string): never => {
    throw new UserError(`${folder} cannot be read.`, 'Check its permissions.');
  };
  const files = listFilesUnder(resolve(path), refuse).filter(
    (file) => EXPORT.test(file) && !LITTER.test(relative(path, file)),
  );
  if (files.length === 0) throw new UserError(`${path} holds no export.`, hint);
  return files;
}

/** `ana-turns.csv` and `ana-requests.csv` are both ana's, and equal names are told apart by their folders. */
export function exportFiles(paths: string[]): ExportFile[] {
  const files = paths.flatMap(filesAt).map((file) => {
    const stem = parse(file).name.normalize();
    return { file, stem, shared: stem.replace(TABLE_IN_NAME, ''), folder: dirname(resolve(file)) };
  });
  const alike = groupBy(files, ({ shared }) => shared);
  return files.map(({ file, stem, shared, folder }) => {
    const others = alike.get(shared) ?? [];
    const name = others.some((other) => other.stem !== stem) ? shared : stem;
    const needsFolder = name === '' || others.some((other) => other.folder !== folder);
    return { file, owner: [needsFolder && basename(folder), name].filter(Boolean).join('/') || stem };
  });
}
