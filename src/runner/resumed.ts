// What a resumed thread brings to its next turn, and what it hands over to a fresh thread that takes its place.

import type { Agent, ModelChoice } from '../agents/agent.ts';
import { answerIn } from '../agents/answers.ts';
import { agentNamed } from '../agents/registry.ts';
import type { Settings } from '../config/settings.ts';
import { UserError } from '../system/errors.ts';
import { truncate } from '../system/text.ts';
import { asSandbox, EFFORTS, modelNameSchema, type Sandbox } from '../system/vocabulary.ts';
import { readThread } from '../threads/catalog.ts';
import { HANDOVER_OPENING } from '../threads/framing.ts';
import { isUuid } from '../threads/id.ts';
import type { Thread } from '../threads/thread.ts';
import { readRecentJobs } from './job.ts';

/** What a thread keeps from turn to turn. */
export interface ThreadSettings extends ModelChoice {
  sandbox: Sandbox;
  cwd?: string;
  skill?: string;
  files?: string[];
}

/** For anything but a whole UUID, Codex starts a new thread and calls it a success. */
export function resumableId(text: string): string {
  if (isUuid(text)) return text.toLowerCase();
  throw new UserError(
    `"${truncate(text, 60)}" is not a whole thread id, and resuming it would silently start a new thread.`,
    'Give the UUID that the first turn returned; "tandem threads list" shows the known ones.',
  );
}

/** The catalog's record of the thread, or of the one that took over from it. */
export function currentThread(threadId: string, seen: string[] = []): Thread | undefined {
  const thread = readThread(threadId);
  const next = thread?.continuedAs;
  return (next && !seen.includes(next) && currentThread(next, [...seen, threadId])) || thread;
}

/** With the catalog off, the job that began the thread still knows how. */
function settingsFromJob(threadId: string): Partial<ThreadSettings> {
  const job = readRecentJobs().items.find((job) => job.newThread && job.threadId === threadId);
  return { sandbox: asSandbox(job?.sandbox), cwd: job?.cwd, model: job?.model, effort: job?.effort, skill: job?.skill };
}

function settingsInCatalog(thread: Thread): Partial<ThreadSettings> {
  const { scope, model, effort, originatingCwd, originatingSkill } = thread;
  return {
    sandbox: asSandbox(scope.sandbox),
    cwd: originatingCwd || undefined,
    model: model ?? undefined,
    effort: effort ?? undefined,
    skill: originatingSkill || undefined,
    files: scope.files?.length ? scope.files : undefined,
  };
}

/** The agent's history fills in what Tandem does not know, but for the sandbox: unknown means read-only. */
export async function settingsOfThread(
  agent: Agent,
  threadId: string,
  thread: Thread | undefined,
  settings: Settings,
): Promise<ThreadSettings> {
  const known = thread ? settingsInCatalog(thread) : settings.threads === 'off' ? settingsFromJob(threadId) : {};
  const history = known.cwd && known.model ? undefined : await agent.threads.lastTurn(threadId);
  const effort = known.effort ?? history?.effort;
  return {
    ...known,
    sandbox: known.sandbox ?? 'read-only',
    cwd: known.cwd ?? history?.cwd,
    model: modelNameSchema.safeParse(known.model ?? history?.model).data,
    effort: EFFORTS.find((name) => name === effort),
  };
}

const MAX_NOTES = 20;
const MAX_ANSWER_CHARS = 4000;

/** A prompt for a fresh thread that takes over from `thread`: its notes and its last answer come first. */
export async function handoverPrompt(thread: Thread, prompt: string): Promise<string> {
  const agent = agentNamed(thread.agent);
  const last = await agent.threads.lastTurn(thread.threadId);
  const [turn] = last ? agent.threads.readTurns(thread.threadId, (turnId) => turnId === last.turnId) : [];
  const answer = turn && answerIn(turn.activity);
  // A goal holds however long ago it was set.
  const notes = thread.summaries.filter(({ kind }, index, all) => kind === 'goal' || index >= all.length - MAX_NOTES);
  const context = [
    ...(thread.title ? [`title: ${thread.title}`] : []),
    ...notes.map(({ kind, text }) => `${kind}: ${text}`),
    ...(answer ? [`last answer: ${truncate(answer, MAX_ANSWER_CHARS)}`] : []),
  ];
  if (context.length === 0) return prompt;
  // With its lines indented, the first empty line is where the user's own prompt begins.
  const lines = context.map((line) => `- ${line.replaceAll('\n', '\n  ')}`).join('\n');
  return `${HANDOVER_OPENING} What is known of it:\n${lines}\n\n${prompt}`;
}
