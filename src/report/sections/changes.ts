import type { Report } from '../../improve/report.ts';
import { describeComparison } from '../../improve/statistics/comparison.ts';
import { MEASURES } from '../../improve/statistics/measures.ts';
import type { JudgedChange } from '../../improve/verdicts/verdict.ts';
import { count, percent } from '../../system/text.ts';
import { localDay } from '../../system/time.ts';
import { type Block, heading } from '../blocks.ts';
import { changeLines } from './candidates.ts';

/** "improved (observational)" */
export function verdictLabel({ state, stateAtUndo, basis }: JudgedChange): string {
  const was = stateAtUndo && !['measuring', 'done'].includes(stateAtUndo) ? `, was ${stateAtUndo}` : '';
  return `${state}${was}${basis ? ` (${basis === 'trial' ? 'randomised trial' : basis})` : ''}`;
}

function outlook({ state, basis, needs }: JudgedChange): string | undefined {
  if (needs === 0) return undefined;
  const turns = `${count(needs, 'more turn')}, counting one a thread`;
  if (basis === 'trial') return `Ends after ${turns}, or sooner if it does harm.`;
  return state === 'measuring' ? `Needs at least ${turns}.` : `Tandem looks again after ${turns}.`;
}

function doubt({ state, stateAtUndo = state, against }: JudgedChange): string | undefined {
  const labels = against.map((measure) => MEASURES[measure].label).join(' and ');
  if (!labels) return undefined;
  if (stateAtUndo === 'worse') return `Worse, because ${labels} rose by more than chance explains.`;
  return `The measure fell, but ${labels} may have risen${stateAtUndo === 'improved' ? '' : ', so that does not count'}.`;
}

export function verdictLines(change: JudgedChange): string[] {
  const { state, measure, comparisons, against, confounders, note } = change;
  const shown = comparisons.filter((entry) => entry.measure === measure || against.includes(entry.measure));
  const guards = comparisons
    .filter((entry) => !shown.includes(entry))
    .map((entry) => `${MEASURES[entry.measure].label} ${percent(entry.before)} → ${percent(entry.after)}`);
  return [
    ...shown.map((entry) => `Measured: ${describeComparison(entry)}`),
    state === 'measuring' && measure && shown.length === 0 && `To be measured: ${MEASURES[measure].label}`,
    guards.length > 0 && `Guards: ${guards.join(', ')}`,
    doubt(change),
    ...confounders.map((confounder) => `Confounder: ${confounder}.`),
    outlook(change),
    note,
  ].filter((line) => typeof line === 'string');
}

function changeItem(change: JudgedChange): Block {
  const { id, appliedAt, changes, command } = change;
  const lines = [...changeLines(changes), ...verdictLines(change)];
  return { kind: 'item', marker: localDay(appliedAt), title: `${id}: ${verdictLabel(change)}`, lines, command };
}

const needsUndo = ({ state, command }: JudgedChange): boolean => state === 'worse' && command !== undefined;

/** Stands above everything else. */
export function undoSection({ changes }: Pick<Report, 'changes'>): Block[] {
  const harmful = changes.filter(needsUndo);
  return harmful.length === 0 ? [] : [heading('Undo this: it made things worse'), ...harmful.map(changeItem)];
}

export function changesSection({ changes }: Report): Block[] {
  const others = changes.filter((change) => !needsUndo(change));
  return others.length === 0 ? [] : [heading('What you changed'), ...others.map(changeItem)];
}
