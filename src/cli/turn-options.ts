import { resolve } from 'node:path';
import type { Command } from 'commander';
import { forced, type TurnRequest, USER } from '../runner/request.ts';
import { EFFORTS, SANDBOXES } from '../system/vocabulary.ts';
import type { Manner } from '../workflows/delegate.ts';
import { choiceOption, commaList, duration, formatOption, modelName, skillName, wholeNumber } from './options.ts';
import type { Format } from './output.ts';

export interface TurnOptions extends Omit<TurnRequest, 'prompt' | 'caller'>, Manner {
  timeout?: number;
  force?: boolean;
  image?: string[];
  format: Format;
}

export function addTurnOptions(command: Command): Command {
  return command
    .option('--skill <name>', 'the kind of work; settings and advice attach to it', skillName)
    .option('--cwd <folder>', 'where the agent works', (folder) => resolve(folder))
    .option('--model <id>', 'the model', modelName)
    .addOption(choiceOption('--effort <level>', 'the reasoning effort', EFFORTS))
    .option('--timeout <duration>', 'the time limit, such as 90s or 45m (at most 2h)', duration)
    .option('--timeout-ms <n>', 'the same in milliseconds', wholeNumber(1))
    .option('--image <file>', 'an image to send with the prompt; repeat for more', (file, files: string[] = []) => [
      ...files,
      resolve(file),
    ])
    .option('--background', 'print a job id and return; see "tandem jobs"')
    .option('--terminal', 'open a live view in a tmux pane')
    .option('--request-id <id>', 'makes the call safe to repeat')
    .option('--budget <id>', 'a token budget to draw on, from "tandem consensus start"')
    .option('--force', 'run despite a hold after a usage limit')
    .addOption(formatOption());
}

export function addWriteOptions(command: Command): Command {
  return command
    .addOption(choiceOption('--sandbox <mode>', "what the agent may do; else the thread's, else read-only", SANDBOXES))
    .option('--files <list>', 'report any change outside these files and folders', commaList);
}

/** The runner's check of the request drops the options that are not its own. */
export function requestFrom({ timeout, force, image, ...same }: TurnOptions): Omit<TurnRequest, 'prompt'> {
  return { timeoutMs: timeout, ...same, images: image, caller: USER, ...forced(force) };
}
