import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { CodexModel } from '../../agents/codex/queries.ts';
import { valueAt, withValue } from '../../config/keys.ts';
import { settingsSchema } from '../../config/settings.ts';
import type { StoredSettings } from '../../config/store.ts';
import { readJson } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { OLDER_TOOL } from '../../system/older-spellings.ts';
import { type Answers, settingsWith } from '../answers.ts';
import { currentProfile, skillFile, subagentFile } from '../locations.ts';
import { QUESTIONS, type Question } from '../questions.ts';

const names = z._default(z.array(z.string()), []);
const configSchema = z.object({
  choices: z._default(z.record(z.string(), z.unknown()), {}),
  installed: z.prefault(z.object({ skills: names, agents: names, agent: z.nullish(z.string()) }), {}),
});

/** What codex-on-claude left on this machine. Tandem only ever reads its folder. */
export interface OldSetup {
  folder: string;
  settings: StoredSettings;
  /** Its skills and subagents. */
  files: string[];
}

export function findOldSetup(): OldSetup | undefined {
  // codex-on-claude ignores CLAUDE_CONFIG_DIR, so ~/.claude is searched too.
  const folder = [claudePath(), join(homedir(), '.claude')].map((root) => join(root, OLDER_TOOL)).find(existsSync);
  if (!folder) return undefined;
  const { choices: settings, installed } =
    readJson(join(folder, 'config.json'), configSchema) ?? configSchema.parse({});
  const plain = (list: string[]): string[] => list.flatMap((name) => name.match(/^([\w-]+)(\.md)?$/)?.[1] ?? []);
  const files = [
    ...plain(installed.skills).map((name) => skillFile(currentProfile(), name)),
    ...plain([...installed.agents, installed.agent ?? '']).map((name) => subagentFile(currentProfile(), name)),
  ];
  return { folder, settings, files };
}

export interface CarriedSettings {
  answers: Answers;
  /** One sentence for each choice that stays behind. */
  dropped: string[];
}

/** The wizard does not ask about Cerberus's tuning, but it is carried over too. */
const CARRIED: ({ key: string } & Pick<Question, 'title' | 'offered'>)[] = [
  ...QUESTIONS,
  { key: 'cerberusConfig', title: 'Cerberus tuning' },
];

/** codex-on-claude turns the paid probe on by default, so it is carried over only if the user's mode ran it. */
const isUnaskedProbe = (key: string, { usageMode }: StoredSettings): boolean =>
  key === 'autoTier2LLMProbe' && usageMode !== 'auto';

/** The old settings that are still valid, and that Tandem has no value of its own for. */
export function carriedSettings(
  old: OldSetup,
  stored: StoredSettings,
  catalog: CodexModel[] | undefined,
): CarriedSettings {
  const carried: CarriedSettings = { answers: {}, dropped: [] };
  for (const { key, title, offered } of CARRIED) {
    const value = valueAt(old.settings, key);
    if (value === undefined || valueAt(stored, key) !== undefined || isUnaskedProbe(key, old.settings)) continue;
    const drop = (reason: string): number =>
      carried.dropped.push(`${title} ${JSON.stringify(value)} is not carried over: ${reason}.`);
    const listed = catalog && offered?.(settingsWith(stored, carried.answers), catalog);
    if (!settingsSchema.safeParse(withValue({}, key, value)).success) drop('it is not a valid value');
    else if (listed && !listed.includes(String(value))) drop('Codex no longer lists it');
    else if (offered && !catalog && key.endsWith('.id')) drop('Codex could not be asked whether it still has it');
    else carried.answers[key] = value;
  }
  return carried;
}
