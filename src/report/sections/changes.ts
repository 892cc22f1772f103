import { aimsAtCost, NO_QUALITY_EVIDENCE } from '../../improve/measures/guards.ts';
import { MEASURES } from '../../improve/measures/measures.ts';
import type { Report } from '../../improve/report.ts';
import { describeComparison, describeLevel } from '../../improve/statistics/comparison.ts';
import type { JudgedChange, Verdict } from '../../improve/verdicts/verdict.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { count, percent } from '../../system/text.ts';
import { localDay } from '../../system/time.ts';
import { type Block, section } from '../blocks.ts';
import { changeLines } from './candidates.ts';
import { savedAmount, savedOfLimit } from './saved.ts';

const BASES = {
  replayed: 'replayed',
  observational: 'observational',
  trial: 'randomised trial',
  comparison: 'paired comparison',
};

type Described = Verdict & Pick<JudgedChange, 'measure' | 'hasQualityEvidence'>;

/** "improved (observational)" */
export function verdictLabel({ state, stateAtUndo, basis }: JudgedChange): string {
  const was = stateAtUndo && !['measuring', 'done'].includes(stateAtUndo) ? `, was ${stateAtUndo}` : '';
  return `${state}${was}${basis ? ` (${BASES[basis]})` : ''}`;
}

function outlook({ state, basis, needs, expectedEnd }: Verdict): string | undefined {
  if (needs === 0) return undefined;
  const threads = `${count(needs, 'more thread')}${expectedEnd ? ` (by ${localDay(expectedEnd)} at your pace)` : ''}`;
  if (basis === 'trial') return `Ends after ${threads}, or as soon as the evidence is clear.`;
  return state === 'measuring' ? `Tandem can say more after ${threads}.` : `Tandem keeps measuring for ${threads}.`;
}

function doubt({ state, stateAtUndo = state, against, comparisons }: Verdict): string | undefined {
  const labels = against.map((measure) => MEASURES[measure].label).join(' and ');
  if (!labels) return undefined;
  if (stateAtUndo === 'worse') return `Worse, because ${labels} moved the wrong way by more than chance explains.`;
  if (against[0] === comparisons[0]?.measure)
    return 'The usual turn became cheaper, but that does not count while a few costly ones have raised the mean.';
  return `The measure fell, but that does not count while ${labels} may have got worse.`;
}

const IN_FORCE = {
  yes: 'New sessions show the setting in force',
  no: 'New sessions do not show the setting in force',
  unknown: 'It is too early to see the setting in force',
};

function savedText({ state, saved, promised }: Verdict): string | undefined {
  if (!saved || (state === 'not-in-force' && !saved.costUsd)) return undefined;
  const promise = promised ? ` ${percent(promised.share)} was promised.` : '';
  if (saved.sessions === 0) return `No session has begun since.${promise}`;
  const [low, high] = [percent(saved.low), percent(saved.high)];
  const range = low === high ? '' : ` The range is ${low} to ${high}.`;
  const amount = `${savedAmount(saved)} in ${count(saved.sessions, 'session')}, if the work was the same.`;
  return `${amount}${savedOfLimit(saved)}${range}${promise}`;
}

export function verdictLines(change: Described): string[] {
  const { state, basis, measure, comparisons, against, confounders, note, inForce, checks = [] } = change;
  const isPaired = basis === 'comparison';
  const isShown = (name: MeasureName): boolean =>
    isPaired || aimsAtCost(name) || name === measure || against.includes(name);
  const guards = comparisons
    .filter((entry) => !isShown(entry.measure))
    .map(
      ({ measure, before, after }) =>
        `${MEASURES[measure].label} ${describeLevel(measure, before)} → ${describeLevel(measure, after)}`,
    );
  const awaited =
    measure && measure !== 'sessionCost' && (aimsAtCost(measure) ? 'cost per turn' : MEASURES[measure].label);
  return [
    savedText(change),
    inForce && `${IN_FORCE[inForce.state]}: ${inForce.evidence}.`,
    ...checks.map(({ finding, evidence }) =>
      finding === 'clear' ? evidence : `${evidence} That is more than is healthy.`,
    ),
    ...comparisons
      .filter((entry) => isShown(entry.measure))
      .map((entry) => `Measured: ${describeComparison(entry, isPaired)}`),
    state === 'measuring' && awaited && comparisons.length === 0 && `To be measured: ${awaited}`,
    guards.length > 0 && `Guards: ${guards.join(', ')}`,
    doubt(change),
    comparisons.length > 0 && !isPaired && basis !== 'replayed' && !change.hasQualityEvidence && NO_QUALITY_EVIDENCE,
    ...confounders.map((confounder) => `Confounder: ${confounder}.`),
    state === 'inconclusive' && !isPaired && 'Tandem cannot tell whether it helps.',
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
export const undoSection = ({ changes }: Report): Block[] =>
  section('Undo this: it made things worse', changes.filter(needsUndo).map(changeItem));

export const changesSection = ({ changes }: Report): Block[] =>
  section('What you changed', changes.filter((change) => !needsUndo(change)).map(changeItem));
