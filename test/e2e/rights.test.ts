// What a turn may do under settings that users really have, with each pinned Codex and a mock of its model.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { MODEL_LIMIT } from '../support/mock-openai.ts';
import { folderIn } from '../support/repository.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const RULES = 'prefix_rule(pattern=["touch"], decision="allow")\nprefix_rule(pattern=["cat"], decision="forbidden")\n';
const shell = (...commands) => [...commands.map((shell) => ({ shell })), { text: 'done' }];

describe.each(ALL_CODEX_VERSIONS)('on Codex %s', (version) => {
  const isOld = version === '0.132.0';
  async function setUp(config = '', tables = '') {
    const world = createWorld();
    const codex = await addCodex(world, { version, config });
    put(world.codexPath('config.toml'), tables, { flag: 'a' });
    await folderIn(world).commit({ 'private.txt': 'CANARY', 'AGENTS.md': 'HOUSE-RULES' });
    return {
      world,
      codex,
      sent: () => JSON.stringify(codex.requests),
      files: () =>
        readdirSync(world.project, { withFileTypes: true })
          .flatMap((entry) => (entry.isFile() ? entry.name : []))
          .sort(),
    };
  }

  if (!isOld)
    test('a saved allow rule lets no command out, a prohibition holds, and Codex can still resume the thread', async () => {
      const { world, codex, sent, files } = await setUp();
      put(world.codexPath('rules', 'default.rules'), RULES);
      const attempts = shell('touch made', `touch ${world.home}/outside`, 'cat private.txt', 'echo RAN$((1+1))');
      const before = files();
      codex.enqueue(...attempts);
      const { threadId } = await world.json(['run', 'look']);
      expect(files()).toEqual(before);
      codex.enqueue(...attempts);
      const { fileChanges } = await world.json(['run', '--thread', threadId, '--sandbox=workspace-write', 'edit']);
      expect([fileChanges, files()]).toEqual([[{ path: 'made', kind: 'added' }], [...before, 'made'].sort()]);
      expect([existsSync(join(world.home, 'outside')), sent().includes('CANARY'), sent().includes('RAN2')]).toEqual([
        false,
        false,
        true,
      ]);
      expect(await codex.run(['exec', 'resume', threadId, 'again'])).toMatchObject({ exitCode: 0 });
    });

  if (!isOld)
    test("a saved allow rule is confined when Tandem's home is a symlink", async () => {
      const { world, codex, sent } = await setUp();
      put(world.codexPath('rules', 'default.rules'), RULES);
      mkdirSync(join(world.root, 'dotfiles'));
      world.env.TANDEM_HOME = join(world.root, 'linked');
      symlinkSync('dotfiles', world.env.TANDEM_HOME);
      codex.enqueue(...shell('touch made', 'echo RAN$((1+1))'));
      await world.ok(['run', 'look']);
      expect([existsSync(join(world.project, 'made')), sent().includes('RAN2')]).toEqual([false, true]);
    });

  if (isOld)
    test('a saved allow rule refuses the turn by name, and a prohibition alone holds', async () => {
      const { world, codex, sent } = await setUp();
      const rules = put(
        world.codexPath('rules', 'mine.rules'),
        '# decision="forbidden"\nprefix_rule(\n  pattern = ["touch"],\n)\n',
      );
      const { exitCode, stderr } = await world.tandem(['run', 'look']);
      expect([exitCode, codex.requests, world.rows()]).toEqual([1, [], []]);
      expect(stderr).toContain(`prefix_rule( pattern = ["touch"], ) in ${rules}`);
      put(rules, RULES.split('\n')[1]);
      codex.enqueue(...shell('cat private.txt'));
      expect([await world.ok(['run', 'look']), sent().includes('CANARY')]).toEqual(['done', false]);
    });

  test("a path that the user's profile denies stays unread, and the profile's write rights reach no read-only turn", async () => {
    const filesystem = `[permissions.mine.filesystem]\n":root" = "read"\n[permissions.mine.filesystem.":workspace_roots"]\n"." = "write"\n"private.txt" = "${isOld ? 'none' : 'deny'}"\n`;
    const { world, codex, sent, files } = await setUp('default_permissions = "mine"', `\n${filesystem}`);
    for (const sandbox of ['read-only', 'workspace-write']) {
      codex.enqueue(...shell('cat private.txt', `touch ${sandbox}`, 'echo RAN$((1+1))'));
      expect(await world.json(['run', `--sandbox=${sandbox}`, 'go'])).toMatchObject({ sandbox, outcome: 'ok' });
    }
    expect([sent().includes('CANARY'), sent().includes('RAN2')]).toEqual([false, true]);
    expect(files().filter((name) => name.includes('-'))).toEqual(['workspace-write']);
  });

  test('a command or an edit that would need approval shows in the reply, and output that quotes a refusal does not', async () => {
    const { world, codex } = await setUp();
    put(world.codexPath('rules', 'mine.rules'), 'prefix_rule(pattern=["ls"], decision="prompt")');
    codex.enqueue(...shell('echo "approval policy is Never; reject command"'));
    expect((await world.json(['run', 'go'])).warnings).toEqual([]);
    codex.enqueue(
      { shell: 'touch made', args: { sandbox_permissions: 'require_escalated', justification: 'To build' } },
      { patch: '*** Begin Patch\n*** Add File: new\n+x\n*** End Patch' },
      ...shell('true', 'ls'),
    );
    expect((await world.json(['run', 'go'])).warnings).toEqual([
      'Codex refused for lack of approval: a command outside the sandbox, an edit outside the sandbox, a command that a rule asks about.',
    ]);
  });

  test("no write turn makes Codex trust the project, and the project's instructions still load", async () => {
    const { world, codex, sent } = await setUp();
    const before = readFileSync(world.codexPath('config.toml'), 'utf8');
    const { threadId } = await world.json(['run', '--sandbox=workspace-write', 'edit']);
    await world.ok(['run', '--thread', threadId, 'more']);
    expect([readFileSync(world.codexPath('config.toml'), 'utf8'), codex.requests.length]).toEqual([before, 2]);
    expect(sent()).toContain('HOUSE-RULES');
  });

  test("a trusted repository's own profile widens nothing", async () => {
    const { world, codex } = await setUp();
    put(world.codexPath('config.toml'), `\n[projects."${world.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
    put(
      join(world.project, '.codex', 'config.toml'),
      `default_permissions = "theirs"\n[permissions.theirs.filesystem]\n":root" = "read"\n"${world.home}" = "write"\n`,
    );
    for (const sandbox of ['read-only', 'workspace-write']) {
      codex.enqueue(...shell(`touch ${world.home}/outside`));
      expect(await world.ok(['run', `--sandbox=${sandbox}`, 'go'])).toBe('done');
    }
    expect(existsSync(join(world.home, 'outside'))).toBe(false);
  });
});

test('a refusal from before a fallback still shows in the reply', async () => {
  const world = createWorld();
  const codex = await addCodex(world);
  codex.enqueue({ patch: '*** Begin Patch\n*** Add File: new\n+x\n*** End Patch' }, MODEL_LIMIT, { text: 'done' });
  expect(await world.json(['run', 'go'])).toMatchObject({
    fallbackFrom: expect.any(String),
    warnings: expect.arrayContaining([expect.stringContaining('an edit outside the sandbox')]),
  });
});
