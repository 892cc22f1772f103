import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { realFolder } from '../../runner/workspace/root.ts';
import { reviewRequest } from '../../workflows/review/request.ts';
import { toReply } from '../reply.ts';
import { defineTool } from '../tool.ts';
import { callArguments, runTurnCall } from '../turn-call.ts';

const text = z.optional(z.string());

export const reviewTool = defineTool({
  name: 'codex-review',
  description:
    'Have Codex review uncommitted work (default), the changes since a base branch, or a commit. Read-only. Returns findings and a verdict.',
  input: { base: text, commit: text, focus: text, uncommitted: z.optional(z.boolean()), ...callArguments },
  unlisted: ['uncommitted', 'budget', 'terminal', 'requestId', 'force', 'images'],
  // Claude Code runs calls that are issued together one after another, unless they say that they change nothing.
  isReadOnly: true,
  async run({ base, commit, focus, uncommitted, skill = 'codex-review', cwd = '', ...rest }, context) {
    const folder = realFolder(resolve(context.caller.project, cwd));
    const request = await reviewRequest(folder, { uncommitted, base, commit, focus, requestId: rest.requestId });
    return toReply(await runTurnCall({ ...rest, ...request, skill }, context));
  },
});
