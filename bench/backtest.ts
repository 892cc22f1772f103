// `npm run backtest -- FOLDER [SCRATCH]` prints the figures of "Verdicts on real histories" in docs/method.md.
// Each .tar.gz in FOLDER holds one person's .claude and .codex. SCRATCH keeps the imports for another run.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { max, median, sum } from 'simple-statistics';
import { importHistory } from '../src/import/import.ts';
import { FIT_MS, type LimitWeek, limitWeeks, MIN_POINTS, steadyRate } from '../src/improve/savings/weekly-limit.ts';
import { percent } from '../src/system/text.ts';
import { utcDay } from '../src/system/time.ts';
import {
  limited,
  type Outcome,
  REACHING_SESSIONS,
  splitHistory,
  unchanged,
  unseen,
  WORTH,
  withWholeHistory,
} from './backtest/splits.ts';

const TARGETS = { falseCalls: 0.05, found: 0.85 };

async function enter(archive: string, home: string): Promise<void> {
  const [CODEX_HOME, CLAUDE_CONFIG_DIR, TANDEM_HOME] = ['.codex', '.claude', '.tandem'].map((name) => join(home, name));
  Object.assign(process.env, { HOME: home, CODEX_HOME, CLAUDE_CONFIG_DIR, TANDEM_HOME });
  if (existsSync(TANDEM_HOME)) return;
  mkdirSync(home, { recursive: true });
  execFileSync('tar', ['-xzf', archive, '-C', home]);
  await importHistory();
}

interface Prediction {
  error: number;
  isSteady: boolean;
}

/** How far each busy week's points are from what the weeks before it predict, whether or not the product would say so. */
function predictions(weeks: LimitWeek[]): Prediction[] {
  const busy = weeks.filter(({ points }) => points >= MIN_POINTS);
  return busy.flatMap(({ from, points, usd }) => {
    console.error(`  week of ${utcDay(from)}: ${points} points for $${usd.toFixed(0)}`);
    const earlier = busy.filter((week) => week.from < from && week.from >= from - FIT_MS);
    if (earlier.length === 0) return [];
    const rate = sum(earlier.map((week) => week.points)) / sum(earlier.map((week) => week.usd));
    return { error: Math.abs((rate * usd) / points - 1), isSteady: steadyRate(earlier) !== undefined };
  });
}

const points = (share: number): string => (100 * share).toFixed(1);
const overstated = ({ verdict, share }: Outcome): number => (verdict.saved?.share ?? 0) - share;
const describe = (outcome: Outcome): string =>
  `${outcome.verdict.state}, ${points(outcome.verdict.saved?.share ?? 0)} against a true ${points(outcome.share)}`;

const [folder, kept] = process.argv.slice(2);
if (!folder) throw new Error('Name the folder that holds the histories.');
const scratch = resolve(kept ?? mkdtempSync(join(tmpdir(), 'tandem-backtest-')));
const states = { unchanged: [] as string[], unseen: [] as string[] };
const limits: { same: Outcome; redone: Outcome }[] = [];
const weeks: Prediction[] = [];
try {
  for (const name of readdirSync(folder).filter((file) => file.endsWith('.tar.gz'))) {
    console.error(name);
    await enter(join(folder, name), join(scratch, basename(name, '.tar.gz')));
    const splits = splitHistory();
    await withWholeHistory(Date.now(), async (window) => {
      weeks.push(...predictions(await limitWeeks(window.with({ filter: { agent: 'codex' } }))));
      for (const split of splits) {
        const verdicts = await unchanged(split, window);
        const watched = await unseen(split, window);
        states.unchanged.push(...verdicts.map(({ state }) => state));
        states.unseen.push(watched.state);
        const said = [...verdicts, watched].map(({ state, against }) => [state, ...against].join(' '));
        console.error(`  ${split.agent} ${utcDay(split.at)}: ${said.join(', ')}`);
      }
    });
    for (const split of splits) {
      const found = await limited(split);
      if (!found) continue;
      limits.push(found);
      const reach = `${found.same.reaching} sessions reach ${found.same.limit}`;
      console.error(
        `  ${split.agent} ${utcDay(split.at)}, ${reach}: ${describe(found.same)}; redone: ${describe(found.redone)}`,
      );
    }
  }
} finally {
  if (!kept) rmSync(scratch, { recursive: true, force: true });
}

const part = (hits: boolean[]): number => hits.filter(Boolean).length / hits.length;
const tally = (hits: boolean[]): string =>
  `${hits.filter(Boolean).length} of ${hits.length} (${percent(part(hits) || 0)})`;
const spread = (shares: number[]): string =>
  shares.length > 0 ? `${points(median(shares))} in the median, ${points(max(shares))} at most` : 'none';
const isImproved = ({ verdict }: Outcome): boolean => verdict.state === 'improved';
const isCalled = (state: string): boolean => state === 'improved' || state === 'worse';
const holdsTruth = ({ verdict: { saved }, share }: Outcome): boolean => saved?.low <= share && share <= saved?.high;

function printLimits(title: string, found: typeof limits): boolean[] {
  const [same, redone] = [found.map((one) => one.same), found.map((one) => one.redone)];
  const reached = same.filter(({ reaching }) => reaching === REACHING_SESSIONS).map(isImproved);
  console.log(`${title} is improved: ${tally(same.map(isImproved))}
  Where ${REACHING_SESSIONS} sessions reach it: ${tally(reached)}
  Points of error: ${spread(same.map((outcome) => Math.abs(overstated(outcome))))}
  The range holds the truth: ${tally(same.map(holdsTruth))}
  With a fifth of the work redone, it is improved: ${tally(redone.map(isImproved))}
  Points overstated then: ${spread(redone.map(overstated))}`);
  return reached;
}

const falseCalls = [states.unchanged, states.unseen].map((some) => some.map(isCalled));
console.log(`Replayed on real histories:
Nothing changed, and the verdict is improved or worse: ${tally(falseCalls[0])}
  For a change that is only watched for harm: ${tally(falseCalls[1])}`);
const [about, smaller] = [true, false].map((is) => limits.filter(({ same }) => same.share >= WORTH.about === is));
const found = printLimits('A limit worth about 20%', about);
printLimits('A smaller limit', smaller);
const errorsIf = (isSteady: boolean): number[] =>
  weeks.flatMap((week) => (week.isSteady === isSteady ? week.error : []));
console.log(`Busy weeks of Codex's limit that follow a steady rate: ${errorsIf(true).length} of ${weeks.length}
  Percent of error: ${spread(errorsIf(true))}
  Percent of error in the others, had a figure been given: ${spread(errorsIf(false))}`);
if (falseCalls.some((calls) => part(calls) > TARGETS.falseCalls) || part(found) < TARGETS.found) process.exitCode = 1;
