import type { Command } from 'commander';
import { renderRoutine, requireRoutine } from '../../config/routines.ts';
import type { TurnRequest } from '../../runner/request.ts';
import { UserError } from '../../system/errors.ts';
import { variableOption } from '../options.ts';
import { readPrompt, runAndPrint } from '../turn.ts';
import { addTurnOptions, addWriteOptions, requestFrom, type TurnOptions } from '../turn-options.ts';

interface RunOptions extends TurnOptions {
  thread?: string;
  routine?: string;
  var?: Map<string, string>;
}

async function toRequest(words: string[], options: RunOptions): Promise<TurnRequest> {
  const request = { ...requestFrom(options), threadId: options.thread };
  if (options.routine === undefined) {
    if (options.var) throw new UserError('--var fills in a routine, and none is named.', 'Add --routine NAME.');
    return { ...request, prompt: await readPrompt(words) };
  }
  const routine = requireRoutine(options.routine);
  const prompt = [renderRoutine(routine, options.var), ...(words.length > 0 ? [await readPrompt(words)] : [])];
  const { skill = routine.name, sandbox = routine.sandbox } = request;
  return { ...request, skill, sandbox, prompt: prompt.join('\n\n') };
}

export default function run(command: Command): void {
  command
    .description('give Codex a task, and print its answer')
    .argument('[prompt...]', 'the task; read from standard input if absent')
    .option('--thread <id>', 'continue this thread instead of starting one')
    .option('--routine <name>', 'use a saved routine as the prompt')
    .addOption(variableOption());
  addTurnOptions(addWriteOptions(command)).action(async (words: string[], options: RunOptions) => {
    await runAndPrint(await toRequest(words, options), options);
  });
}
