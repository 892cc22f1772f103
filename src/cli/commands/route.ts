import { type Command, InvalidArgumentError } from 'commander';
import { terminationSignal } from '../../system/process.ts';
import { USAGE_MODES, type UsageMode } from '../../system/vocabulary.ts';
import { type Route, routeTask, type Task } from '../../workflows/route/route.ts';
import { choiceOption, formatOption } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';
import { readPrompt } from '../turn.ts';

interface RouteOptions extends Omit<Task, 'prompt'> {
  mode?: UsageMode;
  format: Format;
}

function rate(text: string): number {
  if (/^(0?\.\d+|0|1(\.0+)?)$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('Give a number from 0 to 1, such as 0.9.');
}

function show({ recipe, method, reason, confidence, mode, signals }: Route): string {
  const raised = Object.entries(signals).flatMap(([name, value]) => (value === true ? name : []));
  return [
    `Recipe ${recipe}: ${method}`,
    `Why: ${reason} (mode ${mode}, confidence ${confidence}).`,
    `Signals: ${raised.join(', ') || 'none'}`,
  ].join('\n');
}

export default function route(command: Command): void {
  command
    .description('say whether a task is one for Codex, and how to hand it over')
    .argument('[task...]', 'the task; read from standard input if absent')
    .option('--sample <text>', 'an example of the wanted output')
    .option('--claude-success-rate <rate>', 'how often Claude alone gets such tasks right, from 0 to 1', rate)
    .addOption(choiceOption('--mode <mode>', 'answer as in this usage mode', USAGE_MODES))
    .addOption(formatOption())
    .action(async (words: string[], { mode, format, ...task }: RouteOptions) => {
      const routed = await routeTask({ ...task, prompt: await readPrompt(words) }, mode, terminationSignal());
      if (routed.probeError) printNotice(`The probe gave no answer, so the keywords decide. ${routed.probeError}`);
      printAs(format, routed, show);
    });
}
