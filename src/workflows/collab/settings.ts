// A run's settings, from the config, the `codex-collab.local.md` files and the call.

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
import { collabSettingsSchema, type Settings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { UserError } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { validate } from '../../system/validate.ts';
import { isWider } from '../../system/vocabulary.ts';

type Values = Record<string, unknown>;

const FRONT_MATTER = /^---[ \t]*\n(.*?)^---[ \t]*$/ms;

/** `review: {enabled: true}` and `review.enabled: true` are the same. */
function flatten(value: unknown, path: string[] = []): [string, unknown][] {
  if (typeof value !== 'object' || Array.isArray(value)) return [[path.join('.'), value]];
  return Object.entries(value ?? {}).flatMap(([key, inner]) => flatten(inner, [...path, key]));
}

function readFrontMatter(path: string): Values {
  const text = readText(path)?.replace(/\r\n?/g, '\n').trimStart();
  if (!text?.startsWith('---')) return {};
  const hint = 'Correct it, or move the file away.';
  const yaml = text.match(FRONT_MATTER)?.[1];
  if (yaml === undefined) throw new UserError(`The front matter of ${path} has no closing "---".`, hint);
  let values: Values;
  try {
    // In YAML 1.1, "no" and "off" are false, as people mean them.
    values = Object.fromEntries(flatten(parse(yaml, { version: '1.1', logLevel: 'error' })));
  } catch (error) {
    throw new UserError(`The front matter of ${path} is not valid YAML (${String(error).split(/:?\n/)[0]}).`, hint);
  }
  if ('' in values) throw new UserError(`The front matter of ${path} is no list of "key: value" lines.`, hint);
  return values;
}

/** Reads a `codex-collab.local.md` into Tandem's names for the settings. The values are not yet checked. */
function readCollabFile(path: string): Values {
  const file = readFrontMatter(path);
  const roundsOf = (loop: string): unknown => (file[`${loop}.enabled`] === false ? 1 : file[`${loop}.max_iterations`]);
  const checkpoint = file['claude_leads.safety_checkpoint'];
  const settings = {
    workflow: file.workflow === 'auto' ? 'codex-leads' : file.workflow,
    model: file.model,
    planSandbox: file.sandbox,
    maxPlanRounds: roundsOf('exchange'),
    askOnQuestions: file['exchange.user_confirm'],
    maxReviewRounds: roundsOf('review'),
    askOnFixes: file['review.user_confirm'],
    implementSandbox: file['claude_leads.sandbox'],
    consult: file['claude_leads.consult_codex'],
    checkpoint: checkpoint === undefined ? undefined : checkpoint !== 'none' && checkpoint !== false,
    maxClaudeReviewRounds: roundsOf('claude_leads.review'),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

export type CollabSettings = Settings['collab'];

/** `maxReviewRounds` holds whichever agent reviews. */
export type CallSettings = Partial<Pick<CollabSettings, 'workflow' | 'model' | 'maxPlanRounds' | 'maxReviewRounds'>>;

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
  const user = { ...overlay({}, readCollabFile(userFile), userFile), ...(readConfig().stored.collab as object) };
  const project = overlay(user, readCollabFile(projectFile), projectFile);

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
