import * as z from 'zod/mini';
import { outputSchemaOf, readAnswer } from '../answer.ts';

const text = z._default(z.string(), '');
const list = z._default(z.array(z.string()), []);

/** A part may be missing here, so that `gapsIn` can name it. */
export const planSchema = z.object({
  files: z._default(z.array(z.object({ path: text, change: text, reason: text })), []),
  risks: list,
  tests: list,
});

const answerSchema = z.extend(planSchema, { question: z._default(z.nullable(z.string()), null) });

export type WorkPlan = z.infer<typeof planSchema>;

export const PLAN_SCHEMA = outputSchemaOf(answerSchema);

const isBlank = (value: string): boolean => value.trim() === '';

/** The parts that the plan lacks. */
export function gapsIn({ files, risks, tests }: WorkPlan): string[] {
  const lacks = {
    files: files.length === 0 || files.some(({ path }) => isBlank(path)),
    changes: files.some(({ change }) => isBlank(change)),
    reasons: files.some(({ reason }) => isBlank(reason)),
    risks: risks.every(isBlank),
    tests: tests.every(isBlank),
  };
  return Object.entries(lacks).flatMap(([part, isMissing]) => (isMissing ? part : []));
}

/** An answer that cannot be read is a plan with nothing in it. */
export function readPlan(answer: string): { plan: WorkPlan; question?: string } {
  const { question, ...plan } = readAnswer(answerSchema, answer) ?? answerSchema.parse({});
  return { plan, question: question?.trim() || undefined };
}

export function describePlan({ files, risks, tests }: WorkPlan): string {
  const sections = {
    Files: files.map(({ path, change, reason }) => `${path}: ${change} (${reason})`),
    Risks: risks,
    Tests: tests,
  };
  return Object.entries(sections)
    .map(([title, items]) => [`${title}:`, ...items.map((item) => `- ${item}`)].join('\n'))
    .join('\n\n');
}
