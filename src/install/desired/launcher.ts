import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { claudePath, tandemPath } from '../../system/home.ts';
import { AGENTS, type AgentName } from '../../system/vocabulary.ts';
import { launcherFile, runtimePath, shellPath } from '../locations.ts';
import type { InstallRecord } from '../record.ts';
import type { FileResource } from '../resource.ts';
import { renderAsset } from './template.ts';

/** Where the launcher looks for the programs that Tandem needs. */
export type Programs = Pick<InstallRecord, 'node' | 'agentFolders'>;

/** Git Bash separates PATH with colons, so it spells the drive C: as /c. */
const withoutDriveColon = (folder: string): string => folder.replace(/^([a-z]):/i, '/$1');

export function launchers({ node = process.execPath, agentFolders }: Programs): FileResource[] {
  const render = (name: string, quote: (path: string) => string, folders: string): string =>
    renderAsset(`launcher/${name}`, {
      home: quote(tandemPath()),
      dist: quote(runtimePath('dist')),
      node: quote(node),
      agentFolders: quote(folders),
    });
  const program = (path: string, content: string): FileResource => ({ path, content, isProgram: true });

  const script = program(launcherFile(), render('tandem', shellPath, agentFolders.map(withoutDriveColon).join(':')));
  if (process.platform !== 'win32') return [script];
  const batch = render('tandem.cmd', (path) => path.replaceAll('%', '%%'), agentFolders.join(delimiter));
  return [script, program(`${launcherFile()}.cmd`, batch.replaceAll('\n', '\r\n'))];
}

function folderOnPath(program: string): string | undefined {
  const names = process.platform === 'win32' ? [`${program}.exe`, `${program}.cmd`] : [program];
  return (process.env.PATH ?? '')
    .split(delimiter)
    .find((folder) => isAbsolute(folder) && names.some((name) => existsSync(join(folder, name))));
}

export const missingAgents = (): AgentName[] =>
  AGENTS.filter((agent) => !process.env[`${agent.toUpperCase()}_BIN`] && !folderOnPath(agent));

/** The status line and the import at a session's start are for Claude Code, so they are no use without it. */
export const lacksClaude = (): boolean => !existsSync(claudePath()) && missingAgents().includes('claude');

/** Where Node and the agents are now, for the launcher to remember. */
export function locatePrograms(): Programs {
  const folders = ['codex', 'claude'].flatMap((agent) => folderOnPath(agent) ?? []);
  return { node: process.execPath, agentFolders: [...new Set(folders)] };
}
