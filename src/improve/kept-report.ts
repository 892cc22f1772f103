// Keeps the latest advice, so that a command which is run all day need not replay a large history each time.

import { hash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { loadPricing } from '../analyze/cost/pricing.ts';
import { DEFAULT_DAYS } from '../analyze/slice.ts';
import { type LogFiles, listLog } from '../analyze/tables/log-files.ts';
import { recordsBetween } from '../log/store.ts';
import { Cache } from '../system/cache.ts';
import { bytesIn, collect, listFilesUnder, stampOfFile } from '../system/files.ts';
import { claudeManagedPath, claudePath, codexPath, tandemPath } from '../system/home.ts';
import { DAY_MS, isoTime, isRecent, utcDay } from '../system/time.ts';
import type { FullAdvice, Report, ReportOptions } from './report.ts';

/** A log of this size has some 10,000 requests, and advice on it takes too little time for a report to reuse. */
const SMALL_LOG_BYTES = 2 ** 20;
/** Of the part of the log that the advice was about. */
const MUCH_GROWTH = 0.1;

const AGENT_VARIABLES =
  /^(ANTHROPIC|BASH_MAX|CLAUDE_(AUTO|CODE_(?!SESSION|ENTRY|SSE))|DISABLE|ENABLE|FORCE_PROMPT|MAX)/;
const PROJECT_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json', '.codex/config.toml'];

interface Kept {
  /** The options, as JSON. */
  asked: string;
  terms: string;
  advice: FullAdvice;
  advisedAt: number;
  /** Of the log at that time: all of it, and the days of the window. */
  bytes: number;
  windowBytes: number;
  /** The latest report with this advice, and how many sessions since the day of the advice it knew. */
  report: Report;
  sessions: number;
}

const USUAL = new Cache('advice', z.custom<Kept>());
/** Plain `tandem` shows the advice for the default options, which a report with others must not push out. */
const OTHER = new Cache('advice-other', z.custom<Kept>());

/** What advice depends on besides the log: Tandem's settings, prices and decisions, and the agents' settings. */
function termsOf({ usage }: Report, bytes: number): string {
  const paths = [
    tandemPath('config.json'),
    ...listFilesUnder(tandemPath('improvements')),
    ...listFilesUnder(tandemPath('routines')),
    ...(bytes < SMALL_LOG_BYTES ? [tandemPath('threads')] : []),
    claudePath('settings.json'),
    claudePath('remote-settings.json'),
    ...listFilesUnder(claudeManagedPath()),
    codexPath('config.toml'),
    codexPath('hooks.json'),
    ...usage.projects.flatMap(({ project }) => (project ? PROJECT_SETTINGS.map((file) => join(project, file)) : [])),
  ];
  const variables = Object.entries(process.env).filter(([name]) => AGENT_VARIABLES.test(name));
  return hash(
    'sha256',
    JSON.stringify([collect(paths, (path) => [path, stampOfFile(path)]), variables.sort(), loadPricing().terms]),
  );
}

const logBytes = ({ turns, requests }: LogFiles, since = ''): number =>
  bytesIn([...turns, ...requests].filter(({ day }) => day >= since));

function sessionsSince(time: number): number {
  return new Set(recordsBetween('"threadId"', time, Date.now() + DAY_MS).map(({ threadId }) => threadId)).size;
}

/** Advice holds for a day, under the same terms, while the log has grown by little. */
function holds(kept: Kept, bytes: number): boolean {
  const growth = bytes - kept.bytes;
  const isAlike = growth >= 0 && growth <= MUCH_GROWTH * kept.windowBytes;
  return isAlike && isRecent(kept.advisedAt, DAY_MS) && kept.terms === termsOf(kept.report, bytes);
}

/** A report whose figures and verdicts are always fresh. Its advice may be an earlier one's, and then has `advisedAt`. */
export async function currentReport(options: ReportOptions): Promise<Report> {
  const { buildReport } = await import('./report.ts');
  if (options.exports || options.unstored || options.rules) return buildReport(options);
  const { days, until, project, skill, agent, withDetail } = options;
  const asked = JSON.stringify({
    days: days === DEFAULT_DAYS ? undefined : days,
    until,
    project,
    skill,
    agent,
    withDetail: withDetail || undefined,
  });
  const cache = asked === '{}' ? USUAL : OTHER;
  const log = listLog();
  const [now, bytes] = [Date.now(), logBytes(log)];
  const known = bytes >= SMALL_LOG_BYTES ? cache.read() : undefined;
  const reused = known?.asked === asked && holds(known, bytes) ? known : undefined;
  const sessions = sessionsSince(reused?.advisedAt ?? now);

  let advice = reused?.advice;
  const built = await buildReport({
    ...options,
    adviseWith: async (adviseAnew) => (advice ??= await adviseAnew()),
  });
  const report = { ...built, advisedAt: reused && isoTime(reused.advisedAt) };
  if (advice && bytes > 0) {
    const basis = reused ?? {
      advisedAt: now,
      bytes,
      windowBytes: logBytes(log, utcDay(report.window.from)),
      terms: termsOf(report, bytes),
    };
    cache.write({ ...basis, asked, advice, sessions, report: { ...report, detail: undefined } });
  }
  return report;
}

/** The latest report with the default options, for its advice and what was saved. Its other figures may be behind. */
export function keptReport(log = listLog()): Report | undefined {
  const kept = USUAL.read();
  if (!kept || !holds(kept, logBytes(log))) return undefined;
  const hasSavedMore = kept.report.changes.length > 0 && kept.sessions !== sessionsSince(kept.advisedAt);
  return hasSavedMore ? undefined : { ...kept.report, advisedAt: isoTime(kept.advisedAt) };
}

/** For when the advice has been found to be out of date. */
export function forgetAdvice(): void {
  for (const cache of [USUAL, OTHER]) cache.remove();
}
