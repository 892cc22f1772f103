// How the commands that run a turn take its prompt and show it.

import type { AgentEvent } from '../agents/agent.ts';
import { describeActivity, describeTurn } from '../report/turn.ts';
import type { TurnRequest } from '../runner/request.ts';
import type { TurnResult } from '../runner/result.ts';
import { UserError } from '../system/errors.ts';
import { terminationSignal } from '../system/process.ts';
import { readStdin } from '../system/stdin.ts';
import { delegateFor } from '../workflows/delegate.ts';
import { withReview } from '../workflows/review/request.ts';
import { type Format, print, printJson, printNotice } from './output.ts';
import type { TurnOptions } from './turn-options.ts';

const MAX_STDIN_BYTES = 4 * 2 ** 20;

/** The words as one prompt, or standard input for `-` and for none. */
export async function readPrompt(words: string[]): Promise<string> {
  const isPiped = words.length === 0 ? !process.stdin.isTTY : words.length === 1 && words[0] === '-';
  const prompt = isPiped ? await readStdin('The prompt', MAX_STDIN_BYTES) : words.join(' ');
  if (prompt.trim() === '') throw new UserError('There is no prompt.', 'Give it as an argument, or pipe it in.');
  return prompt;
}

export function printResult(turn: TurnResult, format: Format, alreadyShown: string[] = []): void {
  const result = withReview(turn);
  const { outcome, content, error, jobId } = result;
  if (format === 'json') printJson(result);
  else if (outcome === 'unknown') print(jobId);
  else if (content !== '') print(content);

  if (format !== 'json') {
    for (const line of describeTurn(result)) if (!alreadyShown.includes(line)) printNotice(line);
    if (outcome === 'unknown') printNotice(`Running. Get the answer with "tandem jobs wait ${jobId}".`);
  }
  if (error === undefined) return;
  printNotice(`tandem: ${error}`);
  process.exitCode = 1;
}

/** Runs the turn as the options say, and prints it: the answer on stdout, the rest on stderr. */
export async function runAndPrint(request: TurnRequest, options: TurnOptions): Promise<TurnResult> {
  const shown: string[] = [];
  const onEvent = (event: AgentEvent): void => {
    if (event.type === 'notice') shown.push(event.text);
    if (event.type === 'notice') printNotice(event.text);
    if (process.stderr.isTTY && (event.type === 'command' || event.type === 'files'))
      printNotice(describeActivity(event));
  };
  const result = await delegateFor(request, options, { signal: terminationSignal(), onEvent });
  printResult(result, options.format, shown);
  return result;
}
