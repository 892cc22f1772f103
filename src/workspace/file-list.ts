import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isInside } from '../system/paths.ts';

/** Follows links only on the way to the workspace: one inside it may be the turn's own, made to cover more. */
function locate(path: string, root: string): string {
  if (dirname(path) === path) return path;
  const parent = locate(dirname(path), root);
  const located = join(parent, basename(path));
  return isInside(parent, root) || !existsSync(located) ? located : realpathSync.native(located);
}

/** The changed paths that no file or folder in `allowed` covers. Those are absolute, or relative to `cwd`. */
export function outsideList(files: { path: string }[], allowed: string[], root: string, cwd: string): string[] {
  const base = existsSync(cwd) ? realpathSync.native(cwd) : cwd;
  const scopes = allowed.map((path) => locate(resolve(base, path), root));
  return files.map(({ path }) => path).filter((path) => !scopes.some((scope) => isInside(join(root, path), scope)));
}
