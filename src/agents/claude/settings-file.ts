// The keys of settings.json that advice may change, and the places whose settings win over that file.

import { join } from 'node:path';
import * as z from 'zod/mini';
import { readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { claudePath, claudeStateFile } from '../../system/home.ts';
import { targetOf } from '../../system/write.ts';
import { fieldsOf } from '../fields.ts';
import { projectFolders } from '../project-folders.ts';
import type { Rival, SettingsFile, WritableKey } from '../settings-file.ts';
import { managedFiles } from './managed.ts';

const size = z.int().check(z.positive());
const milliseconds = z.union([z.string().check(z.regex(/^\d+$/)), size]);
/** The limit is in characters and the log has bytes, of which some characters take several. */
const BYTES_PER_CHARACTER = 1.5;

const WRITABLE: WritableKey[] = [
  { path: ['autoCompactWindow'], values: size, sign: 'context' },
  { path: ['bashOutputMaxChars'], values: size, sign: 'toolOutput', bytesPerUnit: BYTES_PER_CHARACTER, tool: 'Bash' },
  { path: ['promptCacheTtl'], values: z.enum(['5m', '1h']), sign: 'cacheLifetime' },
  { path: ['fastMode'], values: z.boolean(), onlyTo: [null, false], sign: 'tier' },
  {
    path: ['skillOverrides', '*'],
    values: z.enum(['on', 'name-only', 'user-invocable-only']),
    onlyTo: ['user-invocable-only'],
  },
  { path: ['env', 'BASH_DEFAULT_TIMEOUT_MS'], values: milliseconds },
];

/** The environment variables that win over a key. */
const VARIABLES: Record<string, string[]> = {
  autoCompactWindow: ['CLAUDE_CODE_AUTO_COMPACT_WINDOW'],
  promptCacheTtl: ['CLAUDE_CODE_PROMPT_CACHE_TTL', 'FORCE_PROMPT_CACHING_5M'],
};

const userFile = (): string => claudePath('settings.json');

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

async function rivals(path: string[], folders: string[]): Promise<Rival[]> {
  const key = path.join('.');
  const projects = [...new Set(folders.flatMap(projectFolders))].flatMap((folder) =>
    ['settings.local.json', 'settings.json'].map((name) => join(folder, '.claude', name)),
  );
  // Claude Code keeps in remote-settings.json what an organisation sets from its server.
  const above = [...managedFiles(), claudePath('remote-settings.json'), ...projects];
  const inFile = (file: string): Rival[] => {
    const settings = readSettings(file, 'json');
    if (!settings) return [];
    const isOwn = targetOf(file) === targetOf(userFile());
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
    ...(key === 'autoCompactWindow' ? compactionSwitches([...above, userFile(), claudeStateFile()]) : []),
  ];
}

export const claudeSettingsFile: SettingsFile = {
  path: userFile,
  homeVariable: 'CLAUDE_CONFIG_DIR',
  syntax: 'json',
  writable: WRITABLE,
  rivals,
};
