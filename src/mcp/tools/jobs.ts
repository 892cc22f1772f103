import * as z from 'zod/mini';
import { steerJob } from '../../runner/follow.ts';
import { codexHealth } from '../../runner/health.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { turnArguments } from '../../runner/request.ts';
import { boundedWait, cancelCall, position, waitArguments, waitCall } from '../job-call.ts';
import { defineTool } from '../tool.ts';

export const waitTool = defineTool({
  name: 'codex-wait',
  description: 'Wait up to 110 s for a job. Returns its events since cursor, and its result once done.',
  input: { jobId: z.string(), ...waitArguments, timeoutMs: position },
  unlisted: ['timeoutMs'],
  isReadOnly: true,
  run: ({ timeoutMs, waitMs = timeoutMs, ...rest }, context) =>
    waitCall({ ...rest, waitMs: boundedWait(waitMs) }, context),
});

export const cancelTool = defineTool({
  name: 'codex-cancel',
  description: 'Stop a job and all its processes. Its thread can be continued.',
  input: { jobId: z.string() },
  repliesBriefly: true,
  run: ({ jobId }) => cancelCall(jobId),
});

export const steerTool = defineTool({
  name: 'codex-steer',
  description: 'Correct a running job. Codex reads the text before its next step.',
  input: { jobId: z.string(), text: turnArguments.prompt },
  repliesBriefly: true,
  async run({ jobId, text }, { caller }) {
    refuseNestedTurn();
    const job = await steerJob(jobId, text, caller);
    return { data: { jobId: job.jobId, threadId: job.threadId, cwd: job.cwd, steered: true } };
  },
});

export const healthTool = defineTool({
  name: 'codex-health',
  description: 'Whether Codex can take a turn: version, login, usage mode, quota, running jobs. Free.',
  input: {},
  isReadOnly: true,
  repliesBriefly: true,
  run: async () => ({ data: { ...(await codexHealth()) } }),
});
