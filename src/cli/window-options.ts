import type { Command } from 'commander';
import { DEFAULT_DAYS } from '../analyze/slice.ts';
import { time, wholeNumber } from './options.ts';

/** Gives a command the options of `WindowOptions`. */
export function addWindowOptions(command: Command): Command {
  return command
    .option('--days <days>', 'how many days to look back', wholeNumber(1), DEFAULT_DAYS)
    .option('--until <time>', 'the end of the window, and "now" for every rule', (text) => time(text).getTime());
}
