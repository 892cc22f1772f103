import { agentNamed } from '../../agents/registry.ts';
import { describeThread } from '../../report/thread.ts';
import { UserError } from '../../system/errors.ts';
import { truncate } from '../../system/text.ts';
import { threadStore } from '../../threads/catalog.ts';
import { isThreadId, isUuid } from '../../threads/id.ts';
import { type Strategy, strategyOf, type Thread } from '../../threads/thread.ts';
import { type Format, printAs, printNotice } from '../output.ts';
import { readPrompt, runAndPrint } from '../turn.ts';
import { requestFrom, type TurnOptions } from '../turn-options.ts';
import { annotate, lookUpThread } from './lookup.ts';
import { askForPrompt, canAsk, pickThread } from './pick.ts';

const RECENT_NOTES = 3;

/** Without a terminal there is nobody to ask, and nothing runs. */
async function ask(thread: Thread, format: Format): Promise<Strategy | undefined> {
  if (!canAsk()) {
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
  named: string | undefined,
  words: string[],
  options: TurnOptions & { strategy?: Strategy },
): Promise<void> {
  const id = named ?? (await pickThread());
  if (id === undefined) return;
  const thread = isThreadId(id) ? await lookUpThread(id) : undefined;
  if (!thread && !isUuid(id)) {
    throw new UserError(
      `No thread's id starts with "${truncate(id, 60)}", and resuming it would silently start a new thread.`,
      'Find it by its topic with "tandem threads search WORDS", or leave the id out to pick one.',
    );
  }
  const threadId = thread?.threadId ?? id;
  // A thread with no record has no notes to show, and no strategy.
  const record = threadStore.has(threadId) ? thread : undefined;
  const wanted = options.strategy ?? (record ? strategyOf(record) : 'auto-resume');
  const strategy = wanted === 'ask' && thread ? await ask(thread, options.format) : wanted;
  if (strategy === undefined) return;
  const typed = words.length === 0 && canAsk() ? await askForPrompt() : await readPrompt(words);
  if (typed === undefined) return;
  // A fresh thread takes over from a record.
  if (strategy === 'new' && thread && !record) await annotate(thread, (same) => same);
  const request = requestFrom(options);
  const agent = request.agent ?? (thread && !record ? agentNamed(thread.agent).name : undefined);
  await runAndPrint({ ...request, agent, prompt: typed, threadId, afresh: strategy === 'new' }, options);
}
