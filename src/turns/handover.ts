import { answerIn } from '../agents/agent.ts';
import { agentNamed } from '../agents/registry.ts';
import { truncate } from '../system/text.ts';
import type { Thread } from '../threads/thread.ts';

const MAX_NOTES = 20;
const MAX_ANSWER_CHARS = 4000;

/** A prompt for a fresh thread that takes over from `thread`: its notes and its last answer come first. */
export async function handoverPrompt(thread: Thread, prompt: string): Promise<string> {
  const agent = agentNamed(thread.agent);
  const last = await agent.lastTurn(thread.threadId);
  const [turn] = last ? agent.readTurns(thread.threadId, (turnId) => turnId === last.turnId) : [];
  const answer = turn && answerIn(turn.activity);
  // A goal holds however long ago it was set.
  const notes = thread.summaries.filter(({ kind }, index, all) => kind === 'goal' || index >= all.length - MAX_NOTES);
  const context = [
    ...(thread.title ? [`title: ${thread.title}`] : []),
    ...notes.map(({ kind, text }) => `${kind}: ${text}`),
    ...(answer ? [`last answer: ${truncate(answer, MAX_ANSWER_CHARS)}`] : []),
  ];
  if (context.length === 0) return prompt;
  const lines = context.map((line) => `- ${line}`).join('\n');
  return `This continues an earlier thread that you cannot see. What is known of it:\n${lines}\n\n${prompt}`;
}
