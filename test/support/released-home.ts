// Lays out, on a scratch machine, a home that scripts/record-released-home.ts stored.
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { folderIn } from './repository.ts';
import { put, readJsonFile, repoPath } from './scratch.ts';
import { createWorld } from './world.ts';

const DAY = 86_400_000;

const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** Moves the dates in names and times, and the times that JSON holds as seconds or milliseconds. */
const shifted = (text, shiftMs) =>
  text
    .replace(/\b(20\d\d)([-/])(\d\d)\2(\d\d)(?!\d)/g, (_, year, mark, month, day) =>
      new Date(Date.UTC(year, month - 1, day) + shiftMs).toISOString().slice(0, 10).replaceAll('-', mark),
    )
    .replace(/(?<=": ?)1\d{9}(\d{3})?\b/g, (time, millis) => Number(time) + (millis ? shiftMs : shiftMs / 1000));

/** The repository of the comparison and of the job that can be undone, as that job left it. */
async function layOutWorkspace(world, { branch, commits, files }) {
  const workspace = folderIn(world, join(world.root, 'app'));
  mkdirSync(workspace.root);
  await workspace.git('init', '-q', `--initial-branch=${branch}`);
  await world.run('git', ['fast-import', '--quiet'], { cwd: workspace.root, input: `${commits}\n`, reject: true });
  await workspace.git('reset', '-q');
  // An undo takes a file with other permissions for edited, so the umask must have no say.
  for (const [path, text] of Object.entries(files)) chmodSync(put(workspace.path(path), text), 0o644);
  return workspace;
}

async function open(stored) {
  // Whole days, since files are named by the day. The home is then between one and two days old.
  const shiftMs = (Math.floor((Date.now() - Date.parse(stored.recordedAt)) / DAY) - 1) * DAY;
  const world = createWorld();
  const project = folderIn(world);
  // The checkpoint borrows the committed files' objects, which the same content gives the same names.
  await project.commit(stored.committed);
  const values = {
    root: world.root,
    dashedRoot: world.root.replace(/\W/g, '-'),
    node: process.execPath,
    head: await project.git('rev-parse', 'HEAD'),
    projectKey: sha256(world.project).slice(0, 16),
  };
  const filled = (text) =>
    shifted(text, shiftMs)
      .replace(/{{(\w+)}}/g, (whole, name) => values[name] ?? whole)
      .replace(/{{(\d+) zeros}}/g, (_, length) => '0'.repeat(length));
  values.launcherHash = sha256(filled(stored.files.find(({ path }) => path === '.tandem/bin/tandem').text));

  for (const { path, mode, mtime, text, base64 } of stored.files) {
    const content = base64 ? Buffer.from(base64, 'base64') : filled(text);
    const file = put(join(world.home, filled(path)), content, { mode: Number.parseInt(mode, 8) });
    const time = new Date(Date.parse(mtime) + shiftMs);
    utimesSync(file, time, time);
  }
  // A skill names the launcher, so the hash that the release recorded for it depends on where the home is.
  const record = readJsonFile(world.tandemPath('install.json'));
  for (const { path, text } of stored.files.filter(
    ({ path, text }) => path.endsWith('SKILL.md') && text.includes('{{root}}'),
  )) {
    const file = join(world.home, path);
    if (file in record.files) record.files[file] = sha256(filled(text));
  }
  put(world.tandemPath('install.json'), record);
  // The home's watcher was stopped, but a command that missed the mark would revive it.
  world.cleanups.push(() => world.ok(['watch', 'service', 'stop']));
  const workspace = stored.workspace && (await layOutWorkspace(world, stored.workspace));
  return { ...world, ...project, root: world.root, workspace };
}

export const RELEASES = ['0.1.0', '0.2.0'];

export function releasedHome(version) {
  const fixturePath = (name) => repoPath('fixtures', `released-${version}`, name);
  const stored = readJsonFile(fixturePath('home.json'));
  return { stored, fixturePath, open: () => open(stored) };
}
