// Where Tandem and the agents keep their state, and how long each thing in Tandem's home is kept.

import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { ageOf, listFolder } from './files.ts';
import { DAY_MS, WEEK_MS } from './time.ts';
import { clearDrafts, isLeftBehind, removePath, removeScratch } from './write.ts';

interface Keeping {
  /** An entry goes once it has not changed for this long. */
  forMs?: number;
  /** Only the entries with such a name expire. */
  only?: RegExp;
  /** Each entry is named after a process, and goes when that has ended. */
  withProcess?: boolean;
  /** The installer takes its own files out. In a folder such as ~/.local, the rest are someone else's. */
  isShared?: boolean;
}

const FOR_GOOD: Keeping = {};

/** All that Tandem keeps in its home. A path that is not listed here does not compile. */
export const PLACES = {
  // The home itself, where a killed writer of the next two can leave a draft.
  '': { isShared: true },
  'config.json': FOR_GOOD,
  'fingerprint.key': FOR_GOOD,
  logs: FOR_GOOD,
  requests: FOR_GOOD,
  threads: FOR_GOOD,
  improvements: FOR_GOOD,
  'improvements/trials': FOR_GOOD,
  'improvements/edits': FOR_GOOD,
  'improvements/comparisons': FOR_GOOD,
  routines: FOR_GOOD,
  watches: FOR_GOOD,
  companions: FOR_GOOD,
  consensus: FOR_GOOD,
  reports: FOR_GOOD,
  // A job that a request id names is that request's receipt, and stays.
  jobs: { forMs: 2 * WEEK_MS, only: /^j[0-9a-f]+\.json$/ },
  checkpoints: { forMs: 2 * WEEK_MS, only: /^[0-9a-f]{12}$/ },
  'install.json': FOR_GOOD,
  runtime: { isShared: true },
  bin: { isShared: true },
  backups: FOR_GOOD,
  // Deleting cache/ or run/ loses no record.
  cache: FOR_GOOD,
  'cache/import': FOR_GOOD,
  run: FOR_GOOD,
  'run/collab': { forMs: 2 * WEEK_MS },
  'run/traces': { forMs: 2 * WEEK_MS },
  'run/budgets': { forMs: WEEK_MS },
  'run/context': { forMs: WEEK_MS },
  'run/spending': { forMs: 2 * DAY_MS },
  // A background task dies with its session, and then no notification comes.
  'run/pending': { forMs: DAY_MS },
  'run/cancel': { forMs: DAY_MS },
  'run/quota': { forMs: WEEK_MS },
  'run/awaited': { forMs: 2 * WEEK_MS },
  'run/rights': { forMs: 4 * WEEK_MS },
  'run/listeners': { forMs: 3 * WEEK_MS },
  'run/holds': { forMs: DAY_MS },
  'run/inboxes': { withProcess: true },
  'run/agents': { withProcess: true },
  'run/shadows': { withProcess: true },
  'run/copies': { withProcess: true },
  'run/waiters': { withProcess: true },
  'run/leases': FOR_GOOD,
  'run/locks': FOR_GOOD,
  'run/panes': FOR_GOOD,
} satisfies Record<string, Keeping>;

export type HomeEntry = keyof typeof PLACES;

function stateFolder(variable: string, defaultName: string): string {
  return resolve(process.env[variable] || join(homedir(), defaultName));
}

export function tandemPath(...parts: [] | [HomeEntry, ...string[]]): string {
  return join(stateFolder('TANDEM_HOME', '.tandem'), ...parts);
}

export function claudePath(...parts: string[]): string {
  return join(stateFolder('CLAUDE_CONFIG_DIR', '.claude'), ...parts);
}

/** Claude Code's own state, which lies beside its folder unless that has been moved. */
export const claudeStateFile = (): string =>
  join(process.env.CLAUDE_CONFIG_DIR ? claudePath() : homedir(), '.claude.json');

/** Where an organisation puts the settings that Claude Code's users cannot change. */
export function claudeManagedPath(...parts: string[]): string {
  const folders: Record<string, string> = {
    darwin: '/Library/Application Support/ClaudeCode',
    win32: 'C:/Program Files/ClaudeCode',
  };
  return join(folders[process.platform] ?? '/etc/claude-code', ...parts);
}

export function codexPath(...parts: string[]): string {
  return join(stateFolder('CODEX_HOME', '.codex'), ...parts);
}

function hasExpired(place: HomeEntry, name: string): boolean {
  const { forMs, only, withProcess }: Keeping = PLACES[place];
  // A name with a leading dot is the draft of a write, which may be under way.
  if (withProcess) return !name.startsWith('.') && isLeftBehind(tandemPath(place, name), name.replace(/\.json$/, ''));
  return forMs !== undefined && (only?.test(name) ?? true) && ageOf(tandemPath(place, name)) > forMs;
}

/** Removes what has expired, and what killed processes left. What cannot be removed now stays for the next time. */
export function sweep(places = Object.keys(PLACES) as HomeEntry[]): void {
  // Listing a large catalog would slow every command, and nothing in it expires.
  for (const place of places.filter((place) => place !== 'threads' && !place.includes('.'))) {
    try {
      const names = listFolder(tandemPath(place));
      clearDrafts(tandemPath(place), names);
      for (const name of names) if (hasExpired(place, name)) removeScratch(tandemPath(place, name));
    } catch {
      // A command must not fail because the home is read-only.
    }
  }
}

/** TANDEM_HOME may name a folder that holds other things too, and then only what Tandem writes is removed. */
export function purgeHome(): void {
  const home = tandemPath();
  const own = Object.entries<Keeping>(PLACES).flatMap(([place, { isShared }]) => (isShared ? [] : place));
  for (const name of basename(home) === '.tandem' ? listFolder(home) : own) removePath(join(home, name));
  clearDrafts(home);
  if (listFolder(home).length === 0) removePath(home);
}
