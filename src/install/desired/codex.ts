import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CLAUDE_VARIABLES } from '../../agents/claude/account.ts';
import { codexVariables } from '../../agents/codex/account.ts';
import { LONGEST_HOLD_MS } from '../../config/poll-waits.ts';
import type { Settings } from '../../config/settings.ts';
import { codexPath } from '../../system/home.ts';
import { launcherCommand, launcherFile, namesLauncher, shellPath } from '../locations.ts';
import type { InstallRecord } from '../record.ts';
import type { Desired } from '../resource.ts';
import { renderAsset } from './template.ts';

/** Codex hands its servers little of its environment. These are names only: Codex passes on the values it has. */
const PASSED_ON = ['TANDEM_HOME', 'TANDEM_TURN', 'CODEX_HOME', ...CLAUDE_VARIABLES];

/** This Codex home, and those that were set up before. */
function codexHomes({ codexConfigs }: InstallRecord): string[] {
  return [...new Set([codexPath(), ...Object.keys(codexConfigs).filter(existsSync).map(dirname)])];
}

export const HOLD_EVENT = 'PreModelRequest';

export const holdHook = () => ({
  type: 'command',
  command: `${shellPath(launcherFile())} hold`,
  timeout: (2 * LONGEST_HOLD_MS) / 1000,
  statusMessage: 'Tandem: waiting for the command',
});

export const isHoldHook = (command: string): boolean => namesLauncher(command) && command.endsWith(' hold');

/** The launcher's part of the hook is a POSIX shell script, which Codex cannot run on Windows. */
export function heldHomes(record: InstallRecord, { holdPolls }: Settings): string[] {
  return holdPolls && process.platform !== 'win32' ? codexHomes(record) : [];
}

/** The server and its skill. */
export function inCodex(record: InstallRecord, { patterns }: Settings): Desired {
  const supervises = patterns.includes('supervise');
  const entry = {
    ...launcherCommand('mcp', '--agent=claude'),
    env_vars: supervises ? [...PASSED_ON, ...codexVariables()] : PASSED_ON,
    tool_timeout_sec: 30 * 60,
    // These tools cannot widen anyone's rights. Codex asks the user before those that can.
    tools: { claude: { approval_mode: 'approve' }, ...(supervises && { 'codex-watch': { approval_mode: 'approve' } }) },
  };
  const skills = ['claude-companion', ...(supervises ? ['codex-supervise'] : [])];
  const homes = codexHomes(record);
  const files = homes.flatMap((home) =>
    skills.map((name) => ({
      path: join(home, 'skills', name, 'SKILL.md'),
      content: renderAsset(`codex/${name}.md`, {}),
    })),
  );
  return { files, codexServers: new Map(homes.map((home) => [join(home, 'config.toml'), entry])) };
}
