import { describeThread } from '../../report/thread.ts';
import { findThread } from '../../threads/catalog.ts';
import { isThreadId } from '../../threads/id.ts';
import { type Strategy, strategyOf, type Thread } from '../../threads/thread.ts';
import { type Format, printAs, printNotice } from '../output.ts';
import { readPrompt, runAndPrint } from '../turn.ts';
import { requestFrom, type TurnOptions } from '../turn-options.ts';

const RECENT_NOTES = 3;

/** Without a terminal there is nobody to ask, and nothing runs. */
async function ask(thread: Thread, format: Format): Promise<Strategy | undefined> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    printAs(format, thread, () => describeThread(thread, RECENT_NOTES));
    printNotice(
      'Nothing was run: this thread asks first. Add --strategy=auto-resume to continue it, or --strategy=new.',
    );
    return undefined;
  }
  printNotice(describeThread(thread, RECENT_NOTES));
  const { select, isCancel } = await import('@clack/prompts');
  const choice = await select<Strategy | 'cancel'>({
    message: 'How should this go on?',
    output: process.stderr,
    options: [
      { value: 'auto-resume', label: 'Resume this thread' },
      { value: 'new', label: 'Start a fresh thread with its notes' },
      { value: 'cancel', label: 'Cancel' },
    ],
  });
  return isCancel(choice) || choice === 'cancel' ? undefined : choice;
}

export async function resume(
  id: string,
  words: string[],
  options: TurnOptions & { strategy?: Strategy },
): Promise<void> {
  const thread = isThreadId(id) ? findThread(id) : undefined;
  const threadId = thread?.threadId ?? id;
  // A thread that only the agent knows has no notes to show, and no strategy.
  const named = options.strategy ?? (thread ? strategyOf(thread) : 'auto-resume');
  const strategy = named === 'ask' && thread ? await ask(thread, options.format) : named;
  if (strategy === undefined) return;
  const prompt = await readPrompt(words);
  await runAndPrint({ ...requestFrom(options), prompt, threadId, afresh: strategy === 'new' }, options);
}
