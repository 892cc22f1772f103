// The advice of a report on several people: what all can share, and then each person's own in brief.

import type { Report } from '../../improve/report.ts';
import type { SharedSettings } from '../../improve/shared-settings.ts';
import { percent } from '../../system/text.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { type Block, heading, paragraph } from '../blocks.ts';
import { candidateItem, candidateSize, changeLines, totalNotes } from './candidates.ts';

const HOW_TO_APPLY =
  'Each person applies their own advice with "tandem suggest", which also checks it against their projects.';
const NO_ADVICE = 'Nothing to change: no rule has advice for anyone.';

export function sharedItem({ agent, file, snippet, savings }: SharedSettings): Block {
  const shares = savings.map(({ person, share }) => `${person} ${percent(Math.max(0, share))}`);
  const lines = [
    `Replayed, it harms nobody. The share of ${AGENT_LABELS[agent]}'s cost that each saves: ${shares.join(', ')}.`,
    ...(agent === 'codex' ? ['Codex reads the file only for those who trust the project.'] : []),
    ...(agent === 'codex' ? snippet.trim().split('\n') : [snippet]),
  ];
  return { kind: 'item', marker: 'Shared:', title: `Add this to ${file} in your repository`, lines };
}

function personBlocks(person: string | null, { candidates, totalSavings }: Report): Block[] {
  const items = candidates
    .filter((candidate) => candidate.person === person)
    .map((candidate): Block => {
      const { number, title, changes, step, downside } = candidate;
      const lines = [candidateSize(candidate), downside && `Risk: ${downside}`, ...changeLines(changes), step];
      return { kind: 'item', marker: `${number}.`, title, lines: lines.flatMap((line) => line || []) };
    });
  const totals = totalNotes({ totalSavings: totalSavings.filter((total) => total.person === person) });
  return [heading(`For ${person}`), ...items, ...(items.length > 0 ? totals : ['Nothing to change.']).map(paragraph)];
}

/** For the HTML page, which has everyone's advice in one list. */
export function teamNotes({ candidates, totalSavings }: Report): Block[] {
  const totals = totalSavings.flatMap((total) =>
    totalNotes({ totalSavings: [total] }).map((note) => `For ${total.person}: ${note}`),
  );
  return [...totals, candidates.length > 0 ? HOW_TO_APPLY : NO_ADVICE].map(paragraph);
}

export function teamSection(report: Report): Block[] {
  const { candidates, sharedSettings = [], usage } = report;
  const common = [
    ...sharedSettings.map(sharedItem),
    ...candidates.flatMap((candidate) => (candidate.person ? [] : candidateItem(candidate))),
  ];
  if (candidates.length === 0) return [paragraph(NO_ADVICE)];
  return [
    ...(common.length > 0 ? [heading('What to change for everyone'), ...common] : []),
    ...(usage.people ?? []).flatMap(({ person }) => personBlocks(person, report)),
    paragraph(HOW_TO_APPLY),
  ];
}
