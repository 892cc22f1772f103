// Turns a scratch home into data that holds nothing of the machine. test/released-home.test.ts fills in the placeholders.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { filesUnder } from '../test/support/scratch.ts';

const USER_FILES = /^\.claude(\.json$|\/)|^\.codex\/(config\.toml$|skills\/(?!\.system\/))/;
const TANDEM_FILES = /^\.tandem\/(?!runtime\/|cache\/|run\/locks\/)/;
const GIT_OBJECT = /\/objects\/[0-9a-f]{2}\//;
/** Above any real process id, so that no test can take a stranger's process for one of the home's. */
const NO_PROCESS = 2 ** 22 + 1;
const INSTRUCTION_CHARS = 300;

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');
const pathsIn = (home: string): string[] => filesUnder(home).map((file) => relative(home, file));

/** Codex's own instructions are most of a history, and Tandem reads none of them. */
function withoutInstructions(history: string): string {
  const shorten = (_: string, value: unknown) =>
    typeof value === 'string' && value.length > INSTRUCTION_CHARS ? '' : value;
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
      .replaceAll(`node=${process.execPath}`, 'node={{node}}')
      .replaceAll(`"${process.execPath}"`, '"{{node}}"')
      .replaceAll(sha256(launcher), '{{launcherHash}}')
      .replaceAll(sha256(world.project).slice(0, 16), '{{projectKey}}')
      .replaceAll(head, '{{head}}')
      .replace(/("(?:pid|agentPid)": ?)\d+/g, `$1${NO_PROCESS}`);
  const isHistory = (path: string): boolean =>
    path.startsWith('.codex/sessions/') && threads.some((id) => path.includes(id));

  return pathsIn(world.home)
    .filter((path) => USER_FILES.test(path) || TANDEM_FILES.test(path) || isHistory(path))
    .map((path) => {
      const { mode, mtime } = statSync(`${world.home}/${path}`);
      const bytes = readFileSync(`${world.home}/${path}`);
      const content = GIT_OBJECT.test(path)
        ? { base64: bytes.toString('base64') }
        : { text: withPlaceholders(isHistory(path) ? withoutInstructions(String(bytes)) : String(bytes)) };
      return { path: withPlaceholders(path), mode: (mode & 0o777).toString(8), mtime, ...content };
    });
}
