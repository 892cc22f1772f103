import { randomUUID } from 'node:crypto';
import * as z from 'zod/mini';
import { askWorker } from '../../runner/detach.ts';
import { callerSchema, turnArguments } from '../../runner/request.ts';
import { validate } from '../../system/validate.ts';
import type { Delivery } from './delivery.ts';

const { prompt, requestId, model, effort } = turnArguments;

const replySchema = z.object({
  /** The watch's id, or one of its events'. */
  id: z.string(),
  text: prompt,
  requestId,
  /** Cancel a running turn, instead of waiting for its end. */
  interrupt: z.optional(z.boolean()),
  /** Add it to a running turn, instead of waiting for its end. */
  steer: z.optional(z.boolean()),
  model,
  effort,
  caller: callerSchema,
});
export type ReplyRequest = z.infer<typeof replySchema>;

export function checkReply(request: unknown): ReplyRequest & { requestId: string } {
  const reply = validate(replySchema, request, 'The reply', 'Correct it and call again.');
  return { ...reply, requestId: reply.requestId ?? randomUUID() };
}

/** Returns once the reply is running, or is held for a busy thread. Its text goes to the courier through a pipe. */
export function sendReply(request: ReplyRequest): Promise<Delivery> {
  return askWorker(['watch', 'carry'], checkReply(request));
}
