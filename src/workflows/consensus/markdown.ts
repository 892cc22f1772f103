import type { Consensus, HeadStatement, Point } from './merge.ts';
import { HEADS, KINDS, type Kind } from './topics.ts';

const TITLES: Record<Kind, string> = {
  decision: 'Decision',
  reason: 'Reasons',
  risk: 'Risks / Trade-offs',
  constraint: 'Constraints',
  step: 'Next Steps',
  note: 'Notes',
};

function item({ text, details }: HeadStatement, remark: string): string {
  return [`- ${text} (${remark})`, ...details.map((detail) => `  - ${detail}`)].join('\n');
}

const section = (title: string, items: string[]): string[] =>
  items.length > 0 ? [`${title}\n\n${items.join('\n')}`] : [];
const supporters = ({ chosen, agreeing }: Point): string =>
  [chosen, ...agreeing]
    .map(({ head }) => head)
    .sort()
    .join(', ');

export function renderConsensus({ heads, score, label, points }: Consensus): string {
  const having = (standing: Point['standing']): Point[] => points.filter((point) => point.standing === standing);
  const absent = HEADS.filter((head) => !heads.includes(head));
  const summary = [
    `Agreement: ${score} (${label}).`,
    ...(absent.length > 0 ? [`Merged without ${absent.join(', ')}.`] : []),
    ...(label === 'low' ? ['The heads differ too much for this to be taken as one plan.'] : []),
  ];
  const conflicts = having('conflict').map(({ chosen }) => item(chosen, chosen.head));
  const adopted = (kind: Kind): string[] =>
    having('adopted').flatMap((point) => (point.kind === kind ? item(point.chosen, supporters(point)) : []));
  const disputed = [
    ...having('disputed').map(({ chosen, opposedBy }) =>
      item(chosen, `${chosen.head}; against ${opposedBy.join(', ')}`),
    ),
    ...points.flatMap(({ chosen, outvoted }) =>
      outvoted.map((one) => item(one, `${one.head}; lost to ${chosen.head}`)),
    ),
  ];
  const minority = having('minority').map(({ chosen, kind }) => item(chosen, `${kind} of ${chosen.head}`));
  const missing = points.flatMap(({ chosen, missing }) =>
    missing.map((head) => `- ${head} leaves out: ${chosen.text}`),
  );
  return [
    summary.join(' '),
    ...section('## Decision: in conflict', conflicts),
    ...KINDS.flatMap((kind) => section(`## ${TITLES[kind]}`, adopted(kind))),
    ...section('## Dissent: disputed', disputed),
    ...section('## Dissent: minority', minority),
    ...section('## Dissent: missing', missing),
  ].join('\n\n');
}
