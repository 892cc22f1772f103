import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CLAUDE_VARIABLES } from '../../agents/claude/account.ts';
import { codexVariables } from '../../agents/codex/user-config.ts';
import type { Settings } from '../../config/settings.ts';
import { codexPath } from '../../system/home.ts';
import { launcherCommand } from '../locations.ts';
import type { InstallRecord } from '../record.ts';
import type { Resource } from '../resource.ts';
import { renderAsset } from './template.ts';

/** Codex hands its servers little of its environment. These are names only: Codex passes on the values it has. */
const PASSED_ON = ['TANDEM_HOME', 'TANDEM_TURN', 'CODEX_HOME', ...CLAUDE_VARIABLES];

/** The server and its skill, in this Codex home and in those that were set up before. */
export function inCodex({ codexConfigs }: InstallRecord, { patterns }: Settings): Resource[] {
  const supervises = patterns.includes('supervise');
  const homes = new Set([codexPath(), ...Object.keys(codexConfigs).filter(existsSync).map(dirname)]);
  const entry = {
    ...launcherCommand('mcp', '--agent=claude'),
    env_vars: supervises ? [...PASSED_ON, ...codexVariables()] : PASSED_ON,
    tool_timeout_sec: 30 * 60,
    // These tools cannot widen anyone's rights. Codex asks the user before those that can.
    tools: { claude: { approval_mode: 'approve' }, ...(supervises && { 'codex-watch': { approval_mode: 'approve' } }) },
  };
  const skills = ['claude-companion', ...(supervises ? ['codex-supervise'] : [])];
  return [...homes].flatMap((home): Resource[] => [
    ...skills.map(
      (name): Resource => ({
        kind: 'file',
        path: join(home, 'skills', name, 'SKILL.md'),
        content: renderAsset(`codex/${name}.md`, {}),
      }),
    ),
    { kind: 'codex-server', path: join(home, 'config.toml'), entry },
  ]);
}
