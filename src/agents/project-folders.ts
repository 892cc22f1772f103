import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Where an agent that starts in `folder` may find a project's settings: there, and up to the top of its repository. */
export function projectFolders(folder: string): string[] {
  const folders: string[] = [];
  for (let current = folder; !folders.includes(current); current = dirname(current)) {
    folders.push(current);
    if (existsSync(join(current, '.git'))) return folders;
  }
  return [folder];
}
