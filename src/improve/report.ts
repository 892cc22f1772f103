import { agents } from '../agents/registry.ts';
import { type Advice, type AdviceInputs, advise } from '../analyze/advise.ts';
import type { Candidate } from '../analyze/candidate.ts';
import { type Detail, detailOf } from '../analyze/detail.ts';
import { currentAccounts, limitReadings } from '../analyze/limits.ts';
import { pastUse } from '../analyze/past-use.ts';
import { DEFAULT_DAYS, type Filter, isNarrowed } from '../analyze/slice.ts';
import { type Figures, summarize } from '../analyze/summary.ts';
import { exportFiles } from '../analyze/tables/export-files.ts';
import type { SkippedLine } from '../analyze/tables/lines.ts';
import { toolSumsIn } from '../analyze/threads/tools.ts';
import { sharesBy, type UsageFigures, usageIn } from '../analyze/usage.ts';
import { type Window, type WindowOptions, withWindow } from '../analyze/window.ts';
import { isAgentChange } from '../config/change.ts';
import { routineStore } from '../config/routines.ts';
import { readConfig } from '../config/store.ts';
import { lastLoggedDay } from '../log/store.ts';
import { isoTime } from '../system/time.ts';
import { inHomes, isOfThisHome } from './agent-settings/homes.ts';
import { agentSetting } from './agent-settings/read.ts';
import { readEdits } from './decisions/edits.ts';
import { readLedger, standingOf } from './decisions/ledger.ts';
import { experimentsIn, type WorthTesting, withLikelyCheck } from './experiments.ts';
import { withComparisonOffers } from './paired/offer.ts';
import { readComparisons } from './paired/record.ts';
import { type Payoff, payoffIn } from './quality/payoff.ts';
import type { SavedInAll } from './savings/verdict.ts';
import { withLimitShares } from './savings/weekly-limit.ts';
import { adviseTeam, type TeamAdvice } from './team.ts';
import { readTrials } from './trials/trial.ts';
import { isHeldBack, judgeChanges, verdictsNeedFrom, withTrackRecord } from './verdicts/changes.ts';
import type { JudgedChange } from './verdicts/verdict.ts';

const REPORT_VERSION = 2;
const MAX_LOCATED_LINES = 100;
/** Dividing more would slow a report noticeably, and is left to `tandem usage`. */
const MAX_REQUESTS_BY_TOOL = 30_000;

/** The whole result of an analysis. Every format is a pure function of it, and the JSON format is the thing itself. */
export interface Report extends Figures, TeamAdvice {
  /** Of the JSON format. It rises when a key is removed or changes its meaning, and not when one is added. */
  version: number;
  /** All use, delegated or direct. The other figures are of delegations. */
  usage: UsageFigures;
  window: { from: string; until: string; days: number };
  filter: Filter;
  /** The files that were read in place of the log. */
  exports?: string[];
  /** Only if the window of the user's own log holds no use: the log's latest UTC day, or null for an empty log. */
  lastLoggedDay?: string | null;
  /** For the HTML page, and no part of the JSON format. */
  detail?: Detail;
  /** Set when the advice is that of an earlier report. */
  advisedAt?: string;
  changes: JudgedChange[];
  /** By all changes together, whatever the window. Null until a session has begun since one. */
  saved: SavedInAll | null;
  /** What is worth a comparison. It is apart from the advice, and in none of its totals. */
  experiments: WorthTesting[];
  payoff: Payoff[];
  /** How many lines of the log are not rows, and where the first of them are. */
  skippedLines: number;
  skippedAt: SkippedLine[];
  /** One sentence for each stored file that could not be read. */
  problems: string[];
}

export interface ReportOptions extends WindowOptions, Pick<AdviceInputs, 'withValues' | 'rules' | 'only'> {
  /** Also list a tighter value of a setting whose verdict is still open. */
  withHeldBack?: boolean;
  /** Also gather what the HTML page draws. */
  withDetail?: boolean;
  /** Also divide the use by tool, which walks every request. */
  withTools?: boolean;
  /** Is shown the finished report while its tables are still there. */
  inspect?: (report: Report, window: Window) => Promise<void>;
  /** Stands between the report and the rules, and may answer without them. */
  adviseWith?: (adviseAnew: () => Promise<FullAdvice>) => Promise<FullAdvice>;
}

/** All that may be reused for a day. */
export type FullAdvice = Advice & Pick<Report, 'experiments'>;

type Assessment = TeamAdvice & Pick<Report, 'changes' | 'experiments' | 'saved' | 'problems'>;

function withNarrowEvidence(candidate: Candidate, { project, skill }: Filter): Candidate {
  const reachesFurther = project !== undefined || (skill !== undefined && candidate.skill !== skill);
  if (!reachesFurther || !candidate.changes.some((change) => change.kind === 'setting' || isAgentChange(change)))
    return candidate;
  const warning = 'The setting also reaches turns that this report leaves out.';
  return { ...candidate, caveat: [candidate.caveat, warning].filter(Boolean).join(' ') };
}

async function analyse(options: ReportOptions, judge: (window: Window) => Promise<Assessment>): Promise<Report> {
  const { project, skill, agent, exports, withDetail, days = DEFAULT_DAYS } = options;
  return withWindow(options, async (window, unread) => {
    // The totals come first, so that their memory is free again before the rules load the requests.
    const usage = await usageIn(window);
    if (options.withTools && usage.total.requests > 0 && usage.total.requests <= MAX_REQUESTS_BY_TOOL)
      usage.tools = sharesBy('tool', await toolSumsIn(window, []), usage.total);
    // Most people have none, and planning a query takes longer than running it.
    const hasDelegations =
      (await window.sql(`SELECT true FROM logged_turns WHERE origin <> 'direct' LIMIT 1`)).length > 0;
    const figures = await summarize(window, hasDelegations);
    const { candidates, problems, ...assessment } = await judge(window.with({ isEveryday: true }));
    const report: Report = {
      version: REPORT_VERSION,
      window: { from: isoTime(window.from), until: isoTime(window.until), days },
      filter: { project, skill, agent },
      exports: exports && exportFiles(exports).map(({ file }) => file),
      lastLoggedDay: exports || usage.total.tokens > 0 ? undefined : lastLoggedDay(),
      usage,
      ...figures,
      candidates: isNarrowed(options) ? candidates.map((found) => withNarrowEvidence(found, options)) : candidates,
      ...assessment,
      payoff: hasDelegations ? await payoffIn(window.with({ isEveryday: true })) : [],
      detail: withDetail ? await detailOf(window, hasDelegations) : undefined,
      skippedLines: unread.skipped.length,
      skippedAt: unread.skipped.slice(0, MAX_LOCATED_LINES),
      problems: [...unread.problems, ...problems],
    };
    await options.inspect?.(report, window);
    return report;
  });
}

export async function buildReport(options: ReportOptions = {}): Promise<Report> {
  if (options.exports)
    return analyse(options, async (window) => ({
      ...(await adviseTeam(window, options.withDetail)),
      changes: [],
      saved: null,
      experiments: [],
      problems: [],
    }));
  const config = readConfig();
  const decisions = readLedger();
  const routines = routineStore.list();
  const trials = readTrials();
  const compared = readComparisons();
  const edits = readEdits();
  const ledger = decisions.items;
  const { codex } = agents;
  const codexHasThread = (threadId: string): boolean => codex.threads.file(threadId) !== undefined;
  return analyse(
    {
      ...options,
      accounts: currentAccounts(),
      loadFrom: verdictsNeedFrom(ledger, trials.items, options.until),
    },
    async (window) => {
      const inputs = { window, config, ledger, edits: edits.items };
      const { changes, saved } = await judgeChanges([...trials.items, ...compared.items], inputs);
      const adviseAnew = async (): Promise<FullAdvice> => {
        const here = await inHomes(window);
        const advice = await advise(here, {
          config,
          decided: (id) => standingOf(ledger.filter(isOfThisHome), id, window.until),
          routines: routines.items,
          limits: limitReadings(window.until, { unstored: options.unstored?.rows, readsHistory: false }),
          codexHasThread,
          agentSetting,
          pastUse: pastUse(options.unstored),
          isHeldBack: (candidate) => isHeldBack(candidate, changes.filter(isOfThisHome), options.withHeldBack),
          only: options.only,
          rules: options.rules,
          withDetail: options.withDetail,
          withValues: options.withValues,
        });
        return {
          ...advice,
          experiments: options.rules || options.only ? [] : await experimentsIn(here, advice.spentUsd),
        };
      };
      const advice = await (options.adviseWith?.(adviseAnew) ?? adviseAnew());
      const candidates = await withComparisonOffers(advice.candidates, window, config.settings);
      const tracked = candidates.map((candidate) => withTrackRecord(candidate, changes));
      return {
        ...advice,
        ...(await withLimitShares({ ...advice, candidates: tracked, changes, saved }, window)),
        experiments: withLikelyCheck(advice.experiments),
        problems: [decisions, trials, compared, edits, routines].flatMap(({ problems }) => problems),
      };
    },
  );
}
