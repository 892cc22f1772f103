import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeRestore } from '../../../src/report/collab.ts';
import { watchWorkspace } from '../../../src/runner/workspace/changes.ts';
import { restoreCheckpoint, undoTurn } from '../../../src/runner/workspace/restore.ts';
import { treeOf } from '../../support/faults/index.ts';
import { folderIn } from '../../support/repository.ts';
import { filesUnder, put } from '../../support/scratch.ts';
import { createWorld } from '../../support/world.ts';

const SAVED = ['clean', 'edited', 'draft', 'app/clean', 'app/draft'];
const IGNORED = ['.env', 'app/.env', 'vault/key'];
const FILES = [...SAVED, ...IGNORED, 'large'];
const mark = (name) => `Was-in-${name.replace(/\W/g, '_')}-before`;
const original = (name) => `${mark(name)}\n${name === 'large' ? ' '.repeat(2 ** 21) : ''}`;

const file = fc.constantFrom(...FILES, 'new', 'lib/new', 'lib/.env', 'lib/clean', 'vault/new');
const step = fc.oneof(
  fc.tuple(fc.constantFrom('write', 'append', 'rewrite', 'delete'), file),
  fc.tuple(fc.constantFrom('move', 'moveAndEdit', 'copy', 'merge'), file, file),
  fc.tuple(fc.constant('moveFolder'), fc.constantFrom('app', 'vault', 'lib'), fc.constantFrom('lib', 'deep/er')),
);

function act([action, from, to]) {
  if (action === 'write') return put(from, 'turn\n');
  if (!existsSync(from) || from === to || (action === 'moveFolder' && existsSync(to))) return;
  if (to) mkdirSync(dirname(to), { recursive: true });
  if (action === 'append') appendFileSync(from, 'turn\n');
  if (action === 'copy') cpSync(from, to);
  if (action === 'merge') appendFileSync(to, readFileSync(from));
  if (action === 'merge' || action === 'delete') rmSync(from);
  if (action.startsWith('move')) renameSync(from, to);
  // As editors do, through a new file.
  const edited = { rewrite: from, moveAndEdit: to }[action];
  if (edited) renameSync(put(`${edited}~`, `turn\n${readFileSync(edited)}`), edited);
}

const filesOf = (root) => Object.fromEntries(Object.entries(treeOf(root)).filter(([name]) => !name.endsWith('/')));
const holds = (files, name) => Object.values(files).some((text) => text.includes(mark(name)));

test('after any turn, ended or killed, each file is back or is named, and the undo loses nothing', async () => {
  const world = createWorld();
  const { root, commit, write, path } = folderIn(world);
  await commit({
    '.gitignore': '.env\nvault/\n',
    edited: 'old',
    clean: original('clean'),
    'app/clean': original('app/clean'),
  });
  const killedAfter = fc.option(fc.nat(5), { freq: 2 });
  const losesNothing = fc.asyncProperty(
    fc.array(step, { minLength: 1, maxLength: 6 }),
    killedAfter,
    async (steps, kill) => {
      for (const name of [...FILES, 'app', 'vault', 'lib', 'deep', 'new'])
        rmSync(path(name), { recursive: true, force: true });
      rmSync(world.tandemPath('checkpoints'), { recursive: true, force: true });
      write(Object.fromEntries(FILES.map((name) => [name, original(name)])));
      const watch = await watchWorkspace(root, 'j1');
      for (const [action, ...names] of steps.slice(0, kill === null ? undefined : kill + 1))
        act([action, ...names.map(path)]);
      if (kill !== null) await watch.dispose();
      else if ((await watch.finish()).files.length === 0) return;
      rmSync(world.tandemPath('run'), { recursive: true });

      const turned = filesOf(root);
      const restored = await undoTurn('j1');
      const now = filesOf(root);
      const named = describeRestore(restored)
        .split('\n')
        .flatMap((line) => line.split('): ')[1]?.split(', ') ?? []);
      const copies = filesUnder(world.tandemPath()).map((copy) => readFileSync(copy, 'latin1'));
      for (const name of FILES) {
        expect(now[name] === original(name) || named.includes(name), name).toBe(true);
        // A saved file cannot come back while its place is taken by one that must stay.
        if (SAVED.includes(name))
          expect(holds(now, name) || (restored.isPartial && holds(copies, name)), name).toBe(true);
        else if (holds(turned, name)) expect(holds(now, name), name).toBe(true);
        if (IGNORED.includes(name)) expect(holds(copies, name), name).toBe(false);
      }
      expect(Object.keys(now).filter((name) => ![...FILES, ...named, '.gitignore'].includes(name))).toEqual([]);
      if (restored.undo) await restoreCheckpoint(restored.undo);
      expect(JSON.stringify(filesOf(root)) === JSON.stringify(turned)).toBe(true);
    },
  );
  await fc.assert(losesNothing, { seed: 1, numRuns: 20 });
});
