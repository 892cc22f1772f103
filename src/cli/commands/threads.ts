import type { Command } from 'commander';
import { STRATEGIES } from '../../threads/thread.ts';
import { choiceOption } from '../options.ts';
import { addEditCommands } from '../threads/edit.ts';
import { addFindCommands } from '../threads/find.ts';
import { addTurnOptions, addWriteOptions, type TurnOptions } from '../turn-options.ts';

export default function threads(command: Command): void {
  command.description('find, explain, annotate and resume threads');
  addFindCommands(command);
  addEditCommands(command);
  const resume = command
    .command('resume [id] [prompt...]')
    .description('go on with a thread, as its strategy says; with no id, pick one')
    .addOption(choiceOption('--strategy <strategy>', "use this instead of the thread's own", STRATEGIES));
  addTurnOptions(addWriteOptions(resume)).action(
    async (id: string | undefined, words: string[], options: TurnOptions) =>
      (await import('../threads/resume.ts')).resume(id, words, options),
  );
}
