import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { readConfig } from '../../config/store.ts';
import { listFolder } from '../../system/files.ts';
import { oneLine, truncate } from '../../system/text.ts';
import { formatDuration } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { writeJson } from '../../system/write.ts';
import { isTandemHook } from '../desired/hooks.ts';
import { shakeHands } from '../handshake.ts';
import { launcherCommand } from '../locations.ts';
import { serverInCodex } from '../planners/codex-server.ts';
import { hidingServers, isTandemServer, registeredServer, type ServerEntry } from '../planners/server.ts';
import { registeredHooks } from '../planners/settings.ts';
import { type Check, fail, type Health, ok, REINSTALL, warn } from './check.ts';

const SAMPLE_CALL = { tool_name: 'mcp__codex__codex', tool_input: { prompt: 'sample' }, tool_response: 'sample' };
const SHELL = process.platform === 'win32' ? 'bash' : '/bin/sh';

interface SampleRun {
  home: string;
  stdout: string;
  took: string;
}

/** Runs an installed command against an empty Tandem home, so that the sample stays out of the user's log. */
async function tryOut(
  { command, args }: { command: string; args: string[] },
  { input = '', settings = {} },
  judge: (run: SampleRun) => Health,
): Promise<Health> {
  const home = mkdtempSync(join(tmpdir(), 'tandem-doctor-'));
  try {
    writeJson(join(home, 'config.json'), { choices: settings });
    const result = await execa(command, args, { input, env: { TANDEM_HOME: home }, reject: false, timeout: 30_000 });
    if (result.failed) return fail(truncate(oneLine(result.stderr || (result.shortMessage ?? '')), 200), REINSTALL);
    return judge({ home, stdout: result.stdout, took: formatDuration(result.durationMs) });
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

/** Skipped where no such hook is registered: the drift check says whether one should be. */
function tryHook(event: string, settings: object, judge: (run: SampleRun) => Health): Promise<Health> | undefined {
  const hook = registeredHooks().find((hook) => hook.event === event && isTandemHook(hook.command));
  const input = JSON.stringify({ hook_event_name: event, ...SAMPLE_CALL });
  return hook && tryOut({ command: SHELL, args: ['-c', hook.command] }, { input, settings }, judge);
}

async function checkHandshake(entry: ServerEntry): Promise<Health> {
  const handshake = await shakeHands(entry);
  if ('failure' in handshake) return fail(`The handshake failed: ${handshake.failure}`, REINSTALL);
  return ok(`answered in ${formatDuration(handshake.elapsedMs)} with ${handshake.tools.length} tools`);
}

function isBridged(leader: AgentName): boolean {
  const { target, figuresOnly } = readConfig().settings;
  return !figuresOnly && [leader, 'both'].includes(target);
}

async function checkCompanionServer(): Promise<Health | undefined> {
  if (!isBridged('codex')) return undefined;
  const entry = serverInCodex();
  if (!entry) return fail('Codex has no server named "claude".', REINSTALL);
  if (isTandemServer(entry)) return checkHandshake(entry);
  return warn('Codex\'s "claude" is another server.', 'Rename it in config.toml, then run "tandem install".');
}

async function checkServer(): Promise<Health | undefined> {
  if (!isBridged('claude')) return undefined;
  const entry = registeredServer();
  if (!entry) return fail('No server named "codex" is registered.', REINSTALL);
  if (!isTandemServer(entry)) {
    return warn(
      '"codex" is another server, which Tandem\'s settings do not reach.',
      'Run "tandem install --replace-server".',
    );
  }
  const health = await checkHandshake(entry);
  const folders = hidingServers().map(([folder]) => folder);
  if (health.status !== 'ok' || folders.length === 0) return health;
  return warn(
    `Another server named "codex" hides Tandem's in ${folders.join(', ')}.`,
    'Run "claude mcp remove codex -s local" there.',
  );
}

/** These checks run the installed hooks and servers in the way that Claude Code does. */
export const INSTALLED_COMMANDS: Record<string, Check> = {
  'Log hook': () =>
    tryHook('PostToolUse', {}, ({ home, took }) =>
      listFolder(join(home, 'logs')).length > 0
        ? ok(`logged a sample call in ${took}`)
        : fail('It ran, but logged nothing.', REINSTALL),
    ),
  Gate: () =>
    tryHook('PreToolUse', { usageMode: 'none' }, ({ stdout, took }) =>
      stdout.includes('"deny"')
        ? ok(`denied a sample call in ${took}`)
        : fail('It let a sample call through.', REINSTALL),
    ),
  'MCP server': checkServer,
  Companion: checkCompanionServer,
  DuckDB: () => tryOut(launcherCommand('query', 'select 1'), {}, ({ took }) => ok(`ran a query in ${took}`)),
};
