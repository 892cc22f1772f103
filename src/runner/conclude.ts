// How a job ends, given its attempts and what changed in the workspace.

import { addTokens } from '../log/row.ts';
import { isoTime, steadyNow } from '../system/time.ts';
import type { Attempt } from './attempt.ts';
import type { Claim } from './claim.ts';
import type { Job } from './job.ts';
import { outsideList, type WorkspaceChanges } from './workspace/changes.ts';
import { summarize } from './workspace/summary.ts';

/** The turn, and the retry on the fallback if there was one. */
export type Attempts = [Attempt, Attempt?];

const DEGRADED = 'The sandbox could not start, so no command ran and the answer may be a guess.';

/** The fallback's own error, such as a model that the plan lacks, would hide the limit that led to it. */
export function decisiveAttempt([first, second]: Attempts): Attempt {
  const { outcome, errorKind } = second?.failure ?? {};
  return !second || (outcome === 'tool-error' && errorKind !== 'sandbox-mismatch') ? first : second;
}

export function conclude({ plan, root }: Claim, job: Job, attempts: Attempts, changes?: WorkspaceChanges): Job {
  const { agent, launch, files } = plan;
  const [first, second] = attempts;
  const last = second ?? first;
  const decisive = decisiveAttempt(attempts);
  const { failure } = decisive;
  const reset = failure?.resetsAt;
  const { model, effort, sandbox = launch.sandbox, costUsd } = last.facts;
  const violations = files && changes && root ? outsideList(changes.files, files, root, launch.cwd) : [];
  return {
    ...job,
    endedAt: isoTime(),
    elapsedMs: job.steady && Math.round(steadyNow() - job.steady.start),
    outcome: failure?.outcome ?? 'ok',
    errorKind: failure?.errorKind,
    limit: failure?.limit,
    inbox: undefined,
    resetsAt: reset === undefined ? undefined : isoTime(reset),
    replacedBy: last.replacedBy,
    model,
    effort,
    sandbox,
    tokens: second?.facts.tokens ? addTokens(first.facts.tokens, second.facts.tokens) : first.facts.tokens,
    costUsd,
    contextWindow: last.contextWindow,
    degraded: last.isDegraded || undefined,
    checkpoint: changes?.files.length === 0 ? undefined : job.checkpoint,
    fileChanges: changes?.listed,
    violations:
      violations.length > 0
        ? summarize(violations.map((path) => ({ path, kind: 'modified' }))).map(({ path }) => path)
        : undefined,
    warnings: [
      ...job.warnings,
      ...new Set(attempts.flatMap((attempt) => attempt?.warnings ?? [])),
      ...(changes?.warning ? [changes.warning] : []),
      ...(last.isDegraded ? [DEGRADED] : []),
      ...(sandbox !== launch.sandbox && !failure ? [`${agent.label} ran with ${sandbox}, not ${launch.sandbox}.`] : []),
    ],
  };
}
