// The keys of config.toml that advice may change, and the places whose settings win over that file.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { SUBAGENT_WAIT_KEYS, SUBAGENT_WAIT_MS, SUBAGENT_WAIT_TABLE } from '../../config/poll-waits.ts';
import { readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { UserError } from '../../system/errors.ts';
import { codexPath } from '../../system/home.ts';
import { EFFORTS, modelNameSchema } from '../../system/vocabulary.ts';
import { projectFolders, type Rival, type SettingsFile, type WritableKey } from '../settings-file.ts';
import { ServerError, withAppServer } from './app-server.ts';
import { layersSchema } from './rights.ts';

const tokens = z.int().check(z.positive());

const WRITABLE: WritableKey[] = [
  { path: ['model_auto_compact_token_limit'], values: tokens },
  { path: ['tool_output_token_limit'], values: tokens },
  {
    path: ['service_tier'],
    values: z.enum(['default', 'flex', 'priority', 'fast']),
    onlyTo: ['default'],
  },
  {
    path: ['approvals_reviewer'],
    values: z.enum(['user', 'auto_review', 'guardian_subagent']),
    onlyTo: ['user'],
  },
  ...SUBAGENT_WAIT_KEYS.slice(0, 2).map(
    (key): WritableKey => ({
      path: [...SUBAGENT_WAIT_TABLE, key],
      values: z.int().check(z.nonnegative()),
    }),
  ),
  { path: ['skills', 'config'], values: z.strictObject({ name: z.string(), enabled: z.literal(false) }), isList: true },
  { path: ['agents', 'enabled'], values: z.boolean(), onlyTo: [false] },
  { path: ['model'], values: modelNameSchema, comparedAs: 'model' },
  { path: ['model_reasoning_effort'], values: z.enum(EFFORTS), comparedAs: 'effort' },
  { path: ['agents', 'default_subagent_model'], values: modelNameSchema, comparedAs: 'subagent-model' },
];

const projectFile = (project: string): string => join(project, '.codex', 'config.toml');
const userFile = (): string => codexPath('config.toml');

interface NamedConfig {
  source: string;
  config: unknown;
}

/** Only Codex knows which projects it trusts, and what a device's management or an organisation sets. */
function askForLayers(folders: string[]): Promise<NamedConfig[]> {
  return withAppServer(process.cwd(), async (server) => {
    const found: NamedConfig[] = [];
    for (const cwd of folders) {
      const { layers } = await server.request('config/read', { includeLayers: true, cwd }, layersSchema);
      const own = layers.findLastIndex(({ name }) => name.type === 'user');
      for (const { name, config, disabledReason } of own < 0 ? layers : layers.slice(0, own)) {
        const file = name.dotCodexFolder ? join(name.dotCodexFolder, 'config.toml') : name.file;
        if (!disabledReason) found.push({ source: file ?? `Codex's managed configuration (${name.type})`, config });
      }
    }
    return found;
  });
}

/** Without Codex's word, every project counts as trusted. */
function readLayers(folders: string[]): NamedConfig[] {
  const managed = process.platform === 'win32' ? codexPath('managed_config.toml') : '/etc/codex/managed_config.toml';
  const projects = folders.flatMap(projectFolders).map(projectFile);
  return [managed, ...new Set(projects)]
    .filter((file) => file !== userFile())
    .map((file) => ({ source: file, config: readSettings(file, 'toml') }));
}

/** The profile that a layer selects, as each of `layers` defines it. */
function profileLayer({ config }: NamedConfig, layers: NamedConfig[]): NamedConfig[] {
  const name = valueIn(config, ['profile']);
  if (typeof name !== 'string') return [];
  return layers.map((defining) => ({
    source: `the profile "${name}" in ${defining.source}`,
    config: valueIn(defining.config, ['profiles', name]),
  }));
}

/** Codex reads a project's file only if the user trusts the project, which Tandem never does for them. */
async function rivals(path: string[], folders: string[], isDryRun: boolean, project?: string): Promise<Rival[]> {
  const all = await rivalsOfUser(path, folders, isDryRun);
  if (project === undefined) return all;
  const isTrusted = valueIn(readSettings(userFile(), 'toml'), ['projects', project, 'trust_level']) === 'trusted';
  const untrusted = {
    source: 'your own settings, since Codex does not trust this project',
    value: 'ignored',
    remedy: 'Start Codex in the project and trust it, or add --everywhere to change all your projects.',
  };
  return isTrusted ? all.filter(({ source }) => source !== projectFile(project)) : [untrusted];
}

async function rivalsOfUser(path: string[], folders: string[], isDryRun: boolean): Promise<Rival[]> {
  const inFiles = rivalsIn(readLayers(folders), path);
  // An older Codex can rewrite config.toml as it starts, so a dry run starts it only to rule a project out.
  if (isDryRun && inFiles.every(({ value }) => value === null)) return inFiles;
  try {
    return rivalsIn(await askForLayers(folders.filter(existsSync)), path);
  } catch (error) {
    if (error instanceof ServerError || error instanceof UserError) return inFiles;
    throw error;
  }
}

/** A layer that allows only a shorter wait for subagents would keep Codex from starting, so it counts as a rival. */
function rivalValue(config: unknown, path: string[]): unknown {
  const longest = valueIn(config, [...SUBAGENT_WAIT_TABLE, SUBAGENT_WAIT_KEYS[2]]);
  const isWait = SUBAGENT_WAIT_TABLE.every((key, depth) => path[depth] === key);
  return isWait && Number(longest ?? Infinity) < SUBAGENT_WAIT_MS ? longest : valueIn(config, path);
}

function rivalsIn(above: NamedConfig[], path: string[]): Rival[] {
  const own = { source: userFile(), config: readSettings(userFile(), 'toml') };
  const profiles = [...above, own].flatMap((layer) => profileLayer(layer, [layer, own]));
  return [...above, ...profiles].map(({ source, config }) => ({ source, value: rivalValue(config, path) }));
}

export const codexSettingsFile: SettingsFile = {
  path: userFile,
  projectPath: projectFile,
  homeVariable: 'CODEX_HOME',
  syntax: 'toml',
  writable: WRITABLE,
  rivals,
};
