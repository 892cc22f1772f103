import type { Activity } from '../agents/agent.ts';
import type { TurnResult } from '../runner/result.ts';
import { count, oneLine, truncate } from '../system/text.ts';
import { formatDuration } from '../system/time.ts';

export function describeActivity(activity: Activity): string {
  if (activity.type === 'message') return activity.text;
  if (activity.type === 'files') return `edited ${activity.paths.join(', ')}`;
  return `$ ${truncate(oneLine(activity.command), 200)} (exit ${activity.exitCode ?? 'unknown'})`;
}

/** Everything about a turn but its answer and its error. */
export function describeTurn(result: TurnResult): string[] {
  const { threadId, model, effort, sandbox, tokens, elapsedMs, fileChanges = [], violations = [], warnings } = result;
  const used = tokens && count(tokens.inputTokens + tokens.outputTokens, 'token');
  const cost = result.costUsd && `$${result.costUsd.toFixed(result.costUsd < 0.1 ? 4 : 2)}`;
  const summary = [
    threadId && `thread ${threadId}`,
    model,
    effort,
    `${sandbox} in ${result.cwd}`,
    used,
    cost,
    formatDuration(elapsedMs),
  ];
  return [
    ...warnings,
    ...fileChanges.map(
      ({ kind, path, count: files }) => `${kind} ${oneLine(path)}${files ? ` (${count(files, 'file')})` : ''}`,
    ),
    ...violations.map((path) => `Violation: ${oneLine(path)} changed, and is not in the file list.`),
    summary.filter(Boolean).join(' · '),
    ...(result.resumeCommand && result.outcome !== 'unknown' ? [`Resume it with: ${result.resumeCommand}`] : []),
  ];
}
