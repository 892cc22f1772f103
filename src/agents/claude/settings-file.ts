// The keys of settings.json that advice may change, and the places whose settings win over that file.

import { join } from 'node:path';
import * as z from 'zod/mini';
import { SPARE_TOOLS } from '../../config/spare-tools.ts';
import { readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { claudePath, claudeStateFile } from '../../system/home.ts';
import { EFFORTS, modelNameSchema } from '../../system/vocabulary.ts';
import { targetOf } from '../../system/write.ts';
import { fieldsOf } from '../fields.ts';
import { projectFolders, type Rival, type SettingsFile, type WritableKey } from '../settings-file.ts';
import { managedFiles } from './hook-settings.ts';

const size = z.int().check(z.positive());
/** A variable's value is text. */
const digits = z.union([z.string().check(z.regex(/^\d+$/)), size]);

const WRITABLE: WritableKey[] = [
  { path: ['autoCompactWindow'], values: size },
  { path: ['bashOutputMaxChars'], values: size },
  { path: ['promptCacheTtl'], values: z.enum(['5m', '1h']) },
  { path: ['subagentPromptCacheTtl'], values: z.enum(['5m', '1h']) },
  { path: ['env', 'CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS'], values: digits },
  { path: ['fastMode'], values: z.boolean(), onlyTo: [false] },
  {
    path: ['skillOverrides', '*'],
    values: z.enum(['on', 'name-only', 'user-invocable-only']),
    onlyTo: ['user-invocable-only'],
  },
  { path: ['permissions', 'deny'], values: z.enum(Object.keys(SPARE_TOOLS)), isList: true },
  {
    path: ['deniedMcpServers'],
    values: z.strictObject({ serverName: z.string().check(z.regex(/^[\w-]+$/)) }),
    isList: true,
  },
  { path: ['env', 'BASH_DEFAULT_TIMEOUT_MS'], values: digits },
  { path: ['model'], values: modelNameSchema, comparedAs: 'model' },
  // The key `effortLevel` does not change the effort of a request, and this variable does.
  { path: ['env', 'CLAUDE_CODE_EFFORT_LEVEL'], values: z.enum(EFFORTS), comparedAs: 'effort' },
  { path: ['env', 'CLAUDE_CODE_SUBAGENT_MODEL'], values: modelNameSchema, comparedAs: 'subagent-model' },
];

/** The environment variables that win over a key. */
const VARIABLES: Record<string, string[]> = {
  autoCompactWindow: ['CLAUDE_CODE_AUTO_COMPACT_WINDOW'],
  model: ['ANTHROPIC_MODEL'],
  promptCacheTtl: ['CLAUDE_CODE_PROMPT_CACHE_TTL', 'FORCE_PROMPT_CACHING_5M'],
  subagentPromptCacheTtl: ['CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL', 'FORCE_PROMPT_CACHING_5M'],
};

const userFile = (): string => claudePath('settings.json');
const localFile = (project: string): string => join(project, '.claude', 'settings.local.json');

/** What a file has under another name than the key's: a variable, or one model's own value. */
function indirectRivals(file: string, settings: unknown, key: string): Rival[] {
  const models = Object.keys(fieldsOf(valueIn(settings, ['modelSettings'])));
  const paths = [
    ...(VARIABLES[key] ?? []).map((name) => ['env', name]),
    ...models.map((model) => ['modelSettings', model, key]),
  ];
  return paths.map((path) => ({ source: `${path.join('.')} in ${file}`, value: valueIn(settings, path) }));
}

/** Each of these stops all automatic compaction, whatever its window. */
const NO_COMPACTION = ['DISABLE_AUTO_COMPACT', 'DISABLE_COMPACT'];
const isSwitchedOn = (value: unknown): boolean => /^(1|true|yes|on)$/i.test(String(value).trim());

function compactionSwitches(files: string[]): Rival[] {
  const inFile = (file: string): string[] => {
    const settings = readSettings(file, 'json');
    const variables = NO_COMPACTION.filter((name) => isSwitchedOn(valueIn(settings, ['env', name])));
    const keys = valueIn(settings, ['autoCompactEnabled']) === false ? ['autoCompactEnabled'] : [];
    return [...keys, ...variables.map((name) => `env.${name}`)].map((key) => `${key} in ${file}`);
  };
  const variables = NO_COMPACTION.filter((name) => isSwitchedOn(process.env[name]));
  return [...files.flatMap(inFile), ...variables.map((name) => `the environment variable ${name}`)].map((source) => ({
    source,
    value: 'off',
  }));
}

const COMPACT_PERCENT = 'CLAUDE_AUTOCOMPACT_PCT_OVERRIDE';

/** This variable scales the window. Advice allows for the value in the user's own file, and for no other. */
function otherPercents(files: string[]): Rival[] {
  const percentIn = (file: string): unknown => valueIn(readSettings(file, 'json'), ['env', COMPACT_PERCENT]);
  const own = percentIn(userFile());
  return [
    ...files.map((file) => ({ source: `env.${COMPACT_PERCENT} in ${file}`, value: percentIn(file) })),
    { source: `the environment variable ${COMPACT_PERCENT}`, value: own ?? (process.env[COMPACT_PERCENT] || null) },
  ].filter(({ value }) => String(value) !== String(own));
}

async function rivals(path: string[], folders: string[], _isDryRun: boolean, project?: string): Promise<Rival[]> {
  const key = path.join('.');
  const projects = [...new Set(folders.flatMap(projectFolders))].flatMap((folder) =>
    ['settings.local.json', 'settings.json'].map((name) => join(folder, '.claude', name)),
  );
  // Claude Code keeps in remote-settings.json what an organisation sets from its server.
  const above = [...managedFiles(), claudePath('remote-settings.json'), ...projects];
  const notAbove = [
    userFile(),
    ...(project ? [localFile(project), ...projects.filter((file) => !file.endsWith('.local.json'))] : []),
  ];
  const inFile = (file: string): Rival[] => {
    const settings = readSettings(file, 'json');
    if (!settings) return [];
    if (key === 'permissions.deny' && settings.allowManagedPermissionRulesOnly === true)
      return [{ source: `allowManagedPermissionRulesOnly in ${file}`, value: true }];
    const isOwn = notAbove.some((other) => targetOf(file) === targetOf(other));
    return [
      ...(isOwn ? [] : [{ source: file, value: valueIn(settings, path) }]),
      ...indirectRivals(file, settings, key),
    ];
  };
  return [
    ...[...above, userFile()].flatMap(inFile),
    ...(VARIABLES[key] ?? []).map((name) => ({
      source: `the environment variable ${name}`,
      value: process.env[name] || null,
    })),
    ...(key === 'autoCompactWindow'
      ? [...compactionSwitches([...above, userFile(), claudeStateFile()]), ...otherPercents(above)]
      : []),
  ];
}

export const claudeSettingsFile: SettingsFile = {
  path: userFile,
  projectPath: localFile,
  homeVariable: 'CLAUDE_CONFIG_DIR',
  syntax: 'json',
  writable: WRITABLE,
  rivals,
};
