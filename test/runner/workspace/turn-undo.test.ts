import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { onlyReads, watchWorkspace } from '../../../src/runner/workspace/changes.ts';
import { createCheckpoint } from '../../../src/runner/workspace/checkpoint.ts';
import { acquireLease } from '../../../src/runner/workspace/lease.ts';
import { restoreCheckpoint, undoTurn } from '../../../src/runner/workspace/restore.ts';
import { treeOf } from '../../support/faults/index.ts';
import { folderIn } from '../../support/repository.ts';
import { filesUnder, put } from '../../support/scratch.ts';
import { createWorld } from '../../support/world.ts';

function setUp() {
  const world = createWorld();
  const folder = folderIn(world);
  const turn = async (work, written?) => {
    const watch = await watchWorkspace(folder.root, 'j1');
    await work();
    return watch.finish(written);
  };
  const lostTurn = async (work) => {
    const watch = await watchWorkspace(folder.root, 'j1');
    await work();
    await watch.dispose();
    rmSync(world.tandemPath('run'), { recursive: true });
    return world.tandemPath('checkpoints', watch.checkpoint, 'snapshot.json');
  };
  const sh = (script) => world.run('sh', ['-ec', script], { reject: true });
  const kept = () =>
    filesUnder(world.tandemPath())
      .map((file) => readFileSync(file, 'latin1'))
      .join();
  return { world, ...folder, turn, lostTurn, sh, kept, tree: () => treeOf(folder.root) };
}

test("takes back the turn's changes and no others, after git gc, and can itself be undone", async () => {
  const { commit, write, git, path, turn, kept, tree, gitState } = setUp();
  await commit({
    clean: 'one',
    staged: 'one',
    gone: 'one',
    swap: 'one',
    script: 'one',
    other: 'untouched',
    'é*': 'one',
  });
  write({ staged: 'staged' });
  await git('add', 'staged');
  put(path('private'), 'draft', { mode: 0o600 });
  symlinkSync('clean', path('link'));
  const before = tree();
  await turn(() => {
    for (const name of ['gone', 'swap', 'private', 'link']) rmSync(path(name));
    write({
      clean: 'answer',
      staged: 'answer',
      'swap/inner': 'answer',
      'new/deep/file': 'answer',
      link: 'answer',
      'é*': 'answer',
    });
    chmodSync(path('script'), 0o755);
  });
  expect(kept()).toContain('draft');
  expect(kept()).not.toMatch(/answer|untouched/);
  write({ other: 'later' });
  await git('add', '-A');
  await git('gc', '--prune=now');
  const [after, repository] = [tree(), gitState()];

  const { undo, notTakenBack } = await undoTurn('j1');
  expect([tree(), gitState(), notTakenBack]).toEqual([{ ...before, other: 'later' }, repository, undefined]);
  expect(['private', 'script'].map((name) => statSync(path(name)).mode & 0o777)).toEqual([0o600, 0o644]);
  await expect(undoTurn('j1')).rejects.toThrow('has nothing to undo');
  await restoreCheckpoint(undo);
  expect(tree()).toEqual(after);
});

test('committed files and their folders get their permissions back', async () => {
  const { commit, write, path, turn } = setUp();
  const modes = {
    deleted: 0o600,
    replaced: 0o640,
    opened: 0o600,
    tool: 0o700,
    'vault/key': 0o400,
    vault: 0o700,
    untouched: 0o600,
  };
  const names = Object.keys(modes);
  await commit(Object.fromEntries(names.filter((name) => name !== 'vault').map((name) => [name, name])));
  for (const name of names) chmodSync(path(name), modes[name]);
  const { files } = await turn(() => {
    for (const name of ['deleted', 'replaced', 'vault']) rmSync(path(name), { recursive: true });
    write({ replaced: 'answer' });
    for (const name of ['opened', 'tool']) chmodSync(path(name), 0o644);
  });
  await undoTurn('j1');
  expect(Object.fromEntries(names.map((name) => [name, statSync(path(name)).mode & 0o777]))).toEqual(modes);
  expect(files.map(({ path }) => path)).toEqual(['deleted', 'opened', 'replaced', 'tool', 'vault/key']);
});

test('refuses by name the files that were edited since, and while another writer is at work', async () => {
  const { root, write, path, turn, tree } = setUp();
  const names = Array.from({ length: 30 }, (_, index) => `f${index + 10}`);
  write({ a: 'user', b: 'user' });
  await turn(() => write({ a: 'turn', b: 'turn', ...Object.fromEntries(names.map((name) => [name, 'turn'])) }));
  const release = await acquireLease(root, 'codex-fix');
  await expect(undoTurn('j1')).rejects.toThrow('Another writer');
  await release();
  rmSync(path('a'));
  const before = tree();
  await expect(undoTurn('j1')).rejects.toThrow('edited after the turn: a.');
  expect(tree()).toEqual(before);
  for (const name of names) write({ [name]: 'mine' });
  await expect(undoTurn('j1')).rejects.toThrow('f18, f19 and 21 more.');
});

test('names what it cannot take back, and never removes the only copy of a moved file', async () => {
  const { commit, write, path, read, turn, kept } = setUp();
  await commit({ '.gitignore': '.env\n*.key\n', a: 'one' });
  write({ '.env': 'secret', 'a.key': 'secret', large: Buffer.alloc(3 * 2 ** 20) });
  const { diff } = await turn(() => {
    write({ a: 'two', '.env': 'other secret', '.gitignore': '' });
    renameSync(path('large'), path('moved'));
    renameSync(path('a.key'), path('key'));
  });
  expect(await undoTurn('j1')).toMatchObject({ fileCount: 2, notTakenBack: '.env, a.key, key, large, moved' });
  expect([read('a'), read('key'), read('moved').length]).toEqual(['one', 'secret', 3 * 2 ** 20]);
  expect(diff + kept()).not.toContain('secret');
});

test('gives back the line ends that a file had, or says that it cannot', async () => {
  const { commit, write, read, turn } = setUp();
  await commit({ '.gitattributes': '* text\n', crlf: 'a\r\nb\r\n', lf: 'a\nb\n', mixed: 'a\r\nb\n' });
  write({ draft: 'a\r\n' });
  await turn(() => write({ crlf: 'x', lf: 'x', mixed: 'x', draft: 'x' }));
  expect(await undoTurn('j1')).toMatchObject({ notTakenBack: 'mixed' });
  expect(['crlf', 'lf', 'draft', 'mixed'].map(read)).toEqual(['a\r\nb\r\n', 'a\nb\n', 'a\r\n', 'x']);
});

test('keeps nothing of a turn that changed nothing, and lets no turn begin if it can keep nothing', async () => {
  const { world, write, read, turn } = setUp();
  write({ a: 'one' });
  await turn(() => {});
  expect(filesUnder(world.tandemPath())).toEqual([]);
  rmSync(world.tandemPath('checkpoints'), { recursive: true });
  writeFileSync(world.tandemPath('checkpoints'), '');
  await expect(turn(() => write({ a: 'two' }))).rejects.toThrow('checkpoints');
  expect(read('a')).toBe('one');
});

test('a lost turn is undone like any other, even once git has pruned what was only staged', async () => {
  const { commit, write, git, sh, lostTurn, tree } = setUp();
  await commit({ clean: 'one', edited: 'one', staged: 'one' });
  write({ edited: 'user', staged: 'only staged', draft: 'user' });
  await git('add', 'staged');
  const before = tree();
  await lostTurn(() => sh('git reset -q --hard; git gc -q --prune=now; rm draft; echo turn | tee clean new'));
  expect(await undoTurn('j1')).toMatchObject({ fileCount: 5, isLost: true, leftAlone: [] });
  expect(tree()).toEqual(before);
});

test('what was written after a turn was lost stays, and its earlier state can still be had', async () => {
  const { commit, write, path, lostTurn, tree } = setUp();
  await commit({ deleted: 'one', renamed: 'one' });
  write({ both: 'user' });
  const heartbeat = await lostTurn(() => rmSync(path('deleted')));
  const lastAlive = new Date(Date.now() - 60_000);
  utimesSync(heartbeat, lastAlive, lastAlive);
  write({ both: 'later', mine: 'later' });
  renameSync(path('renamed'), path('name'));
  expect((await undoTurn('j1')).leftAlone).toEqual([
    { reason: 'changed after the job was lost', paths: ['both', 'mine', 'name'] },
    { reason: 'it was moved from or to name, which stays', paths: ['renamed'] },
  ]);
  expect(tree()).toEqual({ both: 'later', deleted: 'one', mine: 'later', name: 'one' });
  rmSync(path('both'));
  await undoTurn('j1');
  expect(tree()).toEqual({ both: 'user', deleted: 'one', mine: 'later', name: 'one' });
});

test('leaves out what the turn cannot have written, and shows the plan before it changes anything', async () => {
  const { commit, write, path, turn, tree } = setUp();
  await commit({ patched: 'one', target: 'one', mine: 'one', gone: 'one' });
  symlinkSync('target', path('link'));
  await turn(() => {
    write({ patched: 'turn', target: 'turn', mine: 'user', new: 'user' });
    rmSync(path('gone'));
  }, ['patched', 'link'].map(path));
  const after = tree();
  const plan = await undoTurn('j1', { dryRun: true });
  expect(plan).toMatchObject({
    files: [{ path: 'patched' }, { path: 'target' }],
    leftAlone: [{ reason: 'not written by the turn', paths: ['gone', 'mine', 'new'] }],
  });
  const shown = [];
  await undoTurn('j1', { onPlan: ({ files }) => shown.push(files, tree()) });
  expect([shown, tree()]).toEqual([[plan.files, after], { ...after, patched: 'one', target: 'one' }]);
});

test('only plain readers count as commands that cannot write', () => {
  const reading = ['ls', '/bin/bash -lc ls', "/bin/zsh -lc 'rg -n a src | head'", `bash -c "sed -n '1,20p' a"`];
  const writing = [
    'cat a > b',
    'ls; rm a',
    'ls & rm a',
    'cat $(rm a)',
    'ls\nrm a',
    'sed -n 1p -i a',
    'rg --pre x',
    'lsx',
  ];
  expect([...reading, ...writing].filter(onlyReads)).toEqual(reading);
});

const SECRET = 'Zq7-only-copy';
const MOVES = [
  ['moved and rewritten', 'sed s/KEY/API_KEY/ .env > app.env; rm .env', 'app.env'],
  ['copied', 'cp .env app.env', 'app.env'],
  ['copied and emptied', 'cp .env app.env; : > .env', 'app.env'],
  ['appended to a tracked file', 'cat .env >> config; rm .env', 'config'],
  ['appended, though it has no telling word', 'cat short.key >> config; rm short.key', 'config'],
  ['encoded', 'base64 .env > encoded; rm .env', 'encoded'],
  ['encoded and emptied', 'base64 .env > encoded; : > .env', 'encoded'],
  ['packed with its ignored folder', 'tar cf all.tar vault; rm -r vault', 'all.tar'],
  ['copied out of its ignored folder', 'cp -r vault open; rm -r vault', 'open/id'],
];

async function withSecrets() {
  const all = setUp();
  await all.commit({
    '.gitignore': '.env\n*.key\nvault/\ndist/\n',
    a: 'one',
    config: 'one\n',
    'app/x': 'x',
    'app/y': 'y',
  });
  all.write({
    '.env': `KEY=${SECRET}\n`,
    'short.key': 'pin=1\n',
    'vault/id': `2${SECRET}\n`,
    'app/.env': `3${SECRET}`,
  });
  return all;
}

test.each(MOVES)('an ignored file that was %s stays, and is not copied', async (_, script, holder) => {
  const { turn, sh, read, kept } = await withSecrets();
  await turn(() => sh(`${script}; echo turn > a`));
  const held = read(holder);
  const { leftAlone } = await undoTurn('j1');
  expect(leftAlone).toContainEqual({ reason: expect.stringContaining('it may hold'), paths: [holder] });
  expect([read('a'), read(holder)]).toEqual(['one', held]);
  expect(kept()).not.toMatch(/only-copy|pin=1/);
});

test.each([
  ['split -l 4000 rows.csv part; rm rows.csv', ['partaa', 'partab', 'partac']],
  ['tail -n 900 rows.csv > test.csv; head -n -900 rows.csv > rest; mv rest rows.csv', ['test.csv']],
  ['mv rows.csv train.csv; tail -n 900 train.csv > test.csv; truncate -s -9000 train.csv', ['test.csv', 'train.csv']],
  ['truncate -s 100 rows.csv; echo turn > small', []],
])('every part of an ignored file stays after "%s"', async (script, parts) => {
  const { commit, turn, sh } = setUp();
  await commit({ '.gitignore': 'rows.csv\n' });
  await sh('seq -f row-%g 10000 19999 > rows.csv');
  await turn(() => sh(script));
  const { leftAlone } = await undoTurn('j1');
  expect(leftAlone.flatMap(({ paths }) => paths).sort()).toEqual(['rows.csv', ...parts].sort());
  await sh(`ls ${parts.join(' ')}; test ! -e small`);
});

test.each([
  ['mv .env app.env', ':'],
  ['cp .env app.env', 'mv app.env other.env'],
  ['mv .env app.env', 'sed -i s/KEY/API_KEY/ app.env; echo MORE=a-longer-value-than-any >> app.env'],
  ['cp -r vault open; rm -r vault', ':'],
])('what an undo left after "%s" is in no later checkpoint, also after "%s"', async (script, byUser) => {
  const { root, turn, lostTurn, sh, kept, tree } = await withSecrets();
  await turn(() => sh(script));
  await undoTurn('j1');
  await sh(byUser);
  const before = tree();
  const run = await createCheckpoint(root);
  await lostTurn(() => sh('echo turn > a'));
  expect(kept()).not.toContain('only-copy');
  await restoreCheckpoint(run);
  expect(tree()).toEqual(before);
});

test('new work is kept by later checkpoints, though an undo left it or a secret once had its name', async () => {
  const { turn, sh, tree } = await withSecrets();
  await turn(() => sh('mv .env app.env; rm short.key; echo draft > notes'));
  expect((await undoTurn('j1')).notTakenBack).toBe('.env, app.env, notes, short.key');
  await sh('echo harmless > app.env');
  const before = tree();
  await turn(() => sh('rm app.env notes'));
  await undoTurn('j1');
  expect(tree()).toEqual(before);
});

test.each(['turn', 'run'])("a %s's moved folder stays whole, and is restored once it is moved back", async (kind) => {
  const { root, turn, sh, tree } = await withSecrets();
  const before = tree();
  const id = kind === 'run' && (await createCheckpoint(root));
  const undo = () => (id ? restoreCheckpoint(id) : undoTurn('j1'));
  await turn(() => sh('mkdir lib; mv app lib/core; rm lib/core/y; echo turn | tee -a lib/core/x a'));
  const after = tree();
  expect(await undo()).toMatchObject({ fileCount: 1, isPartial: true });
  expect(tree()).toEqual({ ...after, a: 'one' });
  await sh('mv lib/core app; rmdir lib');
  await undo();
  expect(tree()).toEqual(before);
});

test.each(['turn', 'lostTurn'])(
  'a nested repository that a %s moved stays whole, and one it removed is named',
  async (kind) => {
    const { commit, sh, tree, ...turns } = setUp();
    await commit({ a: 'one' });
    await sh('for name in moved removed edited; do git init -q $name; echo $name > $name/file; done');
    await turns[kind](() => sh('mkdir lib; mv moved lib; rm -rf removed; cd edited; echo turn > file; git add file'));
    expect((await undoTurn('j1')).notTakenBack).toBe(
      'lib/moved/.git/, lib/moved/file, moved/.git/, moved/file, removed/.git/',
    );
    expect(tree()).toMatchObject({
      'lib/moved/file': 'moved\n',
      'removed/file': 'removed\n',
      'edited/file': 'edited\n',
    });
    await sh('test ! -e moved');
  },
);

test('a rebuild of an ignored folder holds nothing back', async () => {
  const { commit, write, turn, sh, tree } = setUp();
  await commit({ '.gitignore': 'dist/\n', 'a.ts': 'export const firstThing\n' });
  write({ 'dist/a.js': 'export const firstThing\n' });
  await turn(() => sh('rm -r dist; cat a.ts > b.ts; rm a.ts; echo new > c.ts; mkdir dist; cp b.ts dist/b.js'));
  await undoTurn('j1');
  expect(Object.keys(tree())).toEqual(['.gitignore', 'a.ts', 'dist/', 'dist/b.js']);
});

test('a checkpoint that release 0.2.0 stored gives up no moved file either', async () => {
  const { world, root, write, path, tree } = setUp();
  write({ a: 'turn', 'app.env': 'secret' });
  const hash = (text) => createHash('sha256').update(text).digest('base64url');
  const { mode } = statSync(path('a'));
  const folder = world.tandemPath('checkpoints', createHash('sha256').update('j1').digest('hex').slice(0, 12));
  put(`${folder}/content`, 'one');
  put(`${folder}/snapshot.json`, {
    root,
    absent: ['app.env'],
    after: Object.entries(tree()).map(([entry, text]) => [entry, `${mode} ${hash(text)}`]),
    unkept: ['.env'],
    files: [{ entry: 'a', mode, hash: hash('one'), at: 0, size: 3 }],
  });
  expect(await undoTurn('j1')).toMatchObject({ notTakenBack: '.env, app.env' });
  expect(tree()).toEqual({ a: 'one', 'app.env': 'secret' });
});
