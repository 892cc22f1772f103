import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';

function stateFolder(variable: string, defaultName: string): string {
  return resolve(process.env[variable] || join(homedir(), defaultName));
}

export function tandemPath(...parts: string[]): string {
  return join(stateFolder('TANDEM_HOME', '.tandem'), ...parts);
}

export function claudePath(...parts: string[]): string {
  return join(stateFolder('CLAUDE_CONFIG_DIR', '.claude'), ...parts);
}

export function codexPath(...parts: string[]): string {
  return join(stateFolder('CODEX_HOME', '.codex'), ...parts);
}

/** True for the folder itself too. Resolve symlinks first where they matter. */
export function isInside(path: string, folder: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}
