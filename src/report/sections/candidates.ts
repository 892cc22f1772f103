import type { Candidate } from '../../analyze/candidate.ts';
import { type Change, describeChange } from '../../config/change.ts';
import type { Report } from '../../improve/report.ts';
import { count, roughly } from '../../system/text.ts';
import { type Block, heading, paragraph } from '../blocks.ts';

const SHOWN_CHANGES = 3;

export function changeLines(changes: Change[]): string[] {
  const hidden = changes.length - SHOWN_CHANGES;
  const shown = changes.slice(0, SHOWN_CHANGES).map(describeChange);
  return hidden > 0 ? [...shown, `… and ${count(hidden, 'more change')}`] : shown;
}

export function candidateSize({ weekly, sample }: Candidate): string {
  const from = `Sample: ${count(sample.size, sample.unit)}.`;
  if (weekly.tokens) return `Saves about ${roughly(weekly.tokens)} tokens a week. ${from}`;
  return weekly.turns ? `Affects about ${count(Math.ceil(weekly.turns), 'turn')} a week. ${from}` : from;
}

export const COMPARE_FIRST = 'First check on your past commits that reviews still catch the bugs:';

function candidateItem(candidate: Candidate): Block {
  const { number, title, severity, id, evidence, also, caveat, changes, step, command } = candidate;
  const lines = [
    `${id} (${severity})`,
    evidence,
    ...also.map((other) => `Also ${other.id}: ${other.evidence}`),
    candidateSize(candidate),
    caveat,
    ...changeLines(changes),
    step && `Your step: ${step}`,
    ...(candidate.compareCommand ? [COMPARE_FIRST, `$ ${candidate.compareCommand}`, 'Then apply it:'] : []),
  ];
  return {
    kind: 'item',
    marker: `${number}.`,
    title,
    lines: lines.filter((line) => typeof line === 'string'),
    command,
  };
}

export const rejectedNote = (ids: string[]): string => `Left out because you rejected them: ${ids.join(', ')}.`;

export function candidatesSection({ candidates, rejected }: Pick<Report, 'candidates' | 'rejected'>): Block[] {
  return [
    ...(candidates.length > 0
      ? [heading('What to change'), ...candidates.map(candidateItem)]
      : [paragraph('Nothing to change: no rule has new advice.')]),
    ...(rejected.length > 0 ? [paragraph(rejectedNote(rejected))] : []),
  ];
}
