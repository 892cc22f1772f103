import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Programs } from './desired/launcher.ts';

function folderOnPath(program: string): string | undefined {
  const names = process.platform === 'win32' ? [`${program}.exe`, `${program}.cmd`] : [program];
  return (process.env.PATH ?? '')
    .split(delimiter)
    .find((folder) => isAbsolute(folder) && names.some((name) => existsSync(join(folder, name))));
}

/** Where Node and the agents are now, for the launcher to remember. */
export function locatePrograms(): Programs {
  const folders = ['codex', 'claude'].flatMap((agent) => folderOnPath(agent) ?? []);
  return { node: process.execPath, agentFolders: [...new Set(folders)] };
}
