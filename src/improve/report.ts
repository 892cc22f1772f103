import { findRollout } from '../agents/codex/rollout/files.ts';
import { type Advice, advise } from '../analyze/advise.ts';
import { type SkillTotals, type Summary, summarize, totalsBySkill } from '../analyze/summary.ts';
import type { SkippedLine } from '../analyze/tables/rows.ts';
import { type WindowOptions, withWindow } from '../analyze/window.ts';
import { readConfig } from '../config/store.ts';
import { readLedger } from '../decisions/ledger.ts';
import { readTrials } from '../decisions/trial-store.ts';
import { readRoutines } from '../routines/store.ts';
import { isoTime } from '../system/time.ts';
import { evidenceFrom, judgeChanges, withTrackRecord } from './verdicts/changes.ts';
import type { JudgedChange } from './verdicts/verdict.ts';

const MAX_LOCATED_LINES = 100;

/** The whole result of an analysis. Every format is a pure function of it, and the JSON format is the thing itself. */
export interface Report extends Advice {
  window: { from: string; until: string; days: number };
  summary: Summary;
  skills: SkillTotals[];
  changes: JudgedChange[];
  /** How many lines of the log are not rows, and where the first of them are. */
  skippedLines: number;
  skippedAt: SkippedLine[];
  /** One sentence for each stored file that could not be read. */
  problems: string[];
}

export async function buildReport(options: WindowOptions = {}): Promise<Report> {
  const config = readConfig();
  const decisions = readLedger();
  const routines = readRoutines();
  const trials = readTrials();
  const ledger = decisions.items;
  const codexHasThread = (threadId: string): boolean => findRollout(threadId) !== undefined;
  const report = await withWindow({ ...options, loadFrom: evidenceFrom(ledger) }, async (window) => ({
    window: { from: isoTime(window.from), until: isoTime(window.until), days: window.days },
    summary: await summarize(window),
    skills: await totalsBySkill(window),
    ...(await advise(window, { config, ledger, routines: routines.items, codexHasThread })),
    changes: await judgeChanges(trials.items, { window, config, ledger }),
    skippedLines: window.skipped.length,
    skippedAt: window.skipped.slice(0, MAX_LOCATED_LINES),
    problems: [...window.problems, ...decisions.problems, ...trials.problems, ...routines.problems],
  }));
  return { ...report, candidates: report.candidates.map((candidate) => withTrackRecord(candidate, report.changes)) };
}
