import { join, sep } from 'node:path';
import { claudePath, claudeStateFile, tandemPath } from '../system/home.ts';
import { shellQuote } from '../system/text.ts';

/** One configuration of Claude Code. CLAUDE_CONFIG_DIR lets a user keep several. */
export interface ClaudeProfile {
  folder: string;
  /** Claude Code's own state, which lists its user-scope MCP servers. */
  stateFile: string;
}

export function currentProfile(): ClaudeProfile {
  return { folder: claudePath(), stateFile: claudeStateFile() };
}

export const settingsFile = ({ folder }: ClaudeProfile): string => join(folder, 'settings.json');
export const skillFile = ({ folder }: ClaudeProfile, name: string): string => join(folder, 'skills', name, 'SKILL.md');
export const subagentFile = ({ folder }: ClaudeProfile, name: string): string => join(folder, 'agents', `${name}.md`);

export const runtimePath = (...parts: string[]): string => tandemPath('runtime', 'tandem-loop', ...parts);
export const launcherFile = (): string => tandemPath('bin', 'tandem');

/** A path as one word of a shell command. On Windows that shell is Git Bash, which eats backslashes. */
export const shellPath = (path: string): string => shellQuote(path.replaceAll(sep, '/'));

/** How to start the installed Tandem without a shell. */
export function launcherCommand(...args: string[]): { command: string; args: string[] } {
  if (process.platform === 'win32') return { command: 'cmd', args: ['/c', `${launcherFile()}.cmd`, ...args] };
  return { command: launcherFile(), args };
}

/** True for this home's launcher, and for the default one in settings that came from another machine. */
export function namesLauncher(text: string): boolean {
  const isHere = text.startsWith(launcherFile()) || text.startsWith(shellPath(launcherFile()));
  return isHere || /[\\/]\.tandem[\\/]bin[\\/]tandem\b/.test(text);
}
