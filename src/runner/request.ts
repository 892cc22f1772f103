import * as z from 'zod/mini';
import { timeoutSchema } from '../config/list.ts';
import { readConfig } from '../config/store.ts';
import { validate } from '../system/validate.ts';
import {
  AGENTS,
  EFFORTS,
  modelNameSchema,
  POLICIES,
  SANDBOXES,
  skillNameSchema,
  toolRuleSchema,
} from '../system/vocabulary.ts';
import { checkWriteScope } from './workspace/write-scope.ts';

/** Codex refuses more. */
const MAX_PROMPT_CHARS = 1_000_000;
/** An override is a command-line argument, and those are limited to 128 KiB. */
const MAX_OVERRIDE_CHARS = 30_000;

const word = z.string().check(z.minLength(1), z.maxLength(200));
const path = z.string().check(z.minLength(1), z.maxLength(4096));

/** The arguments that callers share, whichever front end they come through. */
export const turnArguments = {
  prompt: z.string().check(
    z.maxLength(MAX_PROMPT_CHARS),
    z.refine((text) => text.trim() !== '', 'expected some text'),
  ),
  cwd: z.optional(path),
  sandbox: z.optional(z.enum(SANDBOXES)),
  model: z.optional(modelNameSchema),
  effort: z.optional(z.enum(EFFORTS)),
  skill: z.optional(skillNameSchema),
  timeoutMs: z.optional(timeoutSchema),
  /** The files and folders that a write turn may change. */
  files: z.optional(z.array(path).check(z.maxLength(1000))),
  /** Makes the call safe to repeat: the same id and input give the first call's turn. */
  requestId: z.optional(word),
  /** Overrides the follow-up cap, the hold after a limit, and the renewal of a long thread. */
  force: z.optional(z.boolean()),
  /** The id of a token budget to draw on. */
  budget: z.optional(word),
  /** Image files that go with the prompt. */
  images: z.optional(z.array(path).check(z.maxLength(20))),
};

export const callerSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('user') }),
  z.object({
    kind: z.literal('model'),
    /** The folder that the model's host works in. Its write turns are confined to that project. */
    project: path,
    /** The host's name and id for the call, which join this turn to the hook's row. */
    tool: z.optional(word),
    toolUseId: z.optional(word),
  }),
]);

/** Who asks for a turn. A model is held to limits that the user is not. */
export type Caller = z.infer<typeof callerSchema>;

export const USER: Caller = { kind: 'user' };

/** The folder from which the caller's relative paths start. */
export const folderOf = (caller: Caller): string => (caller.kind === 'model' ? caller.project : process.cwd());

/** Refuses a folder in which this caller may not have files written. */
export async function checkMayWrite(caller: Caller, folder: string): Promise<void> {
  if (caller.kind === 'model') await checkWriteScope(folder, { ...readConfig().settings, project: caller.project });
}

const { force: _, ...passedOn } = turnArguments;

// A stored job's `inputHash` covers these fields in this order, so new ones go at the end.
const requestSchema = z.object({
  ...passedOn,
  /** For a new thread. Codex unless named. */
  agent: z.optional(z.enum(AGENTS)),
  /** The thread to resume, by its whole id. */
  threadId: z.optional(z.string()),
  /** Instead of resuming that thread, start one with its settings and notes. */
  afresh: z.optional(z.boolean()),
  overrides: z.optional(
    z.record(z.string(), z.union([z.string().check(z.maxLength(MAX_OVERRIDE_CHARS)), z.number(), z.boolean()])),
  ),
  /** The answer is a review's findings, from which whoever reads the result computes a verdict. */
  isReview: z.optional(z.boolean()),
  outputSchema: z.optional(z.record(z.string(), z.unknown())),
  /** These three are Claude Code's. A read-only turn gets the listed tools too, so no model may supply the list. */
  policy: z.optional(z.enum(POLICIES)),
  allowedTools: z.optional(z.array(toolRuleSchema).check(z.maxLength(100))),
  maxBudgetUsd: z.optional(z.number().check(z.positive())),
  /** The watch whose supervisor this turn wakes. It gets that watch's follow-up tool. */
  wakesFor: z.optional(word),
  /** What a review is of, in Tandem's own words. */
  reviewed: z.optional(word),
  caller: callerSchema,
  /** Neither the cap on follow-ups nor the renewal of a long thread applies, as when a workflow has a cap of its own. */
  staysOnThread: z.optional(z.boolean()),
  /** Runs although a usage limit holds other turns. */
  despiteHold: z.optional(z.boolean()),
  /** The commit that a review is of, if it is not of the work tree. */
  reviewedCommit: z.optional(z.string().check(z.regex(/^[0-9a-f]{40,64}$/))),
  /** Is hashed in place of a prompt that depends on the state of the workspace, so that a repeat still matches. */
  askedAs: z.optional(z.string()),
});

/** What the `force` of a command or a tool stands for. */
export const forced = (force: boolean | undefined): Pick<TurnRequest, 'staysOnThread' | 'despiteHold'> => ({
  staysOnThread: force,
  despiteHold: force,
});

export type TurnRequest = z.infer<typeof requestSchema>;

export function checkRequest(request: unknown): TurnRequest {
  return validate(requestSchema, request, 'The request', 'Correct it and call again.');
}

/** The tool call behind a request. The user's own command is none. */
export const callOf = ({ caller }: TurnRequest): { tool?: string; toolUseId?: string } =>
  caller.kind === 'model' ? { tool: caller.tool, toolUseId: caller.toolUseId } : {};
