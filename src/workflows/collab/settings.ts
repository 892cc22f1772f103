import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { collabSettingsSchema, type Settings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { claudePath } from '../../system/home.ts';
import { validate } from '../../system/validate.ts';
import { isWider } from '../../system/vocabulary.ts';
import { readSettingsFile } from './settings-file.ts';

export type CollabSettings = Settings['collab'];

export interface CallSettings {
  workflow?: CollabSettings['workflow'];
  model?: string;
  maxPlanRounds?: number;
  /** Whoever reviews. */
  maxReviewRounds?: number;
}

const FILE_NAME = 'codex-collab.local.md';

function overlay(base: object, layer: object, source: string): CollabSettings {
  const given = Object.entries(layer).filter(([, value]) => value !== undefined);
  return validate(collabSettingsSchema, { ...base, ...Object.fromEntries(given) }, source, 'Correct that value.');
}

/** Claude Code may have been started in one package of a repository, whose `.claude` is then the project's. */
function nearestFile(folder: string, root: string): string {
  const file = join(folder, '.claude', FILE_NAME);
  return folder === root || folder === dirname(folder) || existsSync(file) ? file : nearestFile(dirname(folder), root);
}

/** Defaults, then the user's file and config, then the project's file, then the call. */
export function resolveSettings(
  root: string,
  call: CallSettings,
  folder = root,
): { settings: CollabSettings; notices: string[] } {
  const [userFile, projectFile] = [claudePath(FILE_NAME), nearestFile(folder, root)];
  const user = { ...overlay({}, readSettingsFile(userFile), userFile), ...(readConfig().stored.collab as object) };
  const project = overlay(user, readSettingsFile(projectFile), projectFile);

  // Anyone can put a file into a repository.
  const refused = [
    ...(['planSandbox', 'implementSandbox'] as const).filter((key) => isWider(project[key], user[key])),
    ...(user.checkpoint && !project.checkpoint ? (['checkpoint'] as const) : []),
  ];
  const kept = Object.fromEntries(refused.map((key) => [key, user[key]]));
  return {
    settings: overlay({ ...project, ...kept }, { ...call, maxClaudeReviewRounds: call.maxReviewRounds }, 'The call'),
    notices: refused.map(
      (key) =>
        `${projectFile} cannot loosen ${key}, which stays ${user[key]}. The user can, with "tandem config set collab.${key}".`,
    ),
  };
}
