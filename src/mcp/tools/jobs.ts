import * as z from 'zod/mini';
import { SECOND_MS } from '../../system/time.ts';
import { defineTool, described } from '../tool.ts';

const DEFAULT_WAIT_MS = 50 * SECOND_MS;
/** At 120 seconds Claude Code moves a call to the background. */
const LONGEST_WAIT_MS = 110 * SECOND_MS;

const position = z.optional(z.int().check(z.nonnegative()));

export const waitArguments = {
  cursor: described(position, 'From the last reply'),
  waitMs: position,
  offset: described(position, 'Where to go on in a long answer'),
};

export const boundedWait = (waitMs: number = DEFAULT_WAIT_MS): number => Math.min(waitMs, LONGEST_WAIT_MS);

export const waitTool = defineTool({
  name: 'codex-wait',
  description: 'Wait up to 110 s for a job. Returns its events since cursor, and its result once done.',
  input: { jobId: z.string(), ...waitArguments, timeoutMs: position },
  unlisted: ['timeoutMs'],
  isReadOnly: true,
  run: async ({ timeoutMs, waitMs = timeoutMs, ...rest }, context) =>
    (await import('../job-call.ts')).waitCall({ ...rest, waitMs: boundedWait(waitMs) }, context),
});

export const cancelTool = defineTool({
  name: 'codex-cancel',
  description: 'Stop a job and all its processes. Its thread can be continued.',
  input: { jobId: z.string() },
  run: async ({ jobId }) => (await import('../job-call.ts')).cancelCall(jobId),
});

export const healthTool = defineTool({
  name: 'codex-health',
  description: 'Whether Codex can take a turn: version, login, usage mode, quota, running jobs. Free.',
  input: {},
  isReadOnly: true,
  run: async () => ({ data: { ...(await (await import('../../runner/health.ts')).codexHealth()) } }),
});
