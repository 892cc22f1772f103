// A throw-away repository that holds one task and nothing else: a commit or two, and only the objects that they need.

import { isUtf8 } from 'node:buffer';
import { constants, copyFileSync, existsSync, lstatSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { chunk } from 'simple-statistics';
import { readGit } from '../../improve/quality/repository.ts';
import { Disk, folderOf, toEntry, toText } from '../../runner/workspace/disk.ts';
import { type GitOptions, git, realFolder } from '../../runner/workspace/git.ts';
import { isInside, listFolder, stampOf } from '../../system/files.ts';
import { claudePath, tandemPath } from '../../system/home.ts';
import { processTag } from '../../system/process.ts';
import { makePrivateFolder, removeScratch, replaceFile, targetOf } from '../../system/write.ts';

const IDENTITY = { NAME: 'Author', EMAIL: 'author@example.invalid' };
/** The user's config could add hooks, filters or a signature, and their name would tell whose repository this is. */
const ISOLATED = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries(IDENTITY).map(([part, value]) => [`GIT_${role}_${part}`, value]),
    ),
  ),
};

type Paths = (path: string) => boolean;

/** One folder serves every task, so that installed dependencies are copied once. A tree is first staged in git's index. */
export class Copy {
  readonly folder: string;
  readonly cache: string;
  readonly temporary: string;
  /** How each file that was brought from the user's checkout stood then. */
  readonly stamps = new Map<string, string>();

  constructor(
    readonly original: string,
    scratch: string,
  ) {
    this.folder = join(scratch, 'work');
    this.cache = join(scratch, 'cache');
    this.temporary = join(scratch, 'tmp');
    for (const folder of [this.folder, this.cache]) makePrivateFolder(folder);
  }

  private async git(args: string[], options: GitOptions = {}): Promise<string> {
    const output = await git(this.folder, args, { ...options, env: { ...ISOLATED, ...options.env } });
    return output.toString('latin1').trimEnd();
  }

  /** Only this one command sees the original's objects, and it copies just those that are named. */
  private async fetch(ids: string[]): Promise<void> {
    const objects = (await readGit(this.original, ['rev-parse', '--git-path', 'objects'])).trimEnd();
    await this.git(['pack-objects', '--quiet', '--revs', '--window=0', '.git/objects/pack/pack'], {
      env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${resolve(this.original, objects).replace(/["\\]/g, '\\$&')}"` },
      records: ids,
      separator: '\n',
    });
  }

  /** Stages a commit's tree in a new repository, since an agent may have made the last one run programs. */
  async stage(commit: string, { hasLinks = true } = {}): Promise<string> {
    const found = await readGit(this.original, ['rev-parse', '--show-object-format', `${commit}^{tree}`]);
    const [format, tree = ''] = found.split('\n');
    removeScratch(join(this.folder, '.git'));
    await this.git(['init', '--quiet', '--template=', '--initial-branch=main', `--object-format=${format}`]);
    await this.git(['config', 'core.logAllRefUpdates', 'false']);
    // A link could lead back into the original, but a project may not build without its own.
    if (!hasLinks) await this.git(['config', 'core.symlinks', 'false']);
    await this.fetch([tree]);
    await this.git(['read-tree', tree]);
    return tree;
  }

  /** Stages what changed in these paths between two commits, and returns the tree. */
  async stageChange(from: string, to: string, takes: Paths): Promise<string> {
    const args = ['diff-tree', '-r', '--raw', '-z', '--no-renames', '--ignore-submodules', from, to];
    // As bytes, one to a character, since a name need not be UTF-8.
    const fields = (await git(this.original, args)).toString('latin1').split('\0').slice(0, -1);
    const files = chunk(fields, 2).flatMap(([record = '', path = '']) => {
      const [, mode = '', , blob = ''] = record.split(' ');
      return takes(toText(path)) ? { mode, blob, path } : [];
    });
    // Mode 000000 removes a file.
    await this.fetch(files.filter(({ mode }) => Number(mode) !== 0).map(({ blob }) => blob));
    const records = files.map(({ mode, blob, path }) => `${mode} ${blob}\t${path}`);
    await this.git(['update-index', '-z', '--index-info'], { records });
    return this.git(['write-tree']);
  }

  /** Stages these paths as they are on the disk, and returns the tree. */
  async stageWork(takes: Paths): Promise<string> {
    const changed = await this.git(['ls-files', '-z', '--modified', '--others', '--exclude-standard']);
    const records = changed.split('\0').filter((path) => path && takes(toText(path)));
    const disk = new Disk(this.folder);
    await this.git(['update-index', '-z', '--force-remove', '--stdin'], { records });
    await this.git(['update-index', '-z', '--add', '--replace', '--stdin'], {
      records: records.filter((path) => disk.file(path)),
    });
    return this.git(['write-tree']);
  }

  /** Makes a commit of each tree, and checks out the last. Every other file goes, except those in `spared`. */
  async checkOut([start, change]: [string, string?], spared: string[] = []): Promise<void> {
    const first = await this.git(['commit-tree', '-m', 'Start', start]);
    const head = change ? await this.git(['commit-tree', '-m', 'Change', '-p', first, change]) : first;
    await this.git(['update-ref', 'HEAD', head]);
    await this.git(['read-tree', 'HEAD']);
    await this.git(['clean', '-ffdxq', ...spared.map((path) => `--exclude=/${path.replace(/[*?[\\]/g, '\\$&')}`)]);
    await this.switchTo('HEAD');
    removeScratch(this.temporary);
    makePrivateFolder(this.temporary);
  }

  /** Writes a tree's files, and leaves the rest. */
  async switchTo(tree: string): Promise<void> {
    await this.git(['read-tree', '--reset', '-u', tree]);
  }

  /** The text with every mention of the original's path pointing at the copy. */
  relocate(text: string): string {
    const path = new RegExp(`(?<![\\w.])${this.original.replace(/[^\w/]/g, '\\$&')}(?![\\w-]|\\.\\w)`, 'g');
    return text.replace(path, () => this.folder);
  }
}

/** A kill leaves the copy to the next command's sweep. */
export async function withCopy<T>(original: string, work: (copy: Copy) => Promise<T>): Promise<T> {
  const scratch = tandemPath('run/copies', processTag());
  try {
    makePrivateFolder(scratch);
    return await work(new Copy(original, realFolder(scratch)));
  } finally {
    removeScratch(scratch);
  }
}

// What no commit has is brought from the user's checkout: today's instructions, and the installed dependencies. Files
// are copied and never linked, so that nothing can be written through to the user's own.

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
