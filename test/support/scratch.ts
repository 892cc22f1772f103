// A throw-away machine: its own home, a project folder, and an environment built from nothing.
// It does not depend on the test runner, so the benchmarks use it too.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

export const repoPath = (...parts) => join(fileURLToPath(new URL('../..', import.meta.url)), ...parts);

// Codex's workspace-write sandbox can write all of /tmp, which would hide an escape from the workspace.
const SCRATCH_PARENT = existsSync('/var/tmp') ? '/var/tmp' : tmpdir();

export function put(path, content, options?) {
  mkdirSync(dirname(path), { recursive: true });
  const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
  writeFileSync(path, isRaw ? content : `${JSON.stringify(content, null, 2)}\n`, options);
  return path;
}

export const readJsonFile = (path) => JSON.parse(readFileSync(path, 'utf8'));

export function filesUnder(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

export function createScratch({ homeName = 'home' } = {}) {
  const root = realpathSync(mkdtempSync(join(SCRATCH_PARENT, 'tandem-test-')));
  const [home, project, bin, tmp] = [homeName, 'project', 'bin', 'tmp'].map((name) => join(root, name));
  for (const folder of [home, project, bin, tmp]) mkdirSync(folder);
  symlinkSync(process.execPath, join(bin, 'node'));
  // These stand first on PATH until a test links a pinned agent, so no other copy can ever be found.
  for (const agent of ['codex', 'claude']) {
    put(join(bin, agent), `#!/bin/sh\necho "this test has no ${agent}" >&2\nexit 127\n`, { mode: 0o755 });
  }
  const env: Record<string, string> = {
    HOME: home,
    PATH: `${bin}:/usr/bin:/bin`,
    TMPDIR: tmp,
    TZ: 'UTC',
    LANG: 'C.UTF-8',
    NO_COLOR: '1',
  };

  const run = (file, args, options = {}) =>
    execa(file, args, {
      cwd: project,
      extendEnv: false,
      reject: false,
      input: '',
      ...options,
      env: { ...env, ...options.env },
    });
  const tandem = (args, options?) => run(process.execPath, [repoPath('dist', 'tandem.js'), ...args], options);
  /** Runs the built command and fails unless it succeeds. */
  const ok = async (args, options?) => (await tandem(args, { ...options, reject: true })).stdout;
  const json = async (args, options?) => JSON.parse(await ok([...args, '--format=json'], options));
  const tandemPath = (...parts) => join(home, '.tandem', ...parts);

  return {
    root,
    home,
    project,
    bin,
    env,
    run,
    tandem,
    ok,
    json,
    tandemPath,
    claudePath: (...parts) => join(home, '.claude', ...parts),
    codexPath: (...parts) => join(home, '.codex', ...parts),
    query: (sql) => json(['query', sql]),
    configure: (choices, rest = {}) => put(tandemPath('config.json'), { choices, ...rest }),
    /** The log as written, before any merge. */
    rows: () =>
      filesUnder(tandemPath('logs')).flatMap((file) =>
        readFileSync(file, 'utf8')
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line)),
      ),
    addRows(rows) {
      const days = {};
      for (const row of rows) {
        const day = new Date(row.ts).toISOString().slice(0, 10);
        days[day] = `${days[day] ?? ''}${JSON.stringify(row)}\n`;
      }
      for (const [day, text] of Object.entries(days))
        put(tandemPath('logs', `usage-${day}.jsonl`), text, { flag: 'a' });
    },
    addThread: (thread) => put(tandemPath('threads', `${thread.threadId}.json`), thread),
    thread: (id) => readJsonFile(tandemPath('threads', `${id}.json`)),
    /** Work to do before the folder goes, last in first out. */
    cleanups: [],
    async dispose() {
      for (const cleanup of this.cleanups.reverse()) await cleanup();
      // An agent can still write as it exits. Unlike `rmSync`, this lists the folder again for each retry.
      await rm(root, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
