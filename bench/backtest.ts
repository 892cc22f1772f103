// `npm run backtest -- FOLDER [SCRATCH]` prints the figures of "Verdicts on real histories" in docs/method.md.
// Each .tar.gz in FOLDER holds one person's .claude and .codex. SCRATCH keeps the imports for another run.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { max, median } from 'simple-statistics';
import { importHistory } from '../src/import/import.ts';
import { FIT_MS, type LimitWeek, limitWeeks, MIN_POINTS, steadyRate } from '../src/improve/savings/weekly-limit.ts';
import { percent } from '../src/system/text.ts';
import { utcDay } from '../src/system/time.ts';
import { limited, type Outcome, splitHistory, unchanged, withWholeHistory } from './backtest/splits.ts';

const TARGETS = { falseCalls: 0.05, found: 0.85 };

async function enter(archive: string, home: string): Promise<void> {
  const [CODEX_HOME, CLAUDE_CONFIG_DIR, TANDEM_HOME] = ['.codex', '.claude', '.tandem'].map((name) => join(home, name));
  Object.assign(process.env, { HOME: home, CODEX_HOME, CLAUDE_CONFIG_DIR, TANDEM_HOME });
  if (existsSync(TANDEM_HOME)) return;
  mkdirSync(home, { recursive: true });
  execFileSync('tar', ['-xzf', archive, '-C', home]);
  await importHistory();
}

/** How far each busy week's points are from what the weeks before it predict. Undefined where they predict nothing. */
function limitErrors(weeks: LimitWeek[]): (number | undefined)[] {
  return weeks
    .filter(({ points }) => points >= MIN_POINTS)
    .map(({ from, points, usd }) => {
      const rate = steadyRate(weeks.filter((week) => week.from < from && week.from >= from - FIT_MS));
      console.error(`  week of ${utcDay(from)}: ${points} points for $${usd.toFixed(0)}`);
      return rate && (100 * rate * usd) / points - 1;
    });
}

const points = (share: number): string => (100 * share).toFixed(1);
const overstated = ({ verdict, share }: Outcome): number => (verdict.saved?.share ?? 0) - share;
const describe = (outcome: Outcome): string =>
  `${outcome.verdict.state}, ${points(outcome.verdict.saved?.share ?? 0)} against a true ${points(outcome.share)}`;

const [folder, kept] = process.argv.slice(2);
if (!folder) throw new Error('Name the folder that holds the histories.');
const scratch = resolve(kept ?? mkdtempSync(join(tmpdir(), 'tandem-backtest-')));
const [states, same, redone, errors]: [string[], Outcome[], Outcome[], (number | undefined)[]] = [[], [], [], []];
try {
  for (const name of readdirSync(folder).filter((file) => file.endsWith('.tar.gz'))) {
    console.error(name);
    await enter(join(folder, name), join(scratch, basename(name, '.tar.gz')));
    const splits = splitHistory();
    await withWholeHistory(Date.now(), async (window) => {
      errors.push(...limitErrors(await limitWeeks(window.with({ filter: { agent: 'codex' } }))));
      for (const split of splits) {
        const verdicts = await unchanged(split, window);
        states.push(...verdicts.map(({ state }) => state));
        console.error(
          `  ${split.agent} ${utcDay(split.at)}: ${verdicts.map((one) => [one.state, ...one.against].join(' '))}`,
        );
      }
    });
    for (const split of splits) {
      const found = await limited(split);
      if (!found) continue;
      same.push(found.same);
      redone.push(found.redone);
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
const falseCalls = states.map((state) => state === 'improved' || state === 'worse');
const predicted = errors.filter((error) => error !== undefined);
console.log(`Replayed on real histories:
Nothing changed, and the verdict is improved or worse: ${tally(falseCalls)}
A limit worth about 20% is improved: ${tally(same.map(isImproved))}
  Points of error: ${spread(same.map((outcome) => Math.abs(overstated(outcome))))}
  The range holds the truth: ${tally(same.map(({ verdict: { saved }, share }) => saved?.low <= share && share <= saved?.high))}
With a fifth of the work redone, it is improved: ${tally(redone.map(isImproved))}
  Points overstated: ${spread(redone.map(overstated))}
Busy weeks of Codex's limit with a steady rate before them: ${predicted.length} of ${errors.length}
  Percent of error: ${spread(predicted.map(Math.abs))}`);
if (part(falseCalls) > TARGETS.falseCalls || part(same.map(isImproved)) < TARGETS.found) process.exitCode = 1;
