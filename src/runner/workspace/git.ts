import { execa } from 'execa';
import { asWriteError, UserError } from '../../system/errors.ts';
import { tandemPath } from '../../system/home.ts';
import { oneLine } from '../../system/text.ts';

export interface GitOptions {
  env?: Record<string, string>;
  /** Sent to standard input, each ended by a NUL. */
  records?: string[];
  /** Ends each record instead. */
  separator?: string;
  /** An open file that takes the output. */
  output?: number;
  /** Output past this many bytes is dropped. */
  maxBytes?: number;
}

/** Inside a git hook, variables such as GIT_INDEX_FILE would point us at another repository. */
function inheritedEnvironment(): NodeJS.ProcessEnv {
  const steersGit = /^GIT_(?!EXEC_PATH$|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !steersGit.test(name)));
}

function spawnGit(
  cwd: string,
  args: string[],
  { env, records = [], separator = '\0', output, maxBytes }: GitOptions = {},
) {
  return execa('git', args, {
    cwd,
    env: { ...inheritedEnvironment(), ...env },
    extendEnv: false,
    input: Buffer.from(records.map((record) => record + separator).join(''), 'latin1'),
    // The types know only the standard descriptors.
    stdout: (output as 1 | undefined) ?? 'pipe',
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: maxBytes ?? 2 ** 29,
    reject: false,
  });
}

export async function git(cwd: string, args: string[], options?: GitOptions): Promise<Buffer> {
  const result = await spawnGit(cwd, args, options);
  if (!result.failed || (result.isMaxBuffer && options?.maxBytes)) return Buffer.from(result.stdout ?? '');
  const cause = oneLine(Buffer.from(result.stderr ?? '').toString() || String(result.shortMessage));
  if (/No space left|Out of diskspace|quota exceeded/i.test(cause)) {
    throw asWriteError(Object.assign(new Error(cause), { code: 'ENOSPC' }), tandemPath('run/shadows'));
  }
  throw new UserError(`git could not read ${cwd}: ${cause}.`, 'Check that git is installed and may read the folder.');
}

/** For a question to which git may have no answer, as outside a repository. */
export async function askGit(cwd: string, args: string[]): Promise<string | undefined> {
  const result = await spawnGit(cwd, args);
  return result.failed
    ? undefined
    : Buffer.from(result.stdout ?? '')
        .toString()
        .replace(/\n$/, '');
}
