import type { Restored } from '../runner/workspace/restore.ts';
import type { Checkpoint } from '../runner/workspace/snapshot.ts';
import { count, oneLine } from '../system/text.ts';
import { timeAgo } from '../system/time.ts';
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

export function describeUndo(undo: string): string {
  return `The present state is saved. "tandem collab undo ${undo}" brings it back.`;
}

export function describeRestore({ fileCount, undo, laterEdits, notTakenBack }: Restored): string {
  return [
    undo
      ? `Restored ${count(fileCount, 'file')}. To take that back, run "tandem collab undo ${undo}".`
      : 'No file had to be restored.',
    laterEdits &&
      `What was edited after the interruption is saved too: "tandem collab undo ${laterEdits}" brings it back.`,
    notTakenBack && `Not taken back, since Tandem has no exact copy of the earlier state: ${notTakenBack}.`,
  ]
    .filter(Boolean)
    .join('\n');
}

export function describeCheckpoints(checkpoints: Checkpoint[]): string {
  const lines = checkpoints.flatMap(({ id, takenAt, before, root, unfinished }) => [
    `${id}  ${timeAgo(Date.parse(takenAt))}, before ${before}, in ${oneLine(root)}`,
    ...(unfinished
      ? [
          `  That restore has not ended. Finish it with "tandem collab restore ${unfinished}", or take it back with "tandem collab undo ${id}".`,
        ]
      : []),
  ]);
  return lines.join('\n') || 'There is no checkpoint.';
}
