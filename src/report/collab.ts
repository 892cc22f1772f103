import type { Restored } from '../runner/workspace/checkpoint.ts';
import { count } from '../system/text.ts';
import type { StepResult } from '../workflows/collab/collab.ts';
import { describePlan } from '../workflows/collab/plan.ts';
import { describeFinding } from '../workflows/review/findings.ts';

export function describeStep(step: StepResult): string {
  const { verdict, reviewRounds, maxReviewRounds, findings = [], plan, question, content, instruction } = step;
  return [
    verdict && `Verdict: ${verdict} (${reviewRounds} of at most ${count(maxReviewRounds, 'round')})`,
    findings.map(describeFinding).join('\n'),
    plan && describePlan(plan),
    question && `Question: ${question}`,
    content,
    `Next: ${instruction}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function describeRestore({ files, undo }: Restored): string {
  return `Restored ${count(files.length, 'file')}. To take that back, run "tandem collab undo ${undo}".`;
}
