// A short write, a full disk or a kill at the writes of each command that changes something.
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { createCheckpoint } from '../../src/runner/workspace/checkpoint.ts';
import { restoreCheckpoint } from '../../src/runner/workspace/restore.ts';
import { listCheckpoints } from '../../src/runner/workspace/snapshot.ts';
import { sweep } from '../../src/system/home.ts';
import { atEachFault, usersPart } from '../support/faults/index.ts';
import { Rollout, T0, Transcript } from '../support/history.ts';
import { folderIn } from '../support/repository.ts';
import { createScratch, put, readJsonFile, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

if (process.env.TANDEM_TEST_EVERY_FAULT) vi.setConfig({ testTimeout: 3_600_000 });

describe('the set-up', () => {
  const INSTALL = ['install', '--yes', '--replace-server', '--target=both', '--usage-mode=none'];
  const UNINSTALL = ['uninstall', '--yes'];
  const RUNTIME = 'runtime/tandem-loop';
  const donor = createScratch();
  beforeAll(() => donor.ok(['install', '--yes']));
  afterAll(() => donor.dispose());

  /** Its runtime is a link to a finished copy, since copying one for each fault would take most of the time. */
  function usedMachine() {
    const world = createWorld();
    put(join(world.home, '.claude.json'), '{"mcpServers": {"codex": {"command": "mine", "args": []}}, "theme": 1}');
    put(world.claudePath('settings.json'), '{\n\t"permissions": {"deny": ["Read(.env)"]}\n}');
    put(world.codexPath('config.toml'), '# mine\nmodel = "m"\n');
    mkdirSync(world.tandemPath('runtime'), { recursive: true });
    symlinkSync(donor.tandemPath(RUNTIME), world.tandemPath(RUNTIME));
    return world;
  }

  test('an install is finished by the next, and an uninstall gives back the original bytes', async () => {
    const world = usedMachine();
    const recover = async ({ before, after }) => {
      expect(after['home/.claude.json']).not.toContain('mine');
      expect(JSON.parse(after['home/.claude/settings.json']).permissions.deny.length).toBeGreaterThan(1);
      await world.ok(INSTALL);
      expect(usersPart(world)).toEqual(after);
      await world.ok(UNINSTALL);
      expect(usersPart(world)).toEqual(before);
    };
    await atEachFault(world, INSTALL, { sample: 20, recover });
  });

  test('an install that was cut short can be uninstalled at once', async () => {
    const world = usedMachine();
    const recover = async ({ before }) => {
      await world.ok(UNINSTALL);
      expect(usersPart(world)).toEqual(before);
    };
    await atEachFault(world, INSTALL, { sample: 30, only: '^rename', recover });
  });

  test('an uninstall is finished by the next', async () => {
    const world = usedMachine();
    const original = usersPart(world);
    await world.ok(INSTALL);
    const recover = async () => {
      await world.ok(UNINSTALL);
      expect(usersPart(world)).toEqual(original);
    };
    await atEachFault(world, UNINSTALL, { sample: 20, recover });
  });

  test('the copy of the runtime appears whole or not at all', async () => {
    const world = createWorld();
    put(world.tandemPath(RUNTIME, 'package.json'), { version: '0.0.1' });
    const recover = async () => {
      await world.ok(['install', '--yes']);
      expect((await world.run(world.tandemPath('bin', 'tandem'), ['--version'])).stdout).toMatch(/^\d+\.\d+/);
    };
    await atEachFault(world, ['install', '--yes'], {
      sample: 7,
      only: '^(rename|rm|cp) .*/tandem-loop(.old|.new/dist)?$',
      recover,
    });
  });
});

test('an apply can be finished or undone', async () => {
  const world = createWorld();
  world.configure({ model: { codex: { primary: { reasoning: 'high' } } } });
  const ts = new Date(Date.now() - 86_400_000).toISOString();
  world.addRows(Array.from({ length: 6 }, () => ({ ts, origin: 'tandem', skill: 'review', outcome: 'fallback' })));
  const APPLY = ['suggest', '--apply=frequent-fallback'];
  const effort = () => readJsonFile(world.tandemPath('config.json')).choices.model.codex.primary.reasoning;
  const recover = async ({ result }) => {
    if (result.exitCode === 0) expect(effort()).toBe('medium');
    if (effort() === 'high') await world.ok(APPLY);
    expect(effort()).toBe('medium');
    await world.ok(['suggest', '--undo=frequent-fallback']);
    expect(effort()).toBe('high');
  };
  await atEachFault(world, APPLY, { sample: 5, only: '^(?!.*/cache/)', recover });
});

test('an import is finished by the next, and doubles no total', async () => {
  const world = createWorld();
  const delegated = new Rollout().turn(1000, 10);
  new Transcript().delegate(delegated).save(world);
  delegated.save(world);
  new Rollout({ at: T0 + 86_400_000, source: 'cli' }).turn(500, 5).turn(200, 2).save(world);
  const totals = async () =>
    (await queryTables('select count(*)::int turns, sum(inputTokens + outputTokens)::int tokens from turns')).rows;
  const recover = async ({ result }) => {
    if (result.exitCode !== 0) await world.ok(['import']);
    expect(await totals()).toEqual([{ turns: 3, tokens: 1717 }]);
    await world.ok(['import']);
    expect(await totals()).toEqual([{ turns: 3, tokens: 1717 }]);
    expect(world.thread(delegated.id).turnCount).toBe(1);
  };
  await atEachFault(world, ['import'], { sample: 10, recover });
});

test.each(['finished', 'undone'])('a restore can be %s, with the id that it printed first', async (way) => {
  const world = createWorld();
  const { root, commit, write, path } = folderIn(world);
  await commit({ edited: 'user', file: 'user', 'folder/inner': 'user' });
  symlinkSync('edited', path('link'));
  const id = await createCheckpoint(root);
  for (const name of ['file', 'folder']) rmSync(path(name), { recursive: true });
  renameSync(path('link'), path('folder'));
  write({ edited: 'turn', 'file/inner': 'turn', 'new/deep/file': 'turn' });
  const recover = async ({ before, after, result }) => {
    const printed = result.stderr.match(/collab undo (\w+)/)?.[1];
    if (!printed) expect(usersPart(world)).toEqual(before);
    if (way === 'finished' || !printed) {
      const { undo = printed, laterEdits } = await restoreCheckpoint(id);
      expect([usersPart(world), undo, laterEdits]).toEqual([after, printed ?? undo, undefined]);
      await restoreCheckpoint(undo);
    } else await restoreCheckpoint(printed);
    expect(usersPart(world)).toEqual(before);
    expect(listCheckpoints().items.filter(({ unfinished }) => unfinished)).toEqual([]);
    // Any command clears what a killed one left in Tandem's home.
    sweep();
  };
  const only = way === 'undone' ? '/project' : '';
  await atEachFault(world, ['collab', 'restore', id], { sample: 14, only, recover });
});

describe("a change of an agent's own settings", () => {
  const [APPLY, UNDO] = ['apply', 'undo'].map((verb) => ['suggest', `--${verb}=caller-timeout`, '--no-import']);

  async function advisedMachine() {
    const world = createWorld();
    const log = repoPath('fixtures', 'analyze-rules', 'caller-timeout', 'two-at-the-default', 'usage.jsonl');
    const rows = readFileSync(log, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    world.addRows(rows);
    put(world.claudePath('settings.json'), '{\n\t"env": {}\n}');
    await world.ok([
      'suggest',
      '--no-import',
      `--until=${rows
        .map(({ ts }) => ts)
        .sort()
        .at(-1)}`,
    ]);
    return world;
  }

  test('an apply is finished by the next, and undone to the same bytes', async () => {
    const world = await advisedMachine();
    const recover = async ({ before, after }) => {
      expect(after['home/.claude/settings.json']).toContain('BASH_DEFAULT_TIMEOUT_MS');
      await world.tandem(APPLY);
      expect(readFileSync(world.claudePath('settings.json'), 'latin1')).toBe(after['home/.claude/settings.json']);
      await world.ok(UNDO);
      expect(usersPart(world)).toEqual(before);
    };
    await atEachFault(world, APPLY, { sample: 12, recover });
  });

  test('an undo is finished by the next', async () => {
    const world = await advisedMachine();
    await world.ok(APPLY);
    const recover = async ({ after }) => {
      await world.tandem(UNDO);
      expect(usersPart(world)).toEqual(after);
    };
    await atEachFault(world, UNDO, { sample: 12, recover });
  });
});
