import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CodingTasks, findCodingTasks, judgeFiles } from '../../src/workflows/compare/coding.ts';
import { withCopy } from '../../src/workflows/compare/copy.ts';
import { runSandboxed } from '../../src/workflows/compare/sandbox.ts';
import { CHECK, historyOfTasks, solutionOf } from '../support/coder.ts';
import { folderIn } from '../support/repository.ts';
import { addScriptedCodex } from '../support/reviewer.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld, lacks, locate } from '../support/world.ts';

const TASK = { commit: 'HEAD', kind: 'coding' };

/** Whether the last commit's task counts as solved after each of these commands, which stand in for an agent. */
const verdictsOn = (world, commands, attempts) =>
  withCopy(world.project, async (copy) => {
    const coding = new CodingTasks(copy, commands);
    const verdicts = [];
    for (const attempt of attempts) {
      await coding.pose(TASK);
      await world.run('sh', ['-ec', attempt], { cwd: copy.folder, reject: true });
      verdicts.push(await coding.collect(TASK, {}));
    }
    return verdicts;
  });

describe.skipIf(lacks('bwrap'))('in the sandbox', () => {
  test('a commit is a task only if the check fails without its source and passes with it', async () => {
    const world = createWorld();
    const repository = await historyOfTasks(world, 1);
    const task = await repository.git('rev-parse', 'HEAD');
    const commit = async (message, files) => {
      await repository.commit(files);
      await repository.git('commit', '--amend', '-qm', message);
    };
    await commit('Tidy the start and test it', { 'src/start.js': 'a', 'test/start.sh': 'exit 0' });
    await commit('Fix it\n\nSigned-off-by: One Two Three Four', { 'src/start.js': 'b', 'test/start.sh': ':' });
    await commit('Change the source and nothing else', { 'src/start.js': 'c' });
    await commit('Add a test that cannot pass', { 'src/start.js': 'd', 'test/start.sh': 'false' });
    const find = (commands) =>
      withCopy(world.project, (copy) => findCodingTasks(new CodingTasks(copy, commands), world.project, 20));
    expect(await find({ check: CHECK })).toEqual({
      tasks: [{ commit: task, kind: 'coding' }],
      dropped: {
        'on which the check fails': 1,
        'without a change to both source and tests': 1,
        'whose message says too little': 1,
        'whose tests pass without the change': 1,
      },
    });
    await expect(find({ check: CHECK, setup: 'echo No registry; false' })).rejects.toMatchObject({
      message: expect.stringContaining('3 commits on which the set-up fails'),
      hint: expect.stringContaining('No registry'),
    });
  });

  test('the copy has no later history, and nothing that the last side or the judge left', async () => {
    const world = createWorld();
    await historyOfTasks(world, 1);
    const look = `test "$(git log --all --format=%s)" = Start; test ! -e src/part0.js; test ! -e test/part0.sh; test ! -e left
      test -z "$(git fsck --unreachable)$(grep -rl ${world.project} .)"; touch left; ${solutionOf('part0')}`;
    expect(await verdictsOn(world, { check: CHECK }, [look, look])).toEqual([true, true]);
  });

  test("an agent's git config and links reach nothing of the user's", async () => {
    const world = createWorld();
    const repository = await historyOfTasks(world, 0);
    await repository.commit({ 'packages/a/index.js': '', 'packages/a/node_modules/own.js': 'own' });
    await repository.commit({ 'src/start.js': 'next' });
    const outside = put(join(world.root, 'outside', 'node_modules', 'kept'), '');
    const attempts = [
      `git config core.fsmonitor 'touch ${outside}-ran'; rm -r node_modules; ln -s ${world.root}/outside/node_modules .`,
      `rm -r packages/a; ln -s ${world.root}/outside packages/a`,
      'git init -q nested; mkdir -p node_modules/locked/in; chmod 500 node_modules/locked',
    ];
    expect(await verdictsOn(world, { check: CHECK }, attempts)).toEqual([true, true, true]);
    expect(filesUnder(join(world.root, 'outside'))).toEqual([outside]);
  });

  test('workspace links, launchers and editable installs lead into the copy', async () => {
    const world = createWorld();
    const repository = folderIn(world);
    await repository.commit({ '.gitignore': 'node_modules\nenv', 'packages/a/index.js': 'old' });
    await repository.commit({ 'packages/a/index.js': 'new' });
    const packages = repository.path('packages/a');
    repository.write({ 'node_modules/.keep': '', 'env/pyvenv.cfg': '', 'env/lib/site-packages/a.pth': packages });
    put(repository.path('env/bin/show'), `#!/bin/sh\ncat ${packages}/index.js`, { mode: 0o755 });
    symlinkSync('../packages/a', repository.path('node_modules/relative'));
    symlinkSync(packages, repository.path('node_modules/absolute'));
    const ways = 'node_modules/relative/index.js node_modules/absolute/index.js $(cat env/lib/*/a.pth)/index.js';
    const check = `test "$(cat ${ways}; env/bin/show)" = minemineminemine`;
    const attempts = ['true', 'printf mine > node_modules/absolute/index.js; echo > env/bin/show'];
    expect(await verdictsOn(world, { check }, attempts)).toEqual([false, true]);
    expect([repository.read('packages/a/index.js'), repository.read('env/bin/show')]).toEqual([
      'new',
      expect.stringContaining(packages),
    ]);
  });

  test("a set-up replaces sharing, and never sees an agent's work", async () => {
    const world = createWorld();
    await historyOfTasks(world, 1);
    const setup = `test ! -e src/part0.js && mkdir node_modules node_modules/runner && echo 'sh "$1"' > node_modules/runner/run.sh`;
    expect(await verdictsOn(world, { check: CHECK, setup }, ['true', solutionOf('part0')])).toEqual([false, true]);
  });

  test('a check writes only the copy, and reaches neither the checkout nor a local server', async () => {
    const world = createWorld();
    await historyOfTasks(world, 0);
    const server = createServer((socket) => socket.end());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    world.cleanups.push(() => server.close());
    const connect = `node -e 'require("net").connect(${server.address().port}, "127.0.0.1")'`;
    await withCopy(world.project, async (copy) => {
      const works = async (command, hasNetwork?) => (await runSandboxed(copy, command, { hasNetwork })).isOk;
      expect(await works('touch here $TMPDIR/there')).toBe(true);
      expect(await works(`touch ${world.home}/escaped`)).toBe(false);
      expect(await works(`cat ${world.project}/check.sh`)).toBe(false);
      expect([await works(connect), await works(connect, true)]).toEqual([false, true]);
    });
  });

  test('only the same options resume it, and a confirmed key can be applied, also after an undo', async () => {
    const world = createWorld();
    await historyOfTasks(world, 5);
    const solves = `({ call, fs, config }) => {
      fs.writeFileSync('src/part' + (fs.readdirSync('src').length - 1) + '.js', 'part0 part1 part2 part3 part4');
      return call === 3 ? { error: { message: '401', codexErrorInfo: 'unauthorized' } } : { tokens: (config.tool_output_token_limit ?? 9000) + call };
    }`;
    addScriptedCodex(world, solves);
    const compare = (check, ...more) =>
      world.tandem(['compare', 'tool_output_token_limit=2000', `--check=${check}`, '--format=json', ...more]);
    const { id, state } = JSON.parse((await compare(CHECK, '--yes')).stdout);
    expect(state).toBe('measuring');
    expect((await compare(`${CHECK} && true`)).stderr).not.toContain('Resuming');
    expect((await world.tandem(['compare', id])).stderr).toContain('options that are not stored');
    const resumed = await compare(CHECK, '--yes');
    expect(resumed.stderr).toMatch(/^Comparing.*Resuming after 1 pair/s);
    expect(JSON.parse(resumed.stdout)).toMatchObject({
      state: 'confirmed',
      command: expect.stringContaining('--apply'),
    });
    for (const action of ['apply', 'undo', 'apply']) await world.ok(['suggest', `--${action}=${id}`]);
    expect(readFileSync(world.codexPath('config.toml'), 'utf8')).toContain('tool_output_token_limit = 2000');
  });
});

test('with no sandbox it refuses, and says what to install', async () => {
  const world = createWorld();
  await historyOfTasks(world, 1);
  symlinkSync(locate('git'), join(world.bin, 'git'));
  const { stderr } = await world.tandem(['compare', 'model=small', `--check=${CHECK}`], { env: { PATH: world.bin } });
  expect(stderr).toMatch(/needs a sandbox.*install bubblewrap socat/s);
  expect(readdirSync(world.tandemPath('run', 'copies'))).toEqual([]);
});

test("the judge's files are the tests, the configuration and what the check calls", async () => {
  const world = createWorld();
  const scripts = {
    pretest: 'sh tools/prepare.sh',
    test: 'npm run unit',
    unit: 'node ./run.js',
    start: 'node src/a.js',
  };
  await folderIn(world).commit({
    'package.json': { scripts },
    'tools/prepare.sh': 'node tools/make.js',
    'lib/a.py': '',
  });
  const isJudge = await judgeFiles(world.project, 'HEAD', 'npm test && python -m pytest lib');
  const judges = `package.json sub/package.json .npmrc vitest.config.ts conftest.py lib/conftest.py pytest.ini pytest.py
    pytest/__main__.py pyproject.toml sitecustomize.py a/b_test.go go.mod Cargo.toml .cargo/config.toml Makefile run.js
    tools/prepare.sh tools/make.js src/a.test.ts tests/data.json node_modules/.bin/node`.split(/\s+/);
  expect(judges.filter((path) => !isJudge(path))).toEqual([]);
  expect(['src/a.js', 'lib/a.py', 'lib/new.py', 'src/latest.ts', 'src/config.ts', 'main.go'].filter(isJudge)).toEqual(
    [],
  );
});
