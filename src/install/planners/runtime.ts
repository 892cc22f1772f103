import { createHash } from 'node:crypto';
import { constants, cpSync, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { asWriteError } from '../../system/errors.ts';
import { ifExists, listFilesUnder, readJson } from '../../system/files.ts';
import { packagePath, VERSION } from '../../system/package.ts';
import { flush, removePath, renameOver } from '../../system/write.ts';
import { runtimePath } from '../locations.ts';
import { type InstallRecord, makeParents } from '../record.ts';
import type { Planner, SetupStep } from '../resource.ts';

const OWN_PARTS = ['package.json', 'dist', 'assets'];
/** V8's code cache is not copied or compared, since each copy of Tandem writes its own. */
const CODE_CACHE = join('dist', 'cache');

const versions = z.optional(z.record(z.string(), z.string()));
const manifestSchema = z.object({ dependencies: versions, optionalDependencies: versions });

/** The folders of the packages that are not bundled (DuckDB and what it needs), by name, wherever npm put them. */
function dependenciesOf(folder: string, found = new Map<string, string>()): Map<string, string> {
  const manifest = join(folder, 'package.json');
  const { dependencies, optionalDependencies } = readJson(manifest, manifestSchema) ?? {};
  for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
    const places = createRequire(manifest).resolve.paths(name) ?? [];
    const place = places.map((parent) => join(parent, name)).find(existsSync);
    if (!place || found.has(name)) continue;
    found.set(name, realpathSync(place));
    dependenciesOf(realpathSync(place), found);
  }
  return found;
}

function filesIn(root: string, part: string): string[] {
  if (part === CODE_CACHE) return [];
  if (!statSync(join(root, part)).isDirectory()) return [part];
  return readdirSync(join(root, part))
    .sort()
    .flatMap((name) => filesIn(root, join(part, name)));
}

/** A hash that is equal for two copies of one build. Undefined when a part is missing. */
function digestOf(root: string): string | undefined {
  return ifExists(() => {
    const hash = createHash('sha256');
    for (const file of OWN_PARTS.flatMap((part) => filesIn(root, part))) {
      hash.update(file).update(readFileSync(join(root, file)));
    }
    // DuckDB is too large to read each time, but a file of it that is missing or cut short still shows.
    for (const [name, folder] of dependenciesOf(root)) {
      for (const file of filesIn(folder, '.')) hash.update(`${name}/${file} ${statSync(join(folder, file)).size}`);
    }
    return hash.digest('hex');
  });
}

/** The copy, and what a killed install can leave beside it. */
const copies = (): [current: string, draft: string, retired: string] => [
  runtimePath(),
  `${runtimePath()}.new`,
  `${runtimePath()}.old`,
];

function fill(draft: string): void {
  const options = { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE };
  const filter = (path: string): boolean => path !== packagePath(CODE_CACHE);
  for (const part of OWN_PARTS) cpSync(packagePath(part), join(draft, part), { ...options, filter });
  for (const [name, folder] of dependenciesOf(packagePath()))
    cpSync(folder, join(draft, 'node_modules', name), options);
  for (const file of listFilesUnder(draft)) flush(file);
}

/** Builds the copy beside its place and swaps it in, so that a hook never starts half of one. */
function copyRuntime(record: InstallRecord): void {
  const [current, draft, retired] = copies();
  removePath(draft);
  makeParents(draft, record);
  try {
    fill(draft);
    if (existsSync(current)) {
      removePath(retired);
      renameOver(current, retired);
    }
    renameOver(draft, current);
  } catch (error) {
    if (!existsSync(current) && existsSync(retired)) renameOver(retired, current);
    removePath(draft);
    throw asWriteError(error, current);
  }
  removePath(retired);
}

/** Claude Code runs a copy of Tandem, because the one that npx unpacked can vanish at any time. */
export const planRuntime: Planner = ({ hasRuntime }) => {
  const path = runtimePath();
  const exists = existsSync(path);
  const removing = (paths: string[]): SetupStep[] =>
    paths.filter(existsSync).map((path) => ({ action: 'remove', path, apply: () => removePath(path) }));
  if (!hasRuntime) return removing(copies());
  if (exists && digestOf(path) === digestOf(packagePath())) return removing(copies().slice(1));
  return [{ action: exists ? 'update' : 'add', path, detail: `a copy of Tandem ${VERSION}`, apply: copyRuntime }];
};
