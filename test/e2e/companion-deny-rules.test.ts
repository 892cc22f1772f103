// A project's deny rules in the companion. Claude Code on its own says what they mean.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { companionWorld } from '../support/companion.ts';
import { put } from '../support/scratch.ts';

const NAMES = ['.env', 'top', 'vault/key', 'a/b/c', 'dir/file', 'x.pem', 'public.pem', 'open'];
const FILES = ['', 'sub/', 'sub/deep/'].flatMap((folder) => NAMES.map((name) => folder + name));
const DENY = ['Read(./.env)', 'Read(/top)', 'Read(./vault/**)', 'Read(a/b/**)', 'Read(dir/)', 'Read(*.pem)'];
const EXCEPTION = 'Read(!public.pem)';

async function deniedWorld() {
  const top = ({ project }) => join(project, 'app (1) [x]');
  const parts = await companionWorld((world) => ({
    reading: [{ tools: FILES.map((file) => ({ tool: 'Read', input: { file_path: join(top(world), file) } })) }],
    searching: [{ tool: 'Grep', input: { pattern: '<<', path: top(world), output_mode: 'content' } }],
    changing: [
      {
        tools: [
          ...['locked', 'free'].map((name) => ({
            tool: 'Write',
            input: { file_path: join(top(world), name), content: 'x' },
          })),
          ...['cat .env', 'cat open', 'touch allowed'].map((command) => ({ tool: 'Bash', input: { command } })),
        ],
      },
    ],
  }));
  const { world, claude, companion, lastSent } = parts;
  const root = top(world);
  const git = (...args) => world.run('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { reject: true });
  const hidden = () => FILES.filter((file) => !lastSent().includes(`<<${file}>>`));
  return {
    root,
    git,
    world,
    fill: () => FILES.map((file) => put(join(root, file), `<<${file}>>`)),
    deny: (name, deny, rest = {}, folder = root) =>
      put(join(folder, '.claude', name), { ...rest, permissions: { ...rest.permissions, deny } }),
    async hiddenFromClaude(task = 'reading', folder = '') {
      await claude.run(['-p', '--tools=Read,Grep', '--allowedTools=Read'], {
        input: task,
        cwd: join(root, folder),
        reject: true,
      });
      return hidden();
    },
    async hiddenFromCompanion(task = 'reading', folder = '', ...flags) {
      await companion('reset', `--cwd=${root}`);
      await companion('send', `--cwd=${join(root, folder)}`, ...flags, task);
      return hidden();
    },
  };
}

async function repositoryWorld() {
  const parts = await deniedWorld();
  parts.fill();
  await parts.git('init', parts.root);
  return parts;
}

test.each([
  ['settings.json', DENY],
  ['settings.local.json', [...DENY, EXCEPTION]],
])('the rules of %s hide the same files as in Claude Code itself', async (name, rules) => {
  const { deny, hiddenFromClaude, hiddenFromCompanion } = await repositoryWorld();
  deny(name, rules);
  const expected = await hiddenFromClaude();
  expect(expected).toEqual(expect.arrayContaining(['.env', 'top', 'sub/vault/key']));
  expect(await hiddenFromCompanion()).toEqual(expected);
  // With a relative rule, Claude Code's search leaves out more than its Read refuses.
  const unsearched = await hiddenFromCompanion('searching');
  expect(unsearched).toEqual(expect.arrayContaining(expected));
  expect(await hiddenFromClaude('searching')).toEqual(expect.arrayContaining(unsearched));
  expect(unsearched).not.toContain('open');
});

test.each(['settings.json', 'settings.local.json'])('the rules of %s hold from a subfolder too', async (name) => {
  const { deny, hiddenFromClaude, hiddenFromCompanion } = await repositoryWorld();
  deny(name, DENY);
  const either = [...(await hiddenFromClaude()), ...(await hiddenFromClaude('reading', 'sub'))];
  expect(await hiddenFromCompanion('reading', 'sub')).toEqual(FILES.filter((file) => either.includes(file)));
});

test("a worktree has its main checkout's local rules, and one file's exception lifts no rule of another", async () => {
  const { world, root, git, fill, deny, hiddenFromClaude, hiddenFromCompanion } = await deniedWorld();
  await git('init');
  await git('commit', '--allow-empty', '-m', 'first');
  await git('worktree', 'add', '--detach', root);
  fill();
  deny('settings.local.json', ['Read(/top)'], {}, world.project);
  deny('settings.json', ['Read(*.pem)']);
  deny('settings.local.json', [EXCEPTION]);
  const expected = await hiddenFromClaude();
  expect(expected).toEqual(expect.arrayContaining(['top', 'public.pem']));
  expect(await hiddenFromCompanion()).toEqual(expected);
});

test('they hold for edits and commands, beside faulty rules, and nothing else of the file does', async () => {
  const { root, deny, hiddenFromCompanion } = await repositoryWorld();
  deny('settings.json', [7, '', 'Read(', 'Read(./.env)', 'Edit(/locked)'], {
    permissions: { allow: ['Bash'] },
    hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] },
  });
  const hidden = await hiddenFromCompanion('changing', '', '--sandbox=workspace-write');
  expect(['.env', 'open'].filter((name) => hidden.includes(name))).toEqual(['.env']);
  expect(['locked', 'free', 'allowed', 'hooked'].filter((name) => existsSync(join(root, name)))).toEqual(['free']);
});
