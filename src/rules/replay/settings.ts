// Turns an agent's settings into `Mechanics`, the parameters of a replay. Defaults were measured on the pinned
// versions.
import { SUBAGENT_WAIT_KEYS, SUBAGENT_WAIT_MS, SUBAGENT_WAIT_TABLE } from '../../config/poll-waits.ts';
import { PREMIUM_TIERS } from '../../log/request.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { CACHE_MS } from './assumptions.ts';
import type { Mechanics } from './fixes.ts';

/** The key behind each of the mechanics. */
export const KEYS = {
  codex: {
    compactAt: ['model_auto_compact_token_limit'],
    outputCap: ['tool_output_token_limit'],
    isPremiumTier: ['service_tier'],
    waitsForSubagents: [...SUBAGENT_WAIT_TABLE, SUBAGENT_WAIT_KEYS[0]],
    asksUser: ['approvals_reviewer'],
  },
  claude: {
    compactAt: ['autoCompactWindow'],
    outputCap: ['bashOutputMaxChars'],
    readCap: ['env', 'CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS'],
    cacheMs: ['promptCacheTtl'],
    subagentCacheMs: ['subagentPromptCacheTtl'],
    isPremiumTier: ['fastMode'],
  },
} satisfies Record<AgentName, Partial<Record<keyof Mechanics, string[]>>>;

export const mechanicOf = (agent: AgentName, path: string[]): keyof Mechanics | undefined =>
  Object.entries(KEYS[agent]).find(([, key]) => key.join() === path.join())?.[0] as keyof Mechanics | undefined;

export const COMPACT_PERCENT = ['env', 'CLAUDE_AUTOCOMPACT_PCT_OVERRIDE'];

/** The window of Claude Code's current models when none is set. A larger value raises it. */
export const CLAUDE_WINDOW = 400_000;
export const LARGEST_CLAUDE_WINDOW = 1_000_000;
/** Claude Code keeps this much of its window for the answer, and compacts a little before the rest is full. */
const CLAUDE_RESERVE = { answer: 20_000, early: 13_000 };
export const DEFAULT_CAPS = { codex: { outputCap: 10_000 }, claude: { outputCap: 30_000, readCap: 25_000 } };

/** Reads one key. Null if it is not set. */
export type Setting = (path: string[]) => unknown;

/** Variables under Claude Code's `env` hold their numbers as text. */
const positive = (value: unknown): number | undefined => (Number(value) > 0 ? Number(value) : undefined);

const lifetimeOf = (value: unknown): number | undefined =>
  value === '1h' ? CACHE_MS.long : value === '5m' ? CACHE_MS.short : undefined;

function claudeCompactsAt(setting: Setting, defaultWindow: number): number {
  const usable = (positive(setting(KEYS.claude.compactAt)) ?? defaultWindow) - CLAUDE_RESERVE.answer;
  const percent = positive(setting(COMPACT_PERCENT)) ?? 100;
  return Math.min(usable - CLAUDE_RESERVE.early, (usable * percent) / 100);
}

/** What a session that starts under these settings does. What is left out depends on the model or the account. */
export function mechanicsOf(agent: AgentName, setting: Setting, defaultWindow = CLAUDE_WINDOW): Mechanics {
  const outputCap = positive(setting(KEYS[agent].outputCap)) ?? DEFAULT_CAPS[agent].outputCap;
  const tier = setting(KEYS[agent].isPremiumTier);
  const isPremiumTier = tier === null ? undefined : tier === true || PREMIUM_TIERS.includes(String(tier));
  const mechanics: Mechanics =
    agent === 'codex'
      ? {
          compactAt: positive(setting(KEYS.codex.compactAt)),
          waitsForSubagents: (positive(setting(KEYS.codex.waitsForSubagents)) ?? 0) >= SUBAGENT_WAIT_MS,
          asksUser: setting(KEYS.codex.asksUser) === 'user' || undefined,
        }
      : {
          compactAt: claudeCompactsAt(setting, defaultWindow),
          readCap: positive(setting(KEYS.claude.readCap)) ?? DEFAULT_CAPS.claude.readCap,
          cacheMs: lifetimeOf(setting(KEYS.claude.cacheMs)),
          subagentCacheMs: lifetimeOf(setting(KEYS.claude.subagentCacheMs)),
        };
  return definedIn({ ...mechanics, outputCap, isPremiumTier });
}

const definedIn = (mechanics: Mechanics): Mechanics =>
  Object.fromEntries(Object.entries(mechanics).filter(([, value]) => value !== undefined));

/** The settings with one key changed. */
export const withKey =
  (setting: Setting, path: string[], value: unknown): Setting =>
  (wanted) =>
    wanted.join() === path.join() ? value : setting(wanted);
