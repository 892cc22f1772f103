import { confirm } from '@clack/prompts';
import type { Command } from 'commander';
import type { Unstored } from '../../import/summary.ts';
import { chooseCandidate } from '../../improve/decisions/choose.ts';
import { findUnfinished } from '../../improve/paired/record.ts';
import {
  describeComparisonOutcome,
  describeComparisonPlan,
  describeComparisonProgress,
  outcomeOf,
} from '../../report/compare.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { UserError } from '../../system/errors.ts';
import { terminationSignal } from '../../system/process.ts';
import { estimateCost } from '../../workflows/compare/estimate.ts';
import type { Subject } from '../../workflows/compare/plan.ts';
import { DEFAULT_PAIRS, planComparison, subjectOf } from '../../workflows/compare/plan.ts';
import { runComparison } from '../../workflows/compare/run.ts';
import type { ImportFirstOptions } from '../import-first.ts';
import { importFirst, noImportOption } from '../import-first.ts';
import { formatOption, wholeNumber } from '../options.ts';
import type { Format } from '../output.ts';
import { printAs, printNotice } from '../output.ts';

interface Options extends ImportFirstOptions {
  pairs?: number;
  yes?: boolean;
  format: Format;
}

async function chooseSubject(words: string[], unstored: () => Promise<Unstored | undefined>): Promise<Subject> {
  const [reference = '', ...others] = words;
  const isId = others.length === 0 && (!reference.includes('=') || reference.startsWith('compare:'));
  if (!isId) return subjectOf(words);
  if (reference.startsWith('compare:')) return subjectOf(reference.slice('compare:'.length).split(','));
  const unfinished = findUnfinished(reference);
  if (unfinished) return unfinished;
  const { id, title, changes } = (await chooseCandidate(reference, {}, unstored)).candidate;
  return { candidateId: id, title, changes };
}

async function askToStart(): Promise<void> {
  if (!process.stdin.isTTY)
    throw new UserError('Nothing was run, since there is no terminal to ask in.', 'Pass --yes to accept the cost.');
  const answer = await confirm({ message: 'Run these reviews?', initialValue: false, output: process.stderr });
  if (answer !== true) throw new UserError('Cancelled.', 'Nothing was run.');
}

async function run(words: string[], options: Options): Promise<void> {
  refuseNestedTurn();
  const subject = await chooseSubject(words, () => importFirst(options));
  const planned = await planComparison(subject, process.cwd(), options.pairs);
  printNotice(describeComparisonPlan(planned, await estimateCost(planned, await importFirst(options))));
  if (!options.yes) await askToStart();
  // The reviewer inherits the environment, in which these name the repository that holds the answers.
  for (const name of ['PWD', 'OLDPWD', 'INIT_CWD', 'CLAUDE_PROJECT_DIR']) delete process.env[name];
  const result = await runComparison(planned, {
    signal: terminationSignal(),
    onPair: (comparison) => printNotice(describeComparisonProgress(comparison)),
  });
  printAs(options.format, outcomeOf(result), describeComparisonOutcome);
  if (result.pause) process.exitCode = 1;
}

export default function compare(command: Command): void {
  command
    .description("review past commits with today's settings and with a new model or effort, and judge the two")
    .argument('<change...>', "KEY=VALUE, as in effort=low or model=NAME, or a candidate's id or number")
    .option('--pairs <n>', `how many commits each side reviews (default: ${DEFAULT_PAIRS})`, wholeNumber(1))
    .option('-y, --yes', 'accept the estimated cost without being asked')
    .addOption(noImportOption())
    .addOption(formatOption())
    .action(run);
}
