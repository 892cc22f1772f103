// Brings into the copy what no commit has: today's instructions, and the installed dependencies. Files are copied and
// never linked, so that nothing can be written through to the user's own.

import { isUtf8 } from 'node:buffer';
import { constants, copyFileSync, existsSync, lstatSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { readGit } from '../../improve/quality/repository.ts';
import { Disk } from '../../runner/workspace/disk.ts';
import { folderOf, toEntry } from '../../runner/workspace/entry.ts';
import { isInside, listFolder, stampOf } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { makePrivateFolder, removeScratch, replaceFile, targetOf } from '../../system/write.ts';
import type { Copy } from './copy.ts';

const INSTRUCTIONS = 'CLAUDE.md CLAUDE.local.md AGENTS.md AGENTS.override.md .claude .agents .mcp.json'.split(' ');
const INSTALLED = /(^|\/)(node_modules|vendor|\.yarn(\/[^/]+)?|\.pnp\.[\w.]+)$/;
/** These hold later versions of the source. */
const LEFT_OUT = /\/(__pycache__|node_modules\/\.(cache|vite[\w-]*)|\.claude\/worktrees)$/;
/** Launchers and editable installs name the checkout in which they were installed. */
const NAMES_CHECKOUT =
  /\/(\.?bin\/[^/]+|[^/]+\.(pth|egg-link)|_+editable[^/]*\.py|pyvenv\.cfg|direct_url\.json|\.modules\.yaml)$/;

/** A workspace's relative link works in the copy as it is. */
function linkFor(copy: Copy, from: string, to: string): string {
  const target = readlinkSync(from);
  const staysInside = !isAbsolute(target) && isInside(resolve(dirname(to), target), copy.folder);
  return staysInside ? target : copy.relocate(resolve(dirname(from), target));
}

/** Makes `to` like `from`, and copies only what is not as it was left the last time. */
function mirror(copy: Copy, from: string, to: string, relocated: RegExp): void {
  const [source, present] = [from, to].map((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (!source || LEFT_OUT.test(to)) removeScratch(to);
  else if (source.isDirectory()) {
    if (!present?.isDirectory()) removeScratch(to);
    makePrivateFolder(to);
    for (const name of new Set([from, to].flatMap(listFolder)))
      mirror(copy, join(from, name), join(to, name), relocated);
  } else if (!present || copy.stamps.get(to) !== stampOf(present)) {
    if (present) removeScratch(to);
    if (source.isSymbolicLink()) symlinkSync(linkFor(copy, from, to), to);
    if (source.isFile()) {
      const bytes = relocated.test(to) ? readFileSync(from) : undefined;
      if (bytes?.includes(copy.original) && isUtf8(bytes)) replaceFile(to, copy.relocate(String(bytes)), source.mode);
      else copyFileSync(from, to, constants.COPYFILE_FICLONE);
    }
    const made = lstatSync(to, { throwIfNoEntry: false });
    if (made) copy.stamps.set(to, stampOf(made));
  }
}

function share(copy: Copy, paths: string[], relocated: RegExp): void {
  for (const path of paths) {
    // The task's tree may lack the folder, or have a link there that leads out of the copy.
    if (new Disk(copy.folder).hasFolder(folderOf(toEntry(path))))
      mirror(copy, targetOf(join(copy.original, path)), join(copy.folder, path), relocated);
  }
}

export function shareInstructions(copy: Copy): void {
  // In a repository of dotfiles, `.claude` is Claude Code's own folder, with its login and its history.
  share(
    copy,
    INSTRUCTIONS.filter((path) => targetOf(join(copy.original, path)) !== targetOf(claudePath())),
    /./,
  );
}

export const shareInstalled = (copy: Copy, paths: string[]): void => share(copy, paths, NAMES_CHECKOUT);

/** The folders of installed packages and the virtual environments that git does not track. */
export async function findInstalled(root: string): Promise<string[]> {
  const untracked = (await readGit(root, ['ls-files', '--others', '--directory', '-z'])).split('\0');
  const paths = untracked.map((path) => path.replace(/\/$/, ''));
  return paths.filter((path) => path && (INSTALLED.test(path) || existsSync(join(root, path, 'pyvenv.cfg'))));
}

/** The variables that name the original, such as a PATH with its virtual environment, made to name the copy. */
export function relocatedVariables(copy: Copy): Record<string, string> {
  const movable = Object.entries(process.env).filter(([name]) => !/(HOME|_CONFIG_DIR|_BIN)$/.test(name));
  return Object.fromEntries(movable.map(([name, value = '']) => [name, copy.relocate(value)]));
}

/** The user's caches are read-only in the sandbox, so builds get caches of their own, and so do a set-up's downloads. */
export function toolVariables({ cache, folder, original }: Copy, hasSetup: boolean): Record<string, string> {
  const names = ['GOCACHE', 'CARGO_TARGET_DIR', 'npm_config_cache', 'UV_CACHE_DIR'];
  if (hasSetup) names.push('GOMODCACHE', 'CARGO_HOME', 'YARN_GLOBAL_FOLDER', 'XDG_CACHE_HOME');
  const caches = Object.fromEntries(names.map((name) => [name, join(cache, name)]));
  if (hasSetup) return caches;
  // An editable install in an environment outside the repository would import the user's checkout.
  const isPython = ['pyproject.toml', 'setup.py'].some((name) => existsSync(join(original, name)));
  const imports = isPython && !process.env.PYTHONPATH && { PYTHONPATH: [join(folder, 'src'), folder].join(delimiter) };
  return { ...caches, ...imports, CARGO_NET_OFFLINE: 'true', UV_NO_SYNC: '1' };
}
