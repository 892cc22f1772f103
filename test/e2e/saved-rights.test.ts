// What the user's own next resume gets, after Tandem has run a turn on their thread.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { isDead } from '../../src/system/process.ts';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { until, watchWorld } from '../support/watch.ts';

const WRITES = 'sandbox_mode = "workspace-write"';
const ALLOW_RULE = 'prefix_rule(pattern=["touch"], decision="allow")';
const PROFILES = '\n[permissions.mine]\nextends = ":workspace"\n[permissions.other]\nextends = ":read-only"\n';

async function setUp(version, config, tables = '') {
  const world = watchWorld();
  const codex = await addCodex(world, { version, config });
  put(world.codexPath('config.toml'), tables, { flag: 'a' });
  const exec = (...args) => codex.run(['exec', '--json', '--skip-git-repo-check', ...args], { reject: true });
  return {
    world,
    codex,
    begin: async (...flags) => JSON.parse((await exec(...flags, 'hello')).stdout.split('\n')[0]).thread_id,
    /** Kills the owner of a turn, or its Codex, while the model works. */
    async killDuringTurn(victim: 'Tandem' | 'Codex', ...flags) {
      const requests = codex.requests.length;
      codex.enqueue({ hang: true });
      const { jobId, threadId } = await world.json(['run', '--background', ...flags, 'look']);
      await until(() => codex.requests.length > requests);
      const job = () => readJsonFile(world.tandemPath('jobs', `${jobId}.json`));
      const { pid, agentPid } = job();
      process.kill(victim === 'Tandem' ? pid : -agentPid, 'SIGKILL');
      await until(() => isDead({ pid }) && isDead({ pid: agentPid }));
      return threadId;
    },
    async rightsOnResume(threadId, ...flags) {
      await exec(...flags, 'resume', threadId, 'again');
      const file = filesUnder(world.codexPath('sessions')).find((path) => path.includes(threadId));
      const line = readFileSync(file, 'utf8')
        .split('\n')
        .findLast((line) => line.includes('"type":"turn_context"'));
      const { sandbox_policy, approval_policy, active_permission_profile } = JSON.parse(line).payload;
      return { sandbox_policy, approval_policy, active_permission_profile };
    },
  };
}

describe.each(ALL_CODEX_VERSIONS)('on Codex %s', (version) => {
  test('two wakes leave the supervisor able to write', async () => {
    const { world, begin, rightsOnResume } = await setUp(version, WRITES);
    const [woken, untouched] = [await begin(), await begin()];
    const watchId = await world.supervise(`--supervisor=codex:${woken}`, 'task');
    await world.event(watchId, 1, ({ state }) => state === 'delivered');
    await world.ok(['watch', 'reply', watchId, 'more']);
    await world.event(watchId, 2, ({ state }) => state === 'delivered');
    const expected = await rightsOnResume(untouched);
    expect(expected.sandbox_policy.type).toBe('workspace-write');
    expect(await rightsOnResume(woken)).toEqual(expected);
  });

  test('a cancelled turn leaves it able to write too', async () => {
    const { world, codex, begin, rightsOnResume } = await setUp(version, WRITES);
    const threadId = await begin();
    codex.enqueue({ hang: true });
    const { jobId } = await world.json(['run', '--background', '--thread', threadId, 'look']);
    await until(() => codex.requests.length === 2);
    await world.ok(['jobs', 'cancel', jobId]);
    expect((await rightsOnResume(threadId)).sandbox_policy.type).toBe('workspace-write');
  });

  if (version === '0.132.0') return;
  test.each([
    ['Codex', 'read-only', false],
    ['Tandem', 'read-only', true],
    ['Tandem', 'workspace-write', false],
  ] as const)('a killed %s leaves no trace of a %s turn', async (victim, sandbox, hasRule) => {
    const { world, begin, killDuringTurn, rightsOnResume } = await setUp(version, WRITES);
    if (hasRule) put(world.codexPath('rules', 'default.rules'), ALLOW_RULE);
    const own = ['-s', sandbox === 'read-only' ? 'danger-full-access' : 'read-only'];
    const [used, untouched] = [await begin(...own), await begin(...own)];
    await killDuringTurn(victim, '--thread', used, `--sandbox=${sandbox}`);
    if (victim === 'Tandem') await world.ok(['routines', 'list']);
    expect(filesUnder(world.tandemPath('run', 'rights'))).toEqual([]);
    expect(await rightsOnResume(used)).toEqual(await rightsOnResume(untouched));
  });

  test("a new thread can be resumed after a kill under Tandem's own profile", async () => {
    const { world, killDuringTurn, rightsOnResume } = await setUp(version, '');
    put(world.codexPath('rules', 'default.rules'), ALLOW_RULE);
    const threadId = await killDuringTurn('Codex');
    expect((await rightsOnResume(threadId)).sandbox_policy.type).toBe('read-only');
  });

  if (version === '0.177.4') {
    test.each(['read-only', 'danger-full-access'])('%s, chosen after a kill, stays', async (chosen) => {
      const { world, begin, killDuringTurn, rightsOnResume } = await setUp(version, WRITES);
      const threadId = await killDuringTurn('Tandem', '--thread', await begin());
      const rights = await rightsOnResume(threadId, '-s', chosen);
      await world.ok(['run', '--thread', threadId, 'more']);
      expect(await rightsOnResume(threadId)).toEqual(rights);
    });

    test('full access that a later turn only inherited is taken back', async () => {
      const { world, begin, killDuringTurn, rightsOnResume } = await setUp(version, WRITES);
      world.configure({ maxSandbox: 'danger-full-access' });
      const threadId = await killDuringTurn('Tandem', '--thread', await begin(), '--sandbox=danger-full-access');
      expect((await rightsOnResume(threadId)).sandbox_policy.type).toBe('danger-full-access');
      await world.ok(['jobs', 'list']);
      expect((await rightsOnResume(threadId)).sandbox_policy.type).toBe('workspace-write');
    });

    test('a wake after a kill leaves the supervisor able to write', async () => {
      const { world, begin, rightsOnResume } = await setUp(version, WRITES);
      const threadId = await begin();
      // A kill leaves this file, and the watcher then loads the thread to see whether it is open.
      put(world.codexPath('thread-writer-locks', `${threadId}.lock`), '');
      await world.event(
        await world.supervise(`--supervisor=codex:${threadId}`, 'task'),
        1,
        ({ state }) => state === 'delivered',
      );
      expect((await rightsOnResume(threadId)).sandbox_policy.type).toBe('workspace-write');
    });
  }

  test.each([
    ['full access', WRITES, ['-s', 'danger-full-access'], 'read-only', false],
    ['read-only', WRITES, ['-s', 'read-only'], 'workspace-write', false],
    ['a sandbox that the config does not give', '', ['-s', 'workspace-write'], 'read-only', false],
    ['its sandbox, where a rule allows a command', WRITES, [], 'read-only', true],
    [
      'a chosen profile',
      'default_permissions = "mine"',
      ['-c', 'default_permissions="other"'],
      'workspace-write',
      false,
    ],
  ])('a thread keeps %s through a turn with other rights', async (_, config, flags, sandbox, hasRule) => {
    const { world, begin, rightsOnResume } = await setUp(version, config, config.includes('mine') ? PROFILES : '');
    if (hasRule) put(world.codexPath('rules', 'default.rules'), ALLOW_RULE);
    const [used, untouched] = [await begin(...flags), await begin(...flags)];
    // Without the trust that Codex has just recorded, a write of it would show.
    const untrusting = readFileSync(world.codexPath('config.toml'), 'utf8').replace(/\[projects\..*\n.*\n/, '');
    put(world.codexPath('config.toml'), untrusting);
    await world.ok(['run', '--thread', used, `--sandbox=${sandbox}`, 'go']);
    expect(readFileSync(world.codexPath('config.toml'), 'utf8')).toBe(untrusting);
    expect(await rightsOnResume(used)).toEqual(await rightsOnResume(untouched));
  });
});
