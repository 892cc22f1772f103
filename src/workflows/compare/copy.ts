// A throw-away repository that holds one task and nothing else: a commit or two, and only the objects that they need.

import { join, resolve } from 'node:path';
import { chunk } from 'simple-statistics';
import { readGit } from '../../improve/quality/repository.ts';
import { Disk } from '../../runner/workspace/disk.ts';
import { toText } from '../../runner/workspace/entry.ts';
import type { GitOptions } from '../../runner/workspace/git.ts';
import { git } from '../../runner/workspace/git.ts';
import { realFolder } from '../../runner/workspace/root.ts';
import { tandemPath } from '../../system/home.ts';
import { processTag } from '../../system/process.ts';
import { makePrivateFolder, removeScratch } from '../../system/write.ts';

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
