// A turn's result as a bounded reply.
import { NOT_RUN } from '../agents/agent.ts';
import { describeTurn } from '../report/turn.ts';
import type { TurnResult } from '../runner/result.ts';
import { count, oneLine, pageOf, truncate } from '../system/text.ts';
import { withReview } from '../workflows/review/request.ts';
import type { Reply } from './tool.ts';

const PAGE_CHARS = 30_000;
const MAX_COMMANDS = 20;
const MAX_PATHS = 100;

export interface ReplyOptions {
  /** Where in the answer to begin. */
  offset?: number;
  /** How to call for more of this job, given the arguments. */
  waitTool?: string;
}

const unlessEmpty = <T>(items: T[] | undefined): T[] | undefined => (items?.length ? items : undefined);

export function toReply(turn: TurnResult, { offset = 0, waitTool = 'codex-wait' }: ReplyOptions = {}): Reply {
  const result = withReview(turn);
  const { agent, isReview, startedAt, endedAt, commands, fileChanges, violations, warnings, ...rest } = result;
  const { jobId, outcome, error, replayed, diff, isDiffCut } = result;
  const content = pageOf(result.content, offset, PAGE_CHARS);
  const nextOffset = offset + content.length < result.content.length ? offset + content.length : undefined;
  const isListCut = commands.length > MAX_COMMANDS || (fileChanges?.length ?? 0) > MAX_PATHS;
  const more = [
    outcome === 'unknown' && `Still running. Get the result from ${waitTool} with jobId "${jobId}".`,
    nextOffset !== undefined &&
      `The answer has ${count(result.content.length, 'character')}. Get more from ${waitTool} with jobId "${jobId}" and offset ${nextOffset}.`,
    isListCut && `Lists are cut; "tandem jobs result ${jobId} --format=json" has more.`,
    isDiffCut && 'The diff is cut at 64 KB; read the changed files for the rest.',
  ].filter((line) => line !== false && line !== undefined);

  const bounded = {
    ...result,
    fileChanges: fileChanges?.slice(0, MAX_PATHS),
    violations: violations?.slice(0, MAX_PATHS),
  };
  // A model gets each finding once: as data, or in the pages of the content where there are too many for one reply.
  const findings = result.content.length > PAGE_CHARS ? undefined : result.findings;
  const data = {
    ...rest,
    content: findings ? `Verdict: ${result.verdict}, with ${count(findings.length, 'finding')}.` : content,
    nextOffset,
    findings,
    commands: commands
      .slice(-MAX_COMMANDS)
      .map(({ command, exitCode }) => ({ command: truncate(oneLine(command), 200), exitCode })),
    fileChanges: bounded.fileChanges,
    violations: bounded.violations,
    diff: offset === 0 ? diff : undefined,
    warnings: unlessEmpty(warnings),
    more: more.join(' ') || undefined,
  };
  if (error === undefined) {
    const alerts = [...warnings, ...(bounded.violations ?? []).map((path) => `Violation: ${path} changed.`)];
    return { data, text: [content, ...alerts, ...more, `Folder: ${result.cwd}`].filter(Boolean).join('\n\n') };
  }
  const repeated = replayed ? `${NOT_RUN} this requestId has already run, and failed.\n` : '';
  return { data, isError: true, text: [repeated + error, ...describeTurn(bounded), ...more].join('\n') };
}
