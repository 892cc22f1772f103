import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { workspaceRoot } from '../../../src/runner/workspace/git.ts';
import { acquireLease } from '../../../src/runner/workspace/lease.ts';
import { checkWriteScope } from '../../../src/runner/workspace/write-scope.ts';
import { isInside } from '../../../src/system/files.ts';
import { folderIn } from '../../support/repository.ts';
import { put, repoPath } from '../../support/scratch.ts';
import { createWorld } from '../../support/world.ts';

function made(...parts) {
  mkdirSync(join(...parts), { recursive: true });
  return join(...parts);
}

test("the root is the repository's real top level, else the folder", async () => {
  const world = createWorld();
  const link = join(world.root, 'link');
  symlinkSync(made(world.project, 'sub'), link);
  expect(await workspaceRoot(link)).toBe(join(world.project, 'sub'));
  await folderIn(world).git('init');
  expect(await workspaceRoot(link)).toBe(world.project);
  await expect(workspaceRoot(join(link, 'missing'))).rejects.toThrow('is not a folder');
});

test('a lease names its holder in another process, and is taken over once that is dead', async () => {
  const world = createWorld();
  const script = `const { acquireLease } = await import(${JSON.stringify(repoPath('src/runner/workspace/lease.ts'))});
    await acquireLease(process.argv[1], 'codex-fix'); console.log('held'); setInterval(() => {}, 1000);`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', script, world.project];
  const holder = world.run(process.execPath, args, { cwd: repoPath() });
  world.cleanups.push(() => holder.kill('SIGKILL'));
  await new Promise((resolve) => holder.stdout.once('data', resolve));
  const sub = made(world.project, 'sub');
  for (const folder of [world.project, sub, world.root]) {
    await expect(acquireLease(folder, 'second')).rejects.toThrow(`codex-fix (pid ${holder.pid})`);
  }
  holder.kill('SIGKILL');
  await holder;
  for (const folder of [sub, world.project]) await (await acquireLease(folder, 'second'))();
});

test('of nested folders asked for at once, exactly one is leased', async () => {
  const { project } = createWorld();
  const folders = [project, made(project, 'a'), made(project, 'a', 'b')];
  const results = await Promise.allSettled(folders.map((folder) => acquireLease(folder, 'fix')));
  const granted = results.filter(({ status }) => status === 'fulfilled');
  expect(granted).toHaveLength(1);
  await granted[0].value();
});

test('other folders and worktrees are leased side by side', async () => {
  const world = createWorld();
  const { commit, git, path } = folderIn(world);
  await commit({ a: '' });
  await git('worktree', 'add', '.claude/worktrees/side');
  const folders = [world.project, path('.claude/worktrees/side'), made(`${world.project}-2`)];
  const releases = await Promise.all(folders.map((folder) => acquireLease(folder, 'fix')));
  await expect(acquireLease(folders[1], 'again')).rejects.toThrow('Another writer');
  for (const release of releases) await release();
});

test('a write turn stays in the project, its worktrees and the configured roots', async () => {
  const world = createWorld();
  const { commit, git, path } = folderIn(world);
  await commit({ 'app/a': '' });
  const [side, stale, extra, other] = ['side', 'stale', 'extra', 'project-2'].map((name) => made(world.root, name));
  for (const worktree of [side, stale]) await git('worktree', 'add', worktree);
  rmSync(join(stale, '.git'));
  put(join(other, '.git'), `gitdir: ${path('.git/worktrees/side')}\n`);
  symlinkSync(other, path('link'));
  const check = (cwd, project = world.project) => checkWriteScope(cwd, { project, writableRoots: [extra] });
  for (const cwd of [world.project, path('app'), side, made(extra, 'sub')]) await check(cwd);
  for (const cwd of [other, stale, path('link')]) await expect(check(cwd)).rejects.toThrow('outside the project');
  await check(join(side, 'app'), path('app'));
  await expect(check(world.project, path('app'))).rejects.toThrow('outside the project');
});

test("the home and the tools' state are refused, whatever is configured", async () => {
  const world = createWorld();
  const check = (cwd) => checkWriteScope(cwd, { project: world.home, writableRoots: ['/'] });
  for (const cwd of [world.home, world.root]) await expect(check(cwd)).rejects.toThrow('contains the home');
  await expect(check(made(world.claudePath('skills')))).rejects.toThrow('inside the state of Claude Code');
  await check(made(world.home, 'code'));
  symlinkSync(made(world.home, 'code', 'dotfiles'), world.codexPath());
  await expect(check(join(world.home, 'code'))).rejects.toThrow('contains the state of Codex');
  vi.stubEnv('TANDEM_HOME', join(world.project, 'not', 'yet'));
  await expect(check(world.project)).rejects.toThrow('contains the state of Tandem');
});

test("Codex's own worktrees are workspaces, and the rest of its state is not", async () => {
  const world = createWorld();
  const { commit, git } = folderIn(world);
  await commit({ 'app/a': '' });
  const worktree = world.codexPath('worktrees', '1a2b', 'project');
  await git('worktree', 'add', worktree);
  const check = (cwd, project = world.project) => checkWriteScope(cwd, { project, writableRoots: [] });
  for (const cwd of [worktree, join(worktree, 'app')]) await check(cwd);
  await check(worktree, worktree);
  await expect(check(worktree, made(world.root, 'other'))).rejects.toThrow('outside the project');
  for (const part of ['worktrees', 'worktrees/1a2b', 'worktrees/1a2b/plain', 'skills/a/b']) {
    const folder = made(world.codexPath(part));
    await expect(check(folder, folder)).rejects.toThrow('inside the state of Codex');
  }
});

test.runIf(process.platform === 'linux')(
  'either Unicode form names the project, but a sibling does not pass for it',
  async () => {
    const { root } = createWorld();
    const [composed, decomposed] = [join(root, 'caf\u00e9'), made(root, 'cafe\u0301')];
    await checkWriteScope(decomposed, { project: composed, writableRoots: [] });
    expect(isInside(join(composed, 'new'), decomposed)).toBe(false);
    made(composed);
    await expect(checkWriteScope(decomposed, { project: composed, writableRoots: [] })).rejects.toThrow(
      'outside the project',
    );
    const releases = [await acquireLease(composed, 'one'), await acquireLease(decomposed, 'other')];
    for (const release of releases) await release();
  },
);
