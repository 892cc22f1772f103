import { closeSync, copyFileSync, existsSync, mkdtempSync, openSync, statSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { asWriteError, UserError } from '../../system/errors.ts';
import { ifExists, listFolder } from '../../system/files.ts';
import { sweep, tandemPath } from '../../system/home.ts';
import { processTag } from '../../system/process.ts';
import { makePrivateFolder, PRIVATE_FILE, removePath, tryWriting, writeText } from '../../system/write.ts';
import { type Entry, readChunks } from './disk.ts';
import { askGit, type GitOptions, git } from './git.ts';
import { type RuleFile, readRules } from './ignore-rules.ts';

/** The settings that say how to read a work tree. No other is taken over, so no hook, filter or diff tool runs. */
const INHERITED = '^core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile)$';
const FIXED = [
  'core.bare=false',
  'core.fsmonitor=false',
  'core.untrackedCache=false',
  'core.splitIndex=false',
  'core.sharedRepository=0600',
  'core.safecrlf=false',
  'core.quotePath=false',
  'core.looseCompression=0',
  'core.bigFileThreshold=8m',
];

/**
 * A throw-away repository over the user's work tree. It starts from a copy of their index and borrows their objects,
 * so their own repository is only ever read.
 */
export class Shadow {
  /** The ignore rules from outside the work tree: the user's own, then the repository's. */
  outerRules: RuleFile[] = [];
  hasRepository = false;
  private settings = FIXED;

  private constructor(
    readonly root: string,
    private readonly folder: string,
  ) {}

  static async open(root: string): Promise<Shadow> {
    const parent = tandemPath('run/shadows');
    makePrivateFolder(parent);
    sweep(['run/shadows']);
    let shadow: Shadow | undefined;
    try {
      shadow = new Shadow(root, mkdtempSync(join(parent, `${processTag()}-`)));
      await shadow.seed();
      return shadow;
    } catch (error) {
      shadow?.remove();
      throw asWriteError(error, parent);
    }
  }

  static async during<T>(root: string, work: (shadow: Shadow) => Promise<T>): Promise<T> {
    const shadow = await Shadow.open(root);
    return work(shadow).finally(() => shadow.remove());
  }

  run(args: string[], options?: GitOptions): Promise<Buffer> {
    // Without its index, git would find the work tree new from top to bottom.
    if (!existsSync(this.folder)) throw new UserError(`${this.folder} was removed while in use.`, 'Try again.');
    const env = {
      GIT_DIR: this.folder,
      GIT_WORK_TREE: this.root,
      GIT_CONFIG_GLOBAL: join(this.folder, 'no-config'),
      GIT_CONFIG_NOSYSTEM: '1',
      ...options?.env,
    };
    return git(this.root, [...this.settings.flatMap((setting) => ['-c', setting]), ...args], { ...options, env });
  }

  async list(command: string, ...args: string[]): Promise<string[]> {
    const output = await this.run([command, '-z', ...args]);
    return output.toString('latin1').split('\0').slice(0, -1);
  }

  /** From here on these rules alone say what is ignored. Until then, the work tree's ignore files count too. */
  fixRules(rules: string): void {
    writeText(join(this.folder, 'rules'), Buffer.from(rules, 'latin1'));
  }

  /** What the index lacks. An ignore file is never ignored itself, since a change to it must show. */
  listOthers(...args: string[]): Promise<Entry[]> {
    const rules = join(this.folder, 'rules');
    const source = existsSync(rules) ? `--exclude-from=${rules}` : '--exclude-standard';
    return this.list('ls-files', '--others', source, '--exclude=!.gitignore', ...args);
  }

  borrowFrom(objects: string): void {
    writeText(join(this.folder, 'objects', 'info', 'alternates'), objects);
  }

  /** The content of those blobs that git still has. It can be read until the shadow is removed. */
  async readBlobs(ids: string[]): Promise<Map<string, Iterable<Buffer>>> {
    const blobs = new Map<string, Iterable<Buffer>>();
    if (ids.length === 0) return blobs;
    const [path, records] = [join(this.folder, 'blobs'), [...new Set(ids)]];
    const output = openSync(path, 'w', PRIVATE_FILE);
    await this.run(['cat-file', '--batch', '--buffer'], { records, separator: '\n', output }).finally(() =>
      closeSync(output),
    );
    let at = 0;
    for (const id of records) {
      // Each answer is the line "ID blob SIZE", the content and a line break, or else the line "ID missing".
      const [header = ''] = [...readChunks(path, at, 100)].join('').split('\n');
      const [start, size] = [at + header.length + 1, Number(header.split(' ')[2])];
      at = Number.isNaN(size) ? start : start + size + 1;
      if (at > start) blobs.set(id, { [Symbol.iterator]: () => readChunks(path, start, size) });
    }
    return blobs;
  }

  /** Copies the files' content into the shadow. */
  async store(entries: Entry[]): Promise<void> {
    await this.updateIndex(['--add', '--remove', '--replace', '--stdin'], entries);
  }

  /** Adds the files to the index without their content, like `git add --intent-to-add`. */
  async announce(entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const emptyBlob = String(await this.run(['hash-object', '-w', '--stdin'])).trim();
    const records = entries.map((entry) => `100644 ${emptyBlob}\t${entry}`);
    await this.updateIndex(['--index-info'], records);
  }

  async forget(entries: Entry[]): Promise<void> {
    // Git moves up all later entries for each one that goes, so the last go first.
    await this.updateIndex(['--force-remove', '--stdin'], entries.toReversed());
  }

  /** After this, a file that was only touched no longer counts as changed. */
  async refresh(): Promise<void> {
    await this.run(['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh']);
  }

  /** What cannot be removed now goes with the next sweep. */
  remove(): void {
    tryWriting(() => removePath(this.folder));
  }

  private async updateIndex(args: string[], records: string[]): Promise<void> {
    if (records.length > 0) await this.run(['update-index', '-z', ...args], { records });
  }

  private async seed(): Promise<void> {
    const paths = ['index', 'objects', 'info/exclude'].flatMap((name) => ['--git-path', name]);
    const [layout, config = ''] = await Promise.all([
      existsSync(join(this.root, '.git')) ? askGit(this.root, ['rev-parse', '--show-object-format', ...paths]) : '',
      askGit(this.root, ['config', '--get-regexp', INHERITED]),
    ]);
    const inherited = config.split('\n').filter(Boolean);
    this.settings = [...FIXED, ...inherited.map((line) => line.replace(' ', '='))];
    const [format, index, objects, exclude] = layout?.split('\n') ?? [];
    await git(this.folder, ['init', '--quiet', '--bare', '--template=', `--object-format=${format || 'sha1'}`]);
    const named = config.match(/.*^core\.excludesfile ([^\n]*)/ms)?.[1]?.replace(/^~(?=\/)/, homedir);
    const usersOwn = named ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore');
    this.outerRules = [usersOwn, exclude].map((path) => ['', path ? readRules(resolve(this.root, path)) : '']);
    if (!index || !objects || !exclude) return;

    this.hasRepository = true;
    this.borrowFrom(resolve(this.root, objects));
    makePrivateFolder(join(this.folder, 'info'));
    ifExists(() => copyFileSync(resolve(this.root, exclude), join(this.folder, 'info', 'exclude')));
    this.copyIndex(dirname(resolve(this.root, index)));
  }

  private copyIndex(gitDir: string): void {
    for (const name of listFolder(gitDir).filter((name) => name === 'index' || name.startsWith('sharedindex.'))) {
      // The copy keeps its mtime, by which git finds "racily clean" files: those edited in the second of the last add.
      const seconds = Math.floor(statSync(join(gitDir, name)).mtimeMs / 1000);
      copyFileSync(join(gitDir, name), join(this.folder, name));
      utimesSync(join(this.folder, name), seconds, seconds);
    }
  }
}
