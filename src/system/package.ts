import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { version } from '../../package.json';

export const VERSION: string = version;

/** A file that ships with Tandem. */
export function packagePath(...parts: string[]): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'assets')) && folder !== dirname(folder)) folder = dirname(folder);
  return join(folder, ...parts);
}

/** The command line that runs Tandem itself. */
export const tandemCommand = (...args: string[]): [string, ...string[]] => [
  process.execPath,
  packagePath('dist', 'tandem.js'),
  ...args,
];
