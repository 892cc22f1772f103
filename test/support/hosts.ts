// Puts the agents pinned in test/hosts on a scratch machine, each talking to a mock model API on loopback.
import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { startMockAnthropic } from './mock-anthropic.ts';
import { codexConfig, startMockOpenAi } from './mock-openai.ts';
import { put, repoPath } from './scratch.ts';

const pinned = (...parts) => repoPath('test', 'hosts', 'node_modules', ...parts);
const CODEX = {
  '0.177.4': pinned('codex-current', 'bin', 'codex.js'),
  '0.154.0': pinned('codex-middle', 'bin', 'codex.js'),
  '0.132.0': pinned('codex-oldest', 'bin', 'codex.js'),
};
const NATIVE_CODEX = pinned('@openai', `codex-${process.platform}-${process.arch}`, 'vendor');
const nativeCodex = () => join(NATIVE_CODEX, readdirSync(NATIVE_CODEX)[0], 'bin', 'codex');
const CLAUDE = pinned('@anthropic-ai', `claude-code-${process.platform}-${process.arch}`, 'claude');

/** The two ends of the supported range. The bridge's own tests also run the version between them. */
export const CODEX_VERSIONS = ['0.177.4', '0.132.0'];
export const ALL_CODEX_VERSIONS = Object.keys(CODEX);

function link(world, name, target) {
  rmSync(join(world.bin, name));
  symlinkSync(target, join(world.bin, name));
  return join(world.bin, name);
}

/** Codex gives a server only a moment to start before its first request, which a busy machine can miss. */
export const AWAIT_SERVER = ['-c', 'mcp_servers.claude.required=true'];

/**
 * `config` is TOML for the top of Codex's config.toml. Returns the mock, with `run` for the bare CLI.
 * With a `version` or `viaNpm`, Codex starts through npm's Node script, which a test of signals or of PATH needs.
 * Otherwise it is the newest version's own binary, which takes a quarter less time.
 */
export async function addCodex(world, { version, viaNpm = Boolean(version), config = '', ...mockOptions } = {}) {
  const mock = await startMockOpenAi(mockOptions);
  world.cleanups.push(mock.close);
  const bin = link(world, 'codex', viaNpm ? CODEX[version ?? CODEX_VERSIONS[0]] : nativeCodex());
  // Codex runs this twice at each start, only to name the system, and the real one starts eight processes.
  put(join(world.bin, 'lsb_release'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  put(world.codexPath('config.toml'), `${config}\n${codexConfig(mock.port, { fastFail: true })}`);
  world.env.MOCK_API_KEY = 'dummy';
  return { ...mock, run: (args, options?) => world.run(bin, args, options) };
}

/** A session's start and its status line would import in the background, and so race with the test's own commands. */
export function holdImports(world) {
  mkdirSync(world.tandemPath('run'), { recursive: true, mode: 0o700 });
  return put(world.tandemPath('run', 'import-started'), '', { mode: 0o600 });
}

/** Returns the mock, with `run` for the bare CLI and `ask` for one headless prompt with these tools allowed. */
export async function addClaude(world, script = []) {
  const mock = await startMockAnthropic({ script });
  world.cleanups.push(mock.close);
  const bin = link(world, 'claude', CLAUDE);
  holdImports(world);
  Object.assign(world.env, {
    ANTHROPIC_API_KEY: 'dummy',
    ANTHROPIC_BASE_URL: mock.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_TMPDIR: world.env.TMPDIR,
    XDG_RUNTIME_DIR: world.env.TMPDIR,
  });
  const run = (args, options?) => world.run(bin, args, options);
  const ask = (prompt, allowed = []) =>
    run(['-p', ...(allowed.length > 0 ? ['--allowedTools', allowed.join(',')] : [])], { input: prompt, reject: true });
  return { ...mock, run, ask };
}
