import type { StepResult } from '../flows/collab/collab.ts';
import { describePlan } from '../flows/collab/plan.ts';
import { describeFinding } from '../flows/review/findings.ts';
import { count } from '../system/text.ts';
import type { Restored } from '../workspace/checkpoint.ts';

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
