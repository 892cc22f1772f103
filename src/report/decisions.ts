import { describeChange } from '../decisions/change.ts';
import type { Outcome } from '../improve/decide.ts';
import type { HistoryEntry } from '../improve/history.ts';
import { oneLine, shellQuote } from '../system/text.ts';
import { utcDay } from '../system/time.ts';
import type { Block } from './blocks.ts';
import { changeLines } from './sections/candidates.ts';
import { asText } from './text.ts';

const VERBS = {
  applied: ['Applied', 'Would apply'],
  rejected: ['Rejected', 'Would reject'],
  undone: ['Undid', 'Would undo'],
} as const;

export function outcomeText({ id, decision, title, changes, steps, caveat, expiresAt, dryRun }: Outcome): string {
  const until = expiresAt ? ` until ${utcDay(expiresAt)}` : '';
  const details = [
    ...changes.map(describeChange),
    ...(caveat ? [caveat] : []),
    ...steps.map((step) => `Your step: ${step}`),
    ...(dryRun || decision === 'undone' ? [] : [`To take it back: tandem suggest --undo=${shellQuote(id)}`]),
  ];
  return [`${VERBS[decision][dryRun ? 1 : 0]} ${id}${until}: ${title}`, ...details].map(oneLine).join('\n  ');
}

function historyItem(entry: HistoryEntry): Block {
  const { ts, id, decision, state, title, changes, reason } = entry;
  const until = entry.decision === 'rejected' && entry.expiresAt ? ` until ${utcDay(entry.expiresAt)}` : '';
  return {
    kind: 'item',
    marker: utcDay(ts),
    title: `${id}: ${decision}${until}${state === decision ? '' : `, ${state}`}`,
    lines: [title, ...changeLines(changes), ...(reason ? [`Reason: ${reason}`] : [])],
  };
}

export function historyText(history: HistoryEntry[]): string {
  return history.length === 0 ? 'No decisions yet.' : asText(history.map(historyItem));
}
