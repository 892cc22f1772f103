import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { claudePath, codexPath, tandemPath } from '../../system/home.ts';
import { askGit, realFolder, workspaceRoot } from './git.ts';
import { summarize } from './summary.ts';

export interface WriteScope {
  /** The folder that the host works in. */
  project: string;
  writableRoots: string[];
}

/** Where a path really is, or will be once it is made. */
export function realPath(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
}

/** A link can be replaced, so its own place counts as much as its target. */
function holds(folder: string, path: string): boolean {
  return isInside(realPath(path), folder) || isInside(join(realPath(dirname(path)), basename(path)), folder);
}

/** Codex keeps its worktrees among its state, each in worktrees/ID/REPOSITORY. They hold the user's work. */
function isInCodexWorktree(folder: string): boolean {
  const worktrees = join(realPath(codexPath()), 'worktrees');
  const depth = worktrees.split(sep).length + 2;
  const top = folder.split(sep).slice(0, depth);
  return isInside(folder, worktrees) && top.length === depth && existsSync(join(top.join(sep), '.git'));
}

function refuseProtected(folder: string): void {
  const refusal = (reason: string): UserError =>
    new UserError(`A write turn cannot run in ${folder}: ${reason}.`, "Run it in a project's folder, or read-only.");
  if (holds(folder, homedir())) throw refusal('it contains the home folder');
  const stateFolders = { Tandem: tandemPath(), 'Claude Code': claudePath(), Codex: codexPath() };
  for (const [owner, state] of Object.entries(stateFolders)) {
    if (holds(folder, state)) throw refusal(`it contains the state of ${owner}`);
    if (owner === 'Codex' && isInCodexWorktree(folder)) continue;
    if (isInside(folder, realPath(state))) throw refusal(`it lies inside the state of ${owner}`);
  }
}

async function commonGitDir(folder: string): Promise<string | undefined> {
  const gitDir = await askGit(folder, ['rev-parse', '--git-common-dir']);
  return gitDir && realPath(resolve(folder, gitDir));
}

/** The project's own list decides, since any folder can claim to be its worktree. */
async function isInWorktree(folder: string, project: string): Promise<boolean> {
  const listing = (await askGit(project, ['worktree', 'list', '--porcelain'])) ?? '';
  // A project that is one folder of a repository reaches only that folder of each worktree.
  const part = relative(await workspaceRoot(project), project);
  for (const [, path = ''] of listing.matchAll(/^worktree (.+)\nHEAD /gm)) {
    const worktree = realPath(path);
    if (!isInside(folder, join(worktree, part))) continue;
    // The list keeps a deleted worktree's path, which something else may have taken since.
    if ((await commonGitDir(worktree)) === (await commonGitDir(project))) return true;
  }
  return false;
}

/** Refuses a folder in which a model may not ask for a write turn. */
export async function checkWriteScope(cwd: string, { project, writableRoots }: WriteScope): Promise<void> {
  const folder = realFolder(cwd);
  refuseProtected(folder);
  if ([project, ...writableRoots].some((root) => isInside(folder, realPath(root)))) return;
  if (await isInWorktree(folder, realFolder(project))) return;
  throw new UserError(
    `A write turn cannot run in ${folder}: it is outside the project ${project} and its worktrees.`,
    'Run it read-only, or ask the user to add the folder to the "writableRoots" setting.',
  );
}

/** Follows links only on the way to the workspace: one inside it may be the turn's own, made to cover more. */
function resolveAboveRoot(path: string, root: string): string {
  if (dirname(path) === path) return path;
  const parent = resolveAboveRoot(dirname(path), root);
  const located = join(parent, basename(path));
  return isInside(parent, root) || !existsSync(located) ? located : realpathSync.native(located);
}

/** The changed files that none of these absolute paths names, or holds. */
export function notCoveredBy<File extends { path: string }>(files: File[], paths: string[], root: string): File[] {
  // Comparing the starts first spares nearly all of the exact checks, which are slow.
  const loosely = (path: string): string => path.normalize().toLowerCase();
  const starts = paths
    .map((path) => resolveAboveRoot(path, root))
    .map((scope): [string, string] => [scope, loosely(scope)]);
  return files.filter(({ path }) => {
    const full = join(root, path);
    const loose = loosely(full);
    return !starts.some(([scope, start]) => loose.startsWith(start) && isInside(full, scope));
  });
}

/**
 * The changed paths that no file or folder in `allowed` covers. Those are absolute, or relative to `cwd`.
 * Past 200 paths, a folder stands for the ones inside it.
 */
export function outsideList(files: { path: string }[], allowed: string[], root: string, cwd: string): string[] {
  const base = existsSync(cwd) ? realpathSync.native(cwd) : cwd;
  const scopes = allowed.map((path) => resolve(base, path));
  const outside = notCoveredBy(files, scopes, root);
  return summarize(outside.map(({ path }) => ({ path, kind: 'modified' }))).map(({ path }) => path);
}
