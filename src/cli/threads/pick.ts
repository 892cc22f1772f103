import { listThreads } from '../../analyze/threads/list.ts';
import { threadChoice } from '../../report/thread.ts';
import { UserError } from '../../system/errors.ts';
import { importNews } from './lookup.ts';

const OFFERED_THREADS = 50;

export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** The id of the thread that the user picks. Undefined when they cancel. */
export async function pickThread(): Promise<string | undefined> {
  const hint = 'Find one with "tandem threads search WORDS", then run "tandem threads resume ID PROMPT".';
  if (!canAsk()) throw new UserError('No thread is named, and there is no terminal to pick one in.', hint);
  const { threads } = await listThreads({ limit: OFFERED_THREADS }, await importNews());
  if (threads.length === 0) throw new UserError('There is no thread to resume.', 'Start one with "tandem run".');
  const { autocomplete, isCancel } = await import('@clack/prompts');
  const choice = await autocomplete<string>({
    message: 'Which thread? Type to narrow the list.',
    output: process.stderr,
    maxItems: 10,
    options: threads.map((thread) => ({ value: thread.threadId, label: threadChoice(thread) })),
  });
  return isCancel(choice) ? undefined : choice;
}

/** Undefined when the user cancels. */
export async function askForPrompt(): Promise<string | undefined> {
  const { text, isCancel } = await import('@clack/prompts');
  const prompt = await text({ message: 'What next?', output: process.stderr });
  return isCancel(prompt) ? undefined : prompt;
}
