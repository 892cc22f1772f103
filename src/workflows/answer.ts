import * as z from 'zod/mini';
import type { Answer } from '../runner/result.ts';
import { parseJsonAs } from '../system/validate.ts';

/** The JSON Schema that Codex holds its answer to. The API wants every field required, and no default. */
export function outputSchemaOf(schema: z.ZodMiniType): Record<string, unknown> {
  const { $schema, ...rest } = z.toJSONSchema(schema, { override: ({ jsonSchema }) => delete jsonSchema.default });
  return rest;
}

/** Codex does not check the answer itself. JSON with any prose around it is not read: the prose could overturn it. */
export function readAnswer<T>(schema: z.ZodMiniType<T>, answer: string): T | undefined {
  return parseJsonAs(schema, answer.trim().replace(/^```(?:json)?\s(.*)```$/s, '$1'));
}

/** Oldest first. A turn that was corrected has several, and each is parsed by itself. */
export function finalAnswers({ content, earlierMessages = [] }: Answer): string[] {
  return [...earlierMessages.filter(({ isFinal }) => isFinal).map(({ text }) => text), content];
}

/** For showing them to the caller. */
export const wholeAnswer = (answer: Answer): string => finalAnswers(answer).join('\n\n');
