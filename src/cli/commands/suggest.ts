import { type Command, Option } from 'commander';
import type { WindowOptions } from '../../analyze/window.ts';
import { importInBackground } from '../../hooks/background-import.ts';
import {
  chooseByNumber,
  chooseCandidate,
  chooseToApply,
  chooseValue,
  isNumber,
  rememberShown,
} from '../../improve/decisions/choose.ts';
import type { ChosenCandidate } from '../../improve/decisions/decide.ts';
import { applyCandidates, type DecisionResult, rejectCandidate, undoDecision } from '../../improve/decisions/decide.ts';
import { readLedger } from '../../improve/decisions/ledger.ts';
import { dropComparison } from '../../improve/paired/judge.ts';
import { weeklyReminder } from '../../improve/reminder.ts';
import { startTrial, stopTrial } from '../../improve/trials/control.ts';
import { historyOf } from '../../improve/verdicts/changes.ts';
import { refreshSetup } from '../../install/sync.ts';
import { recordHookFault } from '../../log/faults.ts';
import { historyText, outcomeText, planText } from '../../report/decisions.ts';
import { candidatesSection } from '../../report/sections/candidates.ts';
import { undoSection } from '../../report/sections/changes.ts';
import { faultsIn } from '../../report/sections/gaps.ts';
import { savedLine, savedSection } from '../../report/sections/saved.ts';
import { asText } from '../../report/text.ts';
import { UserError } from '../../system/errors.ts';
import { checkedNote } from '../../threads/thread.ts';
import { type ImportFirstOptions, importFirst, noImportOption } from '../import-first.ts';
import { namedReport } from '../named-report.ts';
import { duration, formatOption, wholeNumber } from '../options.ts';
import { type Format, print, printAs, printNotice } from '../output.ts';
import { addWindowOptions } from '../window-options.ts';

interface Options extends WindowOptions, ImportFirstOptions {
  format: Format;
  apply?: string;
  value?: number;
  trial?: string;
  reject?: string;
  undo?: string;
  history?: boolean;
  sessionStart?: boolean;
  everywhere?: boolean;
  dryRun?: boolean;
  reason?: string;
  for?: number;
}

const ACTIONS = ['apply', 'trial', 'reject', 'undo', 'history', 'sessionStart'];

function action(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.conflicts(ACTIONS.filter((name) => name !== option.attributeName()));
}

async function withSetupRefreshed({ setup, ...result }: DecisionResult): Promise<DecisionResult> {
  return setup
    ? { ...result, steps: [...(await refreshSetup(setup === 'repair', result.changes)), ...result.steps] }
    : result;
}

async function endingItsTrial(result: DecisionResult): Promise<DecisionResult> {
  if (await stopTrial(result.id, result)) printNotice(`This also stops the trial of ${result.id}.`);
  return result;
}

async function apply(references: string, options: Options): Promise<void> {
  const { value } = options;
  const { chosen, totalSavings } = await (value === undefined
    ? chooseToApply(references, options, () => importFirst(options))
    : chooseValue(references, value, options, () => importFirst(options)));
  const decisions: DecisionResult[] = [];
  for (const result of await applyCandidates(chosen, options))
    decisions.push(await endingItsTrial(await withSetupRefreshed(result)));
  const [only] = decisions;
  if (only && decisions.length === 1 && references !== 'all') printAs(options.format, only, outcomeText);
  else printAs(options.format, { decisions, totalSavings }, planText);
}

async function decide(options: Options): Promise<DecisionResult | undefined> {
  const { trial, reject, undo, dryRun, reason, for: forMs } = options;
  const choose = (reference: string): Promise<ChosenCandidate> =>
    chooseCandidate(reference, options, () => importFirst(options));
  if (reject !== undefined) {
    return endingItsTrial(await rejectCandidate(await choose(reject), { dryRun, reason, forMs }));
  }
  if (trial !== undefined) return startTrial(await choose(trial), { dryRun, reason });
  if (undo !== undefined) {
    const id = isNumber(undo) ? chooseByNumber(Number(undo)).candidate.id : undo;
    const stopped = (await stopTrial(id, { dryRun })) ?? (await dropComparison(id, dryRun));
    return stopped ?? undoDecision(id, { dryRun, reason }).then(withSetupRefreshed);
  }
  if (reason !== undefined) throw new UserError('--reason belongs to a decision.', 'Use it with --reject or --apply.');
  return undefined;
}

async function list(options: Options): Promise<void> {
  // The history has verdicts, and no advice.
  const rules = options.history ? [] : undefined;
  const { report, names } = await namedReport({ ...options, rules, unstored: await importFirst(options) }, options);
  for (const fault of faultsIn(report)) printNotice(fault);
  if (options.history) {
    const history = historyOf(readLedger().items, report.changes, Date.parse(report.window.until));
    return printAs(options.format, history, historyText);
  }
  const { candidates, rejected, totalSavings, replayedRequests } = report;
  const warning = rememberShown(report);
  if (warning) printNotice(warning);
  printAs(options.format, { candidates, rejected, totalSavings, replayedRequests }, () =>
    asText([...undoSection(report), ...savedSection(report), ...candidatesSection(report, names)]),
  );
}

/** Run by a hook, so it never fails. */
async function remind(): Promise<void> {
  const line = await weeklyReminder(savedLine).catch(recordHookFault);
  if (line) print(line);
  importInBackground();
}

export default function suggest(command: Command): void {
  addWindowOptions(command)
    .description('list the advice; apply, try, reject or undo it')
    .addOption(
      action(
        '--apply <number|id|all>',
        'make the change, or several as in 1,2; a number is from the list that you last saw',
      ),
    )
    .addOption(action('--trial <number|id>', 'try the change on a random half of the new threads'))
    .addOption(action('--reject <number|id>', 'keep this advice out of the list'))
    .addOption(
      action('--undo <id>', 'take back an applied change, stop a trial or a comparison, or reopen a rejection'),
    )
    .addOption(action('--history', 'list the decisions, and what became of them'))
    .addOption(action('--session-start', 'at most once a week, print one line if there is new advice').hideHelp())
    .option('--value <number>', 'with --apply, set another of the values that the HTML page offers', wholeNumber(1))
    .option('--everywhere', 'apply a confirmed model or effort in all projects, and not only where it was compared')
    .option('--dry-run', 'show what would change, and change nothing')
    .option('--reason <text>', 'keep a reason with the decision', checkedNote)
    .option('--for <duration>', 'let a rejection end by itself, as in 30d', duration)
    .addOption(noImportOption())
    .addOption(formatOption())
    .action(async (options: Options) => {
      if (options.sessionStart) return remind();
      if (options.for !== undefined && options.reject === undefined)
        throw new UserError('--for says how long a rejection lasts.', 'Use it with --reject.');
      if (options.apply !== undefined) return apply(options.apply, options);
      if (options.value !== undefined) throw new UserError('--value says what to set.', 'Use it with --apply.');
      const result = await decide(options);
      return result ? printAs(options.format, result, outcomeText) : list(options);
    });
}
