// The files in which the user and a project keep an agent's own settings.

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type * as z from 'zod/mini';
import type { SettingsDocument } from '../system/documents/settings-document.ts';

/** A key that advice may change. None may grant rights or name a program. */
export interface WritableKey {
  /** `*` stands for any name. */
  path: string[];
  values: z.ZodMiniType;
  /** The key holds a list, to which advice may only add. `values` are those of an element. */
  isList?: true;
  /** The values that advice may set, where that is not all of them. Only an undo gives the key another, so an empty list
   * marks a key that an earlier release wrote. */
  onlyTo?: unknown[];
  /** Only a comparison can show that it does no harm, so no rule may advise it. `compare` knows it by this name. */
  comparedAs?: 'model' | 'effort' | 'subagent-model';
}

/** A place whose value for a key wins over the user's own file. */
export interface Rival {
  source: string;
  /** Null where it does not set the key. */
  value: unknown;
  /** What to do, where changing the setting there is not it. */
  remedy?: string;
}

export interface SettingsFile {
  path(): string;
  /** The file for one project. Codex has no personal one, so its file is the project's own. */
  projectPath(project: string): string;
  /** The environment variable that moves the file. */
  homeVariable: string;
  syntax: SettingsDocument['syntax'];
  writable: WritableKey[];
  /**
   * Profiles, projects, variables and managed settings, for sessions that start in these folders. With `project`, the
   * key is in that project's file.
   */
  rivals(path: string[], folders: string[], isDryRun: boolean, project?: string): Promise<Rival[]>;
}

/** Where an agent that starts in `folder` may find a project's settings: there, and up to the top of its repository. */
export function projectFolders(folder: string): string[] {
  const folders: string[] = [];
  for (let current = folder; !folders.includes(current); current = dirname(current)) {
    folders.push(current);
    if (existsSync(join(current, '.git'))) return folders;
  }
  return [folder];
}
