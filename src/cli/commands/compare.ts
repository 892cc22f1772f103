import { confirm } from '@clack/prompts';
import type { Command } from 'commander';
import { chooseCandidate } from '../../improve/decisions/choose.ts';
import { findUnfinished } from '../../improve/paired/record.ts';
import { missingAgents } from '../../install/desired/launcher.ts';
import {
  describeComparisonOutcome,
  describeComparisonPlan,
  describeComparisonProgress,
  outcomeOf,
} from '../../report/compare.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { UserError } from '../../system/errors.ts';
import { terminationSignal } from '../../system/process.ts';
import { count } from '../../system/text.ts';
import { AGENTS } from '../../system/vocabulary.ts';
import { DEFAULT_PAIRS, estimateCost, planComparison } from '../../workflows/compare/plan.ts';
import { nearLimit, runComparison } from '../../workflows/compare/run.ts';
import { type Asked, type Subject, subjectOf } from '../../workflows/compare/subject.ts';
import { type ImportFirstOptions, importFirst, noImportOption } from '../import-first.ts';
import { choiceOption, commaList, filled, formatOption, wholeNumber } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';

interface Options extends ImportFirstOptions, Asked {
  yes?: boolean;
  format: Format;
}

async function chooseSubject(words: string[], options: Options): Promise<Subject> {
  const [reference = ''] = words;
  const isId = words.length === 1 && (!reference.includes('=') || reference.startsWith('compare:'));
  if (!isId) {
    if (missingAgents().join() === 'codex') options.agent ??= 'claude';
    return subjectOf(words, options);
  }
  const unfinished = findUnfinished(reference);
  if (unfinished?.optionsHash && !options.check && !options.settings && !options.mcp)
    throw new UserError(`${unfinished.candidateId} was begun with options that are not stored.`, 'Give them again.');
  if (unfinished) return unfinished;
  if (reference.startsWith('compare:')) return subjectOf(reference.slice('compare:'.length).split(','), options);
  const { id, title, changes } = (await chooseCandidate(reference, {}, () => importFirst(options))).candidate;
  return { candidateId: id, title, changes };
}

async function askToStart(message: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new UserError('Nothing was run, since there is no terminal to ask in.', 'Pass --yes to accept the cost.');
  const answer = await confirm({ message, initialValue: false, output: process.stderr });
  if (answer !== true) throw cancelled();
}

const cancelled = (): UserError => new UserError('Cancelled.', 'Nothing was run.');

async function run(words: string[], options: Options): Promise<void> {
  refuseNestedTurn();
  const subject = await chooseSubject(words, options);
  const signal = terminationSignal();
  const onTried = (found: number, commit: string): void =>
    printNotice(`Running the check on ${commit.slice(0, 8)}, with ${count(found, 'task')} found.`);
  const plan = await planComparison(subject, process.cwd(), { ...options, signal, onTried }).catch((error: unknown) => {
    throw signal.aborted ? cancelled() : error;
  });
  printNotice(describeComparisonPlan(plan, await estimateCost(plan.comparison, await importFirst(options))));
  if (signal.aborted) throw cancelled();
  const limit = nearLimit(plan.comparison);
  if (limit && !options.yes) printNotice(limit);
  if (!options.yes) await askToStart(`Run these ${options.check ? 'tasks' : 'reviews'}?`);
  // The agent inherits the environment, in which these name the repository that holds the answers, or a folder near it.
  for (const name of ['PWD', 'OLDPWD', 'INIT_CWD', 'CLAUDE_PROJECT_DIR']) delete process.env[name];
  const result = await runComparison(plan, {
    signal,
    onPair: (comparison) => printNotice(describeComparisonProgress(comparison)),
  });
  printAs(options.format, outcomeOf(result), describeComparisonOutcome);
  if (result.pause) process.exitCode = 1;
}

export default function compare(command: Command): void {
  command
    .description("redo or review past commits with today's settings and with new ones, and judge the two")
    .argument('[change...]', "KEY=VALUE, as in effort=low or model=NAME, or a candidate's id or number")
    .addOption(
      choiceOption(
        '--agent <agent>',
        "whose settings to compare (default: the advice's, or codex if you have it)",
        AGENTS,
      ),
    )
    .option('--check <command>', 'compare coding tasks, judged by this command, in place of reviews', filled)
    .option('--setup <command>', 'install dependencies in the copy, in place of sharing yours', filled)
    .option('--settings <file>', "more settings for the new side, in the form of the agent's own file", filled)
    .option('--mcp <names>', 'the MCP servers that the agent may call', commaList)
    .option('--pairs <n>', `how many commits each side gets (default: ${DEFAULT_PAIRS})`, wholeNumber(1))
    .option('-y, --yes', 'accept the estimated cost without being asked')
    .addOption(noImportOption())
    .addOption(formatOption())
    .action(run);
}
