import type { ImportSummary } from '../import/summary.ts';
import { count } from '../system/text.ts';

const SHOWN_PROBLEMS = 5;

export function describeImport({ added, updated, found }: ImportSummary): string {
  const additions = `${count(added.turns, 'turn')}, ${count(added.requests, 'request')}, ${count(added.delegations, 'delegation')} and ${count(added.threads, 'thread')}`;
  const hasAdded = added.turns + added.requests + added.delegations > 0;
  return [
    `Found ${count(found.rollouts, 'Codex history file')} and ${count(found.transcripts, 'Claude Code history file')}.`,
    `They hold ${count(found.turns, 'turn')}, ${count(found.tokens, 'token')} and ${count(found.delegations, 'delegation')}.`,
    ...(hasAdded ? [`Added ${additions}.`] : []),
    ...(updated > 0 ? [`Brought ${count(updated, 'earlier row')} up to date.`] : []),
    ...(hasAdded || updated > 0 ? [] : ['Nothing is new.']),
  ].join('\n');
}

/** What could not be read or joined, or was left out. */
export function describeImportGaps({ unjoined, whileOff, skippedLines, problems }: ImportSummary): string[] {
  const hidden = problems.length - SHOWN_PROBLEMS;
  return [
    unjoined > 0 && `Found no turn in Codex's history for ${count(unjoined, 'delegation')}, so tokens may be missing.`,
    whileOff > 0 &&
      `Left out ${count(whileOff, 'turn')} from when logging was off. To add them: tandem import --include-off`,
    skippedLines > 0 && `Skipped ${count(skippedLines, 'line')} of history as damaged or over 16 MiB.`,
    ...problems.slice(0, SHOWN_PROBLEMS),
    hidden > 0 && `For ${count(hidden, 'more such file')}, see: tandem import --format=json`,
  ].filter((line) => line !== false);
}
