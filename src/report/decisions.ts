import type { TotalSaving } from '../analyze/advise.ts';
import { describeChange, isAgentChange } from '../config/change.ts';
import type { DecisionResult } from '../improve/decisions/decide.ts';
import { THREADS_PER_ARM } from '../improve/trials/design.ts';
import type { HistoryEntry } from '../improve/verdicts/changes.ts';
import { oneLine, shellQuote } from '../system/text.ts';
import { localDay, utcDay } from '../system/time.ts';
import type { Block } from './blocks.ts';
import { changeLines, savingText } from './sections/candidates.ts';
import { verdictLabel, verdictLines } from './sections/changes.ts';
import { asText } from './text.ts';

const VERBS = {
  applied: ['Applied', 'Would apply'],
  rejected: ['Rejected', 'Would reject'],
  undone: ['Undid', 'Would undo'],
  trial: ['Began a trial of', 'Would begin a trial of'],
  stopped: ['Stopped the trial of', 'Would stop the trial of'],
  dropped: ['Dropped the comparison of', 'Would drop the comparison of'],
} as const;

const NOTED = ['Noted', 'Would note'];

function howTrialsRun(expectedEnd: string | undefined): string[] {
  return [
    `Each new thread that Tandem runs gets the old or the new value at random, until the evidence is clear or each has ${THREADS_PER_ARM}.`,
    expectedEnd
      ? `At your pace, that is by ${localDay(expectedEnd)}.`
      : 'Tandem has run no such thread lately, so it cannot say when that will be.',
  ];
}

export function outcomeText(result: DecisionResult): string {
  const { id, decision, title, changes, steps, caveat, expiresAt, expectedEnd, isRepair, dryRun } = result;
  const until = expiresAt ? ` until ${utcDay(expiresAt)}` : '';
  const isByHand = decision === 'applied' && changes.length === 0 && !isRepair;
  const verb = (isByHand ? NOTED : VERBS[decision])[dryRun ? 1 : 0];
  const details = [
    ...(isByHand ? ['Tandem has nothing to change for this advice.'] : []),
    ...new Set(changes.filter(isAgentChange).map(({ file }) => `File: ${file}`)),
    ...changes.map(describeChange),
    ...(changes.some(isAgentChange) && !dryRun ? ['It holds for the sessions that you start from now on.'] : []),
    ...(decision === 'trial' ? howTrialsRun(expectedEnd) : []),
    ...(caveat ? [caveat] : []),
    ...steps.map((step) => `Your step: ${step}`),
    ...(dryRun || ['undone', 'stopped', 'dropped'].includes(decision)
      ? []
      : [`To take it back: tandem suggest --undo=${shellQuote(id)}`]),
  ];
  return [`${verb} ${id}${until}: ${title}`, ...details].map(oneLine).join('\n  ');
}

export function planText(plan: { decisions: DecisionResult[]; totalSavings: TotalSaving[] }): string {
  const { decisions, totalSavings } = plan;
  const totals = totalSavings.filter(savingText).map((total) => `Replayed together, this saves ${savingText(total)}.`);
  return [...decisions.map(outcomeText), ...totals].join('\n\n');
}

function historyItem(entry: HistoryEntry): Block {
  const { ts, id, decision, state, title, changes, reason } = entry;
  const until = entry.decision === 'rejected' && entry.expiresAt ? ` until ${utcDay(entry.expiresAt)}` : '';
  const isNoted = decision === 'applied' && changes.length === 0;
  const judged = entry.decision === 'rejected' ? undefined : entry;
  return {
    kind: 'item',
    marker: utcDay(ts),
    title: `${id}: ${decision === 'trial' ? 'tried' : isNoted ? 'noted' : decision}${until}${state === decision || (isNoted && state === 'done') ? '' : `, ${judged ? verdictLabel(judged) : state}`}`,
    lines: [
      title,
      ...changeLines(changes),
      ...(judged ? verdictLines(judged) : []),
      ...(reason ? [`Reason: ${reason}`] : []),
    ],
    command: judged?.command,
  };
}

export function historyText(history: HistoryEntry[]): string {
  return history.length === 0 ? 'No decisions yet.' : asText(history.map(historyItem));
}
