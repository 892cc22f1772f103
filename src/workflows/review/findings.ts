import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import * as z from 'zod/mini';
import type { FindingPlace } from '../../improve/quality/trace.ts';
import type { ReviewVerdict, Row } from '../../log/row.ts';
import type { Answer } from '../../runner/result.ts';
import { finalAnswers, outputSchemaOf, readAnswer } from '../answer.ts';

/** The worst first. */
export const PRIORITIES = ['P1', 'P2', 'P3', 'P4'] as const;

export const findingSchema = z.object({
  priority: z.enum(PRIORITIES),
  file: z.string(),
  line: z._default(z.nullable(z.number()), null),
  explanation: z.string(),
});

/** It has no summary and takes no other key, so a reviewer has nowhere to object but in a finding or a question. */
const answerSchema = z.strictObject({
  findings: z.array(findingSchema),
  question: z._default(z.nullable(z.string()), null),
});

export type Finding = z.infer<typeof findingSchema>;

export interface Review {
  verdict: ReviewVerdict;
  /** Worst first. Absent when the answer could not be read. */
  findings?: Finding[];
  question?: string;
}

export const REVIEW_SCHEMA = outputSchemaOf(answerSchema);

export const isBlocking = ({ priority }: Finding): boolean => priority === 'P1' || priority === 'P2';

export function judgeFindings(found: Finding[], question?: string): Review {
  const findings = [...found].sort((a, b) => a.priority.localeCompare(b.priority));
  if (findings.some(isBlocking)) return { verdict: 'fail', findings, question };
  if (question) return { verdict: 'unknown', findings, question };
  return { verdict: findings.length > 0 ? 'conditional' : 'pass', findings };
}

/** A turn can answer more than once, as after a correction. It passes only if every answer is clean. */
export function readReview(answer: Answer): Review {
  const { content, earlierMessages = [], degraded } = answer;
  const read = (text: string) => readAnswer(answerSchema, text);
  const finals = finalAnswers(answer).map(read);
  const found = [...earlierMessages.map(({ text }) => text), content].flatMap((text) => read(text)?.findings ?? []);
  if (!finals.some(Boolean) && !found.some(isBlocking)) return { verdict: 'unknown' };
  const distinct = [...new Map(found.map((finding) => [describeFinding(finding), finding])).values()];
  const review = judgeFindings(distinct, finals.map((parsed) => parsed?.question?.trim()).findLast(Boolean));
  // A degraded turn could run no command, so it has read nothing that it could approve.
  const isDoubtful = degraded || finals.includes(undefined);
  return isDoubtful && review.verdict !== 'fail' ? { ...review, verdict: 'unknown' } : review;
}

/** The answers that are no list of findings. The caller must see them, since they may qualify the others. */
export function proseIn(answer: Answer): string {
  return finalAnswers(answer)
    .filter((text) => !readAnswer(answerSchema, text))
    .join('\n\n');
}

export function reviewFields({ verdict, findings }: Review): Partial<Row> {
  return { verdict, findings: findings?.length, blockingFindings: findings?.filter(isBlocking).length };
}

export function describeFinding({ priority, file, line, explanation }: Finding): string {
  return `- ${priority} ${file}${line ? `:${line}` : ''}: ${explanation}`;
}

/** An answer that could not be read is passed on as it is. */
export function describeReview({ verdict, findings, question }: Review, answer = ''): string {
  if (!findings) return `Verdict: unknown, since the answer is no list of findings. It reads:\n\n${answer}`;
  const rest = [question && `Question: ${question}`, answer && `The reviewer also said: ${answer}`].filter(Boolean);
  return [`Verdict: ${verdict}`, ...findings.map(describeFinding), ...rest].join('\n');
}

/** A reviewer may name a file from the repository's top, from its own folder, in full, or as a patch does. */
function pathFromTop(file: string, root: string, cwd: string): string {
  const guesses = [resolve(root, file), resolve(cwd, file), resolve(root, file.replace(/^[ab]\//, ''))];
  return relative(root, guesses.find((path) => existsSync(path)) ?? resolve(root, file)).replaceAll(sep, '/');
}

/** The place of each blocking finding. One without a line has line 0. */
export function blockingPlaces({ findings = [] }: Review, root: string, cwd = root): FindingPlace[] {
  return findings.filter(isBlocking).map(({ file, line }) => ({ path: pathFromTop(file, root, cwd), line: line ?? 0 }));
}
