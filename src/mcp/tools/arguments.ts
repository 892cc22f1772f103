import * as z from 'zod/mini';
import { turnArguments } from '../../runner/request.ts';
import { described } from '../tool.ts';

const { skill, model, effort, cwd, timeoutMs, requestId, force, budget } = turnArguments;

/** What every tool that runs a turn takes. */
export const callArguments = {
  skill: described(skill, 'The kind of work, such as codex-fix'),
  cwd,
  model,
  effort,
  timeoutMs,
  background: described(z.optional(z.boolean()), 'Return a jobId at once'),
  terminal: described(z.optional(z.boolean()), 'Live view in a tmux pane'),
  requestId: described(requestId, 'Makes a repeated call return the first turn'),
  force: described(force, 'Override the follow-up cap or quota hold'),
  budget,
};

export const writeArguments = {
  sandbox: turnArguments.sandbox,
  files: described(turnArguments.files, 'Changes outside these paths are reported'),
};
