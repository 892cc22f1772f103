import * as z from 'zod/mini';
import { turnArguments } from '../../runner/request.ts';
import { defineTool } from '../tool.ts';

export const mergeTool = defineTool({
  name: 'codex-merge',
  description: 'Merge the plans of a /cerberus run, each ended by its nonce line.',
  input: { run: z.string(), plans: turnArguments.prompt },
  async run({ run, plans }) {
    // Most servers never merge, so they should not load this at their start.
    const [{ mergeRun }, { describeMerged }] = await Promise.all([
      import('../../workflows/consensus/runs.ts'),
      import('../../report/consensus.ts'),
    ]);
    return { data: { content: describeMerged(mergeRun(run, plans)) } };
  },
});
