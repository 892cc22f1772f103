// A background turn: a detached worker gets the request through a pipe and answers with one line.

import { spawn } from 'node:child_process';
import { UserError } from '../system/errors.ts';
import { answerLine, readAnswerFrom } from '../system/inbox.ts';
import { tandemCommand } from '../system/package.ts';
import { readStdin } from '../system/stdin.ts';
import { checkRequest, type TurnRequest } from './request.ts';
import type { TurnResult } from './result.ts';

const MAX_REQUEST_BYTES = 16 * 2 ** 20;

/** Starts a Tandem command that outlives this process, and returns its first answer. */
export async function askWorker<T>(command: string[], request: object, env?: NodeJS.ProcessEnv): Promise<T> {
  const [node, ...args] = tandemCommand(...command);
  const worker = spawn(node, args, { env, detached: true, stdio: ['pipe', 'pipe', 'ignore'], windowsHide: true });
  worker.stdin.on('error', () => {}).end(JSON.stringify(request));
  worker.unref();
  const silence = new UserError(
    'The background worker ended without a word.',
    '"tandem jobs list" shows whether its turn began.',
  );
  return readAnswerFrom<T>(worker.stdout, silence);
}

/** The worker's side of `askWorker`. Only the first answer, or an error before it, reaches the caller. */
export async function beWorker<T>(
  task: (request: unknown, answer: (result: T) => void) => Promise<void>,
): Promise<void> {
  let hasReplied = false;
  const reply = (answer: { result: T } | { error: unknown }): void => {
    if (!hasReplied) process.stdout.write(answerLine(answer));
    hasReplied = true;
  };
  try {
    await task(JSON.parse(await readStdin('The request', MAX_REQUEST_BYTES)), (result) => reply({ result }));
  } catch (error) {
    reply({ error });
  }
}

/** Returns once the turn has its thread, with outcome `unknown`, or with its result if it ended before that. */
export async function startInBackground(request: TurnRequest, env?: NodeJS.ProcessEnv): Promise<TurnResult> {
  return askWorker(['jobs', 'work'], checkRequest(request), env);
}
