import * as z from 'zod/mini';
import { readText } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';

const amount = lenient(z.number().check(z.nonnegative()));
const payloadSchema = z.object({
  session_id: lenient(z.string().check(z.refine(isUuid))),
  context_window: lenient(z.object({ used_percentage: amount, total_input_tokens: amount })),
});

/** The percentage is absent until the first request. */
export function parseStatusPayload(text: string): { sessionId?: string; usedPercent?: number; tokens?: number } {
  const { session_id: sessionId, context_window: context } = parseJsonAs(payloadSchema, text) ?? {};
  return { sessionId, usedPercent: context?.used_percentage, tokens: context?.total_input_tokens };
}

const settingsSchema = z.object({ statusLine: z.object({ command: z.string() }) });

export function usersStatusCommand(): string | undefined {
  return parseJsonAs(settingsSchema, readText(claudePath('settings.json')) ?? '')?.statusLine.command;
}
