import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { defineTool } from '../tool.ts';
import { callArguments } from './arguments.ts';

const text = z.optional(z.string());

export const reviewTool = defineTool({
  name: 'codex-review',
  description:
    'Have Codex review uncommitted work (default), the changes since a base branch, or a commit. Read-only. Returns findings and a verdict.',
  input: { base: text, commit: text, focus: text, uncommitted: z.optional(z.boolean()), ...callArguments },
  unlisted: ['uncommitted', 'budget', 'terminal', 'requestId', 'force'],
  async run({ base, commit, focus, uncommitted, skill = 'codex-review', cwd = '', ...rest }, context) {
    const [{ reviewRequest }, { reviewHooks }, { realFolder }, { runTurnCall }, { toReply }] = await Promise.all([
      import('../../workflows/review/request.ts'),
      import('../../workflows/review/request.ts'),
      import('../../runner/workspace/root.ts'),
      import('../turn-call.ts'),
      import('../reply.ts'),
    ]);
    const folder = realFolder(resolve(context.caller.project, cwd));
    const request = await reviewRequest(folder, { uncommitted, base, commit, focus });
    return toReply(await runTurnCall({ ...rest, ...request, skill }, context, reviewHooks(request)));
  },
});
