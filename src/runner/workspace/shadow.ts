import { copyFileSync, existsSync, mkdtempSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { UserError } from '../../system/errors.ts';
import { ifExists, listFolder } from '../../system/files.ts';
import { sweep, tandemPath } from '../../system/home.ts';
import { processTag } from '../../system/process.ts';
import { makePrivateFolder, writeText } from '../../system/write.ts';
import type { Entry } from './entry.ts';
import { askGit, type GitOptions, git } from './git.ts';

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
  private settings = FIXED;

  private constructor(
    readonly root: string,
    private readonly folder: string,
    private readonly objects = join(folder, 'objects'),
  ) {}

  /** What the shadow stores goes with it, unless `objects` names a folder to keep it in. */
  static async open(root: string, objects?: string): Promise<Shadow> {
    const parent = tandemPath('run/shadows');
    makePrivateFolder(parent);
    sweep(['run/shadows']);
    const shadow = new Shadow(root, mkdtempSync(join(parent, `${processTag()}-`)), objects);
    try {
      await shadow.seed();
      return shadow;
    } catch (error) {
      shadow.remove();
      throw error;
    }
  }

  run(args: string[], options?: GitOptions): Promise<Buffer> {
    // Without its index, git would find the work tree new from top to bottom.
    if (!existsSync(this.folder)) throw new UserError(`${this.folder} was removed while in use.`, 'Try again.');
    const env = {
      GIT_DIR: this.folder,
      GIT_WORK_TREE: this.root,
      GIT_OBJECT_DIRECTORY: this.objects,
      GIT_CONFIG_GLOBAL: join(this.folder, 'no-config'),
      GIT_CONFIG_NOSYSTEM: '1',
    };
    return git(this.root, [...this.settings.flatMap((setting) => ['-c', setting]), ...args], { ...options, env });
  }

  async list(command: string, ...args: string[]): Promise<string[]> {
    const output = await this.run([command, '-z', ...args]);
    return output.toString('latin1').split('\0').slice(0, -1);
  }

  /** From here on files are stored and written back byte for byte, whatever their attributes ask for. */
  turnOffConversions(): void {
    writeText(join(this.folder, 'info', 'attributes'), '* -text -ident -filter -working-tree-encoding\n');
  }

  /** Copies the files' content into the shadow. */
  async store(entries: Entry[]): Promise<void> {
    await this.updateIndex(['--add', '--remove', '--replace', '--stdin'], entries);
  }

  /** Makes git look at the files without storing them. */
  async announce(entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const emptyBlob = String(await this.run(['hash-object', '-w', '--stdin'])).trim();
    const records = entries.map((entry) => `100644 ${emptyBlob}\t${entry}`);
    await this.updateIndex(['--index-info'], records);
  }

  async forget(entries: Entry[]): Promise<void> {
    await this.updateIndex(['--force-remove', '--stdin'], entries);
  }

  /** After this, a file that was only touched no longer counts as changed. */
  async refresh(): Promise<void> {
    await this.run(['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh']);
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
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
    makePrivateFolder(this.objects);
    if (!index || !objects || !exclude) return;

    writeText(join(this.objects, 'info', 'alternates'), resolve(this.root, objects));
    makePrivateFolder(join(this.folder, 'info'));
    ifExists(() => copyFileSync(resolve(this.root, exclude), join(this.folder, 'info', 'exclude')));
    this.copyIndex(dirname(resolve(this.root, index)));
  }

  private copyIndex(gitDir: string): void {
    for (const name of listFolder(gitDir).filter((name) => name === 'index' || name.startsWith('sharedindex.'))) {
      // Git rereads the files that are as new as the index, since an edit in that same second leaves no other trace.
      const seconds = Math.floor(statSync(join(gitDir, name)).mtimeMs / 1000);
      copyFileSync(join(gitDir, name), join(this.folder, name));
      utimesSync(join(this.folder, name), seconds, seconds);
    }
  }
}
