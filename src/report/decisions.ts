import { describeChange, isAgentChange } from '../config/change.ts';
import type { DecisionResult } from '../improve/decisions/decide.ts';
import type { HistoryEntry } from '../improve/decisions/ledger.ts';
import { THREADS_PER_ARM } from '../improve/trials/design.ts';
import { oneLine, shellQuote } from '../system/text.ts';
import { localDay, utcDay } from '../system/time.ts';
import type { Block } from './blocks.ts';
import { changeLines } from './sections/candidates.ts';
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

function howTrialsRun(expectedEnd: string | undefined): string[] {
  return [
    `Each new thread that Tandem runs gets the old or the new value at random, until the evidence is clear or each has ${THREADS_PER_ARM}.`,
    expectedEnd
      ? `At your pace, that is by ${localDay(expectedEnd)}.`
      : 'Tandem has run no such thread lately, so it cannot say when that will be.',
  ];
}

export function outcomeText({
  id,
  decision,
  title,
  changes,
  steps,
  caveat,
  expiresAt,
  expectedEnd,
  dryRun,
}: DecisionResult): string {
  const until = expiresAt ? ` until ${utcDay(expiresAt)}` : '';
  const details = [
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
  return [`${VERBS[decision][dryRun ? 1 : 0]} ${id}${until}: ${title}`, ...details].map(oneLine).join('\n  ');
}

function historyItem(entry: HistoryEntry): Block {
  const { ts, id, decision, state, title, changes, reason } = entry;
  const until = entry.decision === 'rejected' && entry.expiresAt ? ` until ${utcDay(entry.expiresAt)}` : '';
  const judged = entry.decision === 'rejected' ? undefined : entry;
  return {
    kind: 'item',
    marker: utcDay(ts),
    title: `${id}: ${decision === 'trial' ? 'tried' : decision}${until}${state === decision ? '' : `, ${judged ? verdictLabel(judged) : state}`}`,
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
