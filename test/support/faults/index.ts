// Runs the built command with a fault at each of its writes in turn. preload.cjs describes the faults.
import { cpSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, utimesSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect } from 'vitest';
import { put, repoPath } from '../scratch.ts';

export function withFault(world, fault, args) {
  const preload = ['--require', repoPath('test', 'support', 'faults', 'preload.cjs')];
  const env = { TANDEM_TEST_FAULT: JSON.stringify({ under: world.root, ...fault }) };
  return world.run(process.execPath, [...preload, repoPath('dist', 'tandem.js'), ...args], { env });
}

/** Every file, link and folder, by its path from `top`, without repositories' data and installed packages. */
export function treeOf(top, folder = top) {
  const entries = readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (name === '.git' || name === 'node_modules') return [];
    if (stats.isDirectory()) return [[`${relative(top, path)}/`, ''], ...Object.entries(treeOf(top, path))];
    return [[relative(top, path), stats.isSymbolicLink() ? `-> ${readlinkSync(path)}` : readFileSync(path, 'latin1')]];
  });
  return Object.fromEntries(entries);
}

const machineOf = (world) => ({ ...treeOf(world.root, world.home), ...treeOf(world.root, world.project) });
const isLeftOver = (path) => /\.tandem-(restore-)?draft|\.lock\/|tandem-loop\.(new|old)|run\/shadows\/./.test(path);
const isOwn = (path) => path.startsWith('home/.tandem/');
const withoutNames = (text) =>
  text.replace(/draft-[\w.-]+|shadows\/[\w.-]+|\d{4}-\d\d-\d\dT[\d:.-]+Z|\b[0-9a-f]{12}\b/g, '*');

/** The user's files and folders. */
export const usersPart = (world) =>
  Object.fromEntries(Object.entries(machineOf(world)).filter(([path]) => !isOwn(path)));

function expectWhole(now, before, after) {
  for (const path of Object.keys({ ...before, ...now }).filter((path) => !isLeftOver(path) && !path.endsWith('/'))) {
    if (!isOwn(path)) expect([before[path], after[path]], path).toContain(now[path]);
    else if (path.includes('/backups/') && path in now) expect(Object.values(before), path).toContain(now[path]);
    const texts = path.endsWith('.jsonl') ? now[path]?.split('\n').filter((line) => line.trim()) : [now[path]];
    if (isOwn(path) && /\.jsonl?$/.test(path) && path in now) {
      for (const text of texts) expect(() => JSON.parse(text), path).not.toThrow();
    }
  }
}

function faultsAt({ name }) {
  if (/^(rm|rmdir|unlink|chmod)$/.test(name)) return ['kill'];
  return /^(write|writeFile|copyFile)$/.test(name) ? ['short', 'full', 'kill'] : ['full', 'kill'];
}

/**
 * Each fault costs several processes, so a run takes `sample` of them, spread evenly over the command's writes.
 * With TANDEM_TEST_EVERY_FAULT=1 it takes them all.
 */
function chosen(faults, sample) {
  if (process.env.TANDEM_TEST_EVERY_FAULT || faults.length <= sample) return faults;
  return Array.from({ length: sample }, (_, index) => faults[Math.floor(((index + 0.5) * faults.length) / sample)]);
}

/**
 * After each fault, checks that every file is whole and that a failure is named. Then `recover` does what the user
 * would, after which nothing may be left over. It gets the user's files from before and after a run with no fault.
 */
export async function atEachFault(world, args, { sample, only, recover }) {
  const folders = [world.home, world.project];
  const copy = (from, to) => {
    rmSync(to, { recursive: true, force: true });
    cpSync(from, to, { recursive: true, verbatimSymlinks: true });
  };
  for (const folder of folders) copy(folder, `${folder}.saved`);
  const trace = put(join(world.root, 'trace'), '');
  const [start, before] = [machineOf(world), usersPart(world)];
  expect(await withFault(world, { trace, only }, args)).toMatchObject({ exitCode: 0 });
  const after = usersPart(world);
  const operations = readFileSync(trace, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const faults = operations.flatMap((operation, at) => faultsAt(operation).map((kind) => ({ ...operation, kind, at })));
  expect(faults.length).toBeGreaterThan(3);

  const recovered = new Set();
  for (const { name, path, kind, at } of chosen(faults, sample)) {
    for (const folder of folders) copy(`${folder}.saved`, folder);
    const result = await withFault(world, { kind, at, only }, args);
    try {
      const now = machineOf(world);
      expectWhole(now, start, after);
      if (kind === 'kill') expect(result.signal).toBe('SIGKILL');
      else if (result.exitCode === 0) expect(usersPart(world)).toEqual(after);
      else expect(result.stderr).toMatch(/(the disk is full|cannot grow)\.\s+Free some disk space/);
      // Many faults leave the same state behind.
      const state = withoutNames(
        JSON.stringify([
          result.exitCode === 0,
          Object.entries(now).map(([path, text]) =>
            isLeftOver(path) || path.endsWith('.holder') ? path : [path, text],
          ),
        ]),
      );
      if (recovered.has(state)) continue;
      recovered.add(state);
      // This stands for the seconds that pass before a dead process's lock is taken over.
      for (const lock of Object.keys(now).filter((path) => path.endsWith('.lock/'))) {
        utimesSync(join(world.root, lock), new Date(Date.now() - 60_000), new Date(Date.now() - 60_000));
      }
      await recover({ before, after, result, at });
      // A lock of Tandem's own is a part of its transient state, and is taken over when it is next needed.
      expect(Object.keys(machineOf(world)).filter((path) => isLeftOver(path) && !path.includes('/run/locks/'))).toEqual(
        [],
      );
    } catch (error) {
      error.message = `After "${kind}" at operation ${at}, ${name} ${relative(world.root, path)}: ${error.message}`;
      throw error;
    }
  }
}
