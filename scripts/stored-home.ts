// Turns a scratch home into data that holds nothing of the machine. test/support/released-home.ts lays it out again.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { filesUnder } from '../test/support/scratch.ts';

const USER_FILES = /^\.claude(\.json$|\/(?!projects\/))|^\.codex\/(config\.toml$|skills\/(?!\.system\/))/;
const TANDEM_FILES = /^\.tandem\/(?!runtime\/|cache\/|run\/locks\/)/;
const HISTORIES = /^\.codex\/sessions\/|^\.claude\/projects\//;
/** Above any real process id, so that no test can take a stranger's process for one of the home's. */
const NO_PROCESS = 2 ** 22 + 1;
const INSTRUCTION_CHARS = 300;
/** Claude Code's prompt, its tools' schemas, and what it says of the machine. */
const UNREAD_KEYS = ['systemPrompt', 'rendered', 'shape', 'schema', 'osVersion'];
const ZEROS = /0{100,}/;

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');
const pathsIn = (home: string): string[] => filesUnder(home).map((file) => relative(home, file));

/** An agent's own instructions are most of a history. The commands' long outputs are runs of zeros, and stay. */
function withoutInstructions(history: string): string {
  const shorten = (key: string, value: unknown) => {
    if (UNREAD_KEYS.includes(key)) return undefined;
    return typeof value === 'string' && value.length > INSTRUCTION_CHARS && !ZEROS.test(value) ? '' : value;
  };
  return history.replace(/.+/g, (line) => JSON.stringify(JSON.parse(line), shorten));
}

export function readUserFiles({ home }): Record<string, string> {
  const paths = pathsIn(home).filter((path) => USER_FILES.test(path));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(`${home}/${path}`, 'utf8')]));
}

/** `threads` are those whose history is kept, and `head` is the project's commit. */
export function storeHome(world, threads: string[], head: string) {
  const launcher = readFileSync(world.tandemPath('bin', 'tandem'), 'utf8');
  const withPlaceholders = (text: string): string =>
    text
      .replaceAll(world.root, '{{root}}')
      .replaceAll(world.root.replace(/\W/g, '-'), '{{dashedRoot}}')
      .replace(new RegExp(ZEROS, 'g'), ({ length }) => `{{${length} zeros}}`)
      .replaceAll(`node=${process.execPath}`, 'node={{node}}')
      .replaceAll(`"${process.execPath}"`, '"{{node}}"')
      .replaceAll(sha256(launcher), '{{launcherHash}}')
      .replaceAll(sha256(world.project).slice(0, 16), '{{projectKey}}')
      .replaceAll(head, '{{head}}')
      .replace(/("(?:pid|agentPid)": ?)\d+/g, `$1${NO_PROCESS}`);
  const isHistory = (path: string): boolean => HISTORIES.test(path) && threads.some((id) => path.includes(id));

  return pathsIn(world.home)
    .filter((path) => USER_FILES.test(path) || TANDEM_FILES.test(path) || isHistory(path))
    .map((path) => {
      const { mode, mtime } = statSync(`${world.home}/${path}`);
      const text = readFileSync(`${world.home}/${path}`, 'utf8');
      return {
        path: withPlaceholders(path),
        mode: (mode & 0o777).toString(8),
        mtime,
        text: withPlaceholders(isHistory(path) ? withoutInstructions(text) : text),
      };
    });
}

/** From `commits`, git makes the same commits again, with the same ids. */
export async function storeWorkspace({ root, git, read }) {
  const paths = pathsIn(root).filter((path) => !path.startsWith('.git/'));
  return {
    branch: await git('branch', '--show-current'),
    commits: await git('fast-export', 'HEAD'),
    files: Object.fromEntries(paths.map((path) => [path, read(path)])),
  };
}

export function refuseMachinePaths(fixture: string, paths: string[]): void {
  for (const file of filesUnder(fixture)) {
    const found = paths.find((path) => readFileSync(file).includes(path));
    if (found) throw new Error(`${file} names ${found}. Give that path a placeholder, and record again.`);
  }
}
