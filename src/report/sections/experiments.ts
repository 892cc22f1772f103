import type { Report } from '../../improve/report.ts';
import { percent } from '../../system/text.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { type Block, heading, paragraph } from '../blocks.ts';
import { dollars } from '../figures.ts';

export function experimentsSection({ experiments }: Pick<Report, 'experiments'>): Block[] {
  if (experiments.length === 0) return [];
  const items = experiments.map(({ agent, title, saving, assumes, command }): Block => {
    const size = `${percent(saving.share)} of ${AGENT_LABELS[agent]}'s cost, or ${dollars(saving.costUsd)} in this window`;
    const lines = [`If the work stayed the same, it would save ${size}. ${assumes}`];
    return { kind: 'item', marker: '-', title, lines, command };
  });
  const why =
    'These could make the work worse, so they are no advice and in no total. Each command tries one on your past commits.';
  return [heading('Worth testing'), paragraph(why), ...items];
}
