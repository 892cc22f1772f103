// Codex approves tools one by one. So everything that can give Claude Code more rights is kept out of the first.
// It also turns a hyphen in a tool's name into an underscore.
import * as z from 'zod/mini';
import { turnArguments } from '../../runner/request.ts';
import { POLICIES } from '../../system/vocabulary.ts';
import { defineTool, described } from '../tool.ts';
import { waitArguments } from './jobs.ts';

const { cwd, sandbox, model, effort, skill, timeoutMs, force } = turnArguments;
const prompt = z.optional(turnArguments.prompt);
const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const settings = { sandbox, policy: z.optional(z.enum(POLICIES)), model, effort };
const calls = () => import('../companion-call.ts');

const taskInput = {
  action: z._default(
    z.enum(['send', 'start', 'wait', 'events', 'result', 'cancel', 'status', 'compact-check', 'compact']),
    'send',
  ),
  prompt: described(prompt, 'The task; for compact, what to keep'),
  jobId: described(text, 'The latest unless named'),
  ...waitArguments,
  ...settings,
  timeoutMs,
  maxBudgetUsd: described(z.optional(z.number().check(z.positive())), 'For this task only'),
  skill,
  force: described(force, 'Override the hold after a usage limit'),
  cwd,
};

const sessionInput = { action: z.enum(['open', 'reset', 'bind', 'init']), ...settings, sessionId: text, cwd };

const paneInput = {
  action: z.enum(['open', 'send', 'start', 'keys', 'screen', 'close']),
  prompt,
  text: described(text, 'Typed as it is, before keys'),
  keys: described(z.optional(z.array(z.string()).check(z.maxLength(100))), 'tmux names, such as Escape'),
  ...settings,
  resume: described(text, 'A session id'),
  continue: flag,
  replace: described(flag, 'End a live pane first'),
  timeoutMs,
  waitMs: waitArguments.waitMs,
  cwd,
};

type Input<Shape extends z.core.$ZodLooseShape> = z.output<z.ZodMiniObject<Shape, z.core.$strict>>;
export type TaskInput = Input<typeof taskInput>;
export type SessionInput = Input<typeof sessionInput>;
export type PaneInput = Input<typeof paneInput>;

export const claudeTool = defineTool({
  name: 'claude',
  description:
    'Give Claude Code a task in its lasting session. send returns the answer; start returns a jobId for wait. ' +
    'Read-only unless claude_session opened it with more.',
  input: taskInput,
  run: async (input, context) => (await calls()).taskCall(input, context),
});

export const sessionTool = defineTool({
  name: 'claude_session',
  description:
    'open sets the rights and model of later tasks. reset forgets the session. bind adopts sessionId. ' +
    'init creates AGENTS.md and CLAUDE.md.',
  input: sessionInput,
  run: async (input, context) => (await calls()).sessionCall(input, context),
});

export const paneTool = defineTool({
  name: 'claude_pane',
  description: 'The same session in tmux, for the user to watch. Wait for or cancel its tasks with the claude tool.',
  input: paneInput,
  run: async (input, context) => (await calls()).paneCall(input, context),
});
