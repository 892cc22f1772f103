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

const NOTHING_RESTORED = 'No file had to be restored.';
const STEPS = { modified: 'Restore', added: 'Bring back', deleted: 'Remove' };

function describeLeft({ leftAlone, isPartial }: Restored): string[] {
  const lines = leftAlone.map(
    ({ reason, paths }) => `Not taken back (${oneLine(reason)}): ${paths.map(oneLine).join(', ')}`,
  );
  const hint =
    'Tandem keeps the earlier state of some of these. To get it, move them back or away, and run this again.';
  return isPartial ? [...lines, hint] : lines;
}

/** What is about to happen. */
export function describeRestorePlan(plan: Restored): string {
  const { files, undo, isLost } = plan;
  return [
    isLost && files.length > 0 && "The turn's end was not seen, so this may take back changes of yours from after it.",
    ...describeLeft(plan),
    ...files.map(({ kind, path, count: n }) => `${STEPS[kind]} ${oneLine(path)}${n ? ` (${count(n, 'file')})` : ''}`),
    files.length === 0 && NOTHING_RESTORED,
    undo && `The present state is saved. "tandem collab undo ${undo}" brings it back.`,
  ]
    .filter(Boolean)
    .join('\n');
}

export function describeRestore(restored: Restored): string {
  const { fileCount, undo, laterEdits } = restored;
  return [
    undo
      ? `Restored ${count(fileCount, 'file')}. To take that back, run "tandem collab undo ${undo}".`
      : NOTHING_RESTORED,
    laterEdits &&
      `What was edited after the interruption is saved too: "tandem collab undo ${laterEdits}" brings it back.`,
    ...describeLeft(restored),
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
