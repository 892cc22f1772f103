import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { hookPayload, runHook } from '../support/install.ts';
import { repoPath } from '../support/scratch.ts';
import { createWorld, locate } from '../support/world.ts';

const TEN_MINUTES = 600_000;

/** npm alone sees the real home, for the developer's registry and cache. It installs into the scratch machine only. */
function npm(args, cwd) {
  const env = { HOME: process.env.TANDEM_TEST_HOME, PATH: process.env.TANDEM_TEST_PATH };
  return execa(locate('npm'), [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env });
}

/** The working tree as a repository of its own, so that packing never rebuilds the dist that other tests run. */
async function checkOut(world) {
  const folder = join(world.root, 'checkout');
  const listing = await execa('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: repoPath(),
  });
  for (const file of listing.stdout.split('\0').filter(Boolean)) cpSync(repoPath(file), join(folder, file));
  const git = (...args) => world.run('git', args, { cwd: folder, reject: true });
  await git('init', '--quiet');
  await git('add', '--all');
  await git('-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '--quiet', '--message=test');
  return folder;
}

const ROUTES = {
  "npm pack's tarball": async (folder) => {
    const { stdout } = await npm(['pack', '--json'], folder);
    return [join(folder, Object.values(JSON.parse(stdout))[0].filename)];
  },
  // Without the flag, npm links a global package to its temporary clone and then deletes that.
  'a git URL': (folder) => ['--install-links', `git+${pathToFileURL(folder)}`],
};

test.each(Object.keys(ROUTES))(
  'installed from %s, Tandem logs, advises and applies',
  async (route) => {
    const world = createWorld();
    const [checkout, prefix] = [await checkOut(world), join(world.root, 'global')];
    await npm(['install', '--global', `--prefix=${prefix}`, ...(await ROUTES[route](checkout))], world.project);
    rmSync(checkout, { recursive: true });
    const run = async (program, ...args) => (await world.run(program, args, { reject: true })).stdout;
    expect(await run(join(prefix, 'bin', 'tandem'), 'demo')).toContain('--apply');
    await run(join(prefix, 'bin', 'tandem'), 'install', '--yes');
    const notices = join(prefix, 'lib', 'node_modules', 'tandem-loop', 'dist', 'THIRD-PARTY-NOTICES.txt');
    expect(readFileSync(notices, 'utf8')).toContain('commander');
    rmSync(prefix, { recursive: true });

    for (let call = 0; call < 6; call++) {
      const tool_input = { prompt: `task ${call}`, skill: 'codex-review' };
      const tool_response = JSON.stringify({ threadId: `thread-${call}`, content: 'x'.repeat(20_000) });
      const payload = {
        ...hookPayload('PostToolUse.mcp-structured'),
        tool_use_id: `toolu_${call}`,
        tool_input,
        tool_response,
      };
      await runHook(world, 'PostToolUse', payload);
    }
    const tandem = (...args) => run(world.tandemPath('bin', 'tandem'), ...args);
    const { summary, candidates } = JSON.parse(await tandem('analyze', '--format=json'));
    expect(summary).toMatchObject({ total: 6, ok: 6 });
    await tandem('suggest', `--apply=${candidates[0].id}`);
    expect(await tandem('config', 'get', 'skills.codex-review.viaAgent')).toBe('true');
  },
  TEN_MINUTES,
);
