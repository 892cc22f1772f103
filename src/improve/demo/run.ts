import { join } from 'node:path';
import type { Candidate } from '../../analyze/candidate.ts';
import { skillSettings } from '../../config/settings.ts';
import { readConfig, updateSettings } from '../../config/store.ts';
import { importHistory } from '../../import/import.ts';
import { mechanicsOf } from '../../rules/replay/settings.ts';
import { DAY_MS, WEEK_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { agentSetting } from '../agent-settings/read.ts';
import { applyCandidates } from '../decisions/decide.ts';
import { buildReport, type Report } from '../report.ts';
import { leaveRecords, SAMPLE_MODELS } from './records.ts';
import { leaveSessions } from './session-records.ts';
import { sampleSessions } from './sessions.ts';
import { SAMPLE_EFFORT, SAMPLE_TIMEOUT_MS, sampleDay } from './week.ts';

const DAYS_BEFORE = [0, 1, 2];
const DAYS_AFTER = [3, 4, 5, 6];
const TAKEN_ADVICE = ['late-compaction:codex', 'effort-too-high:codex-review'];
/** About where Codex compacts when no limit is set. */
const CODEX_LIMIT = 240_000;

const SAMPLE_PRICES = {
  [SAMPLE_MODELS.codex]: { input: 5, cachedInput: 0.5, output: 30 },
  [SAMPLE_MODELS.claude]: { input: 5, cachedInput: 0.5, output: 25 },
};

export interface Demo {
  /** The advice that the sample's user took, and after how many days. */
  applied: Candidate[];
  appliedAfterDays: number;
  report: Report;
}

/** The variables that keep Tandem, and all that it reads, inside `folder`. */
export function scratchHome(folder: string): Record<string, string> {
  return {
    TANDEM_HOME: join(folder, 'tandem'),
    CODEX_HOME: join(folder, 'codex'),
    CLAUDE_CONFIG_DIR: join(folder, 'claude'),
  };
}

const limitOf = (agent: AgentName): number =>
  mechanicsOf(agent, (path) => agentSetting(agent, path)).compactAt ?? CODEX_LIMIT;

async function liveThrough(weekStartMs: number, days: number[]): Promise<void> {
  const { settings } = readConfig();
  for (const day of days) {
    const turns = sampleDay(weekStartMs, day, (skill) => skillSettings(settings, skill).effort ?? SAMPLE_EFFORT);
    leaveRecords(`day-${day}`, turns);
    leaveSessions(sampleSessions(weekStartMs, day, limitOf));
  }
  await importHistory();
}

/** Imports a sample week, applies some of its advice and reports. It moves this process's home to `folder`. */
export async function runDemo(folder: string): Promise<Demo> {
  Object.assign(process.env, scratchHome(folder));
  const weekStartMs = Date.now() - WEEK_MS;
  const midweek = weekStartMs + DAYS_BEFORE.length * DAY_MS;
  await updateSettings(() => ({ timeoutMs: SAMPLE_TIMEOUT_MS, prices: SAMPLE_PRICES }));

  await liveThrough(weekStartMs, DAYS_BEFORE);
  const applied = (await buildReport({ until: midweek, only: TAKEN_ADVICE })).candidates;
  if (applied.length < TAKEN_ADVICE.length) throw new Error(`The sample week no longer raises ${TAKEN_ADVICE}.`);
  await applyCandidates(
    applied.map((candidate) => ({ candidate, asOf: midweek })),
    { at: midweek },
  );

  await liveThrough(weekStartMs, DAYS_AFTER);
  return { applied, appliedAfterDays: DAYS_BEFORE.length, report: await buildReport({ days: 7, withDetail: true }) };
}
