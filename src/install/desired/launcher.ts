import { delimiter } from 'node:path';
import { tandemPath } from '../../system/paths.ts';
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
  const program = (path: string, content: string): FileResource => ({ kind: 'file', path, content, isProgram: true });

  const script = program(launcherFile(), render('tandem', shellPath, agentFolders.map(withoutDriveColon).join(':')));
  if (process.platform !== 'win32') return [script];
  const batch = render('tandem.cmd', (path) => path.replaceAll('%', '%%'), agentFolders.join(delimiter));
  return [script, program(`${launcherFile()}.cmd`, batch.replaceAll('\n', '\r\n'))];
}
