import { isCompactCommand } from '../agents/claude/headless.ts';
import { readSession } from '../agents/claude/session.ts';

const OPENING = "You are this project's companion";
const ROLE = `${OPENING}. OpenAI Codex leads the work and sends you tasks through Tandem, all in this one conversation.
- Do the task as given, and no more. Follow the project's instructions.
- Your last message goes back to Codex: give the result first, then what you changed or checked, then what is open.
- Nobody can answer a question during a task. State your assumption, or stop and say what you need.
- Your rights can differ from task to task. If a tool is denied, say so instead of working around it.
- Do not hand work to Codex.

Task:
`;

/** The transcript decides, so a `/clear` or a compaction counts whoever caused it. */
function knowsRole(threadId: string): boolean {
  const { turns, compactedAt = 0 } = readSession(threadId);
  // A prompt that was interrupted before any answer is taken back.
  return turns.some(
    ({ prompt, startedAt, facts }) => startedAt > compactedAt && facts.tokens && prompt.includes(OPENING),
  );
}

export function withRole(task: string, threadId: string | undefined): string {
  return isCompactCommand(task) || (threadId && knowsRole(threadId)) ? task : ROLE + task;
}
