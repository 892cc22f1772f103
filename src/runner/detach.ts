// A background turn: a detached worker gets the request through a pipe and answers with one line.
import { spawn } from 'node:child_process';
import { describeError, UserError } from '../system/errors.ts';
import { tandemCommand } from '../system/package.ts';
import { readStdin } from '../system/stdin.ts';
import { hasEnded } from './job.ts';
import { checkRequest, type TurnRequest } from './request.ts';
import { type TurnResult, toResult } from './result.ts';
import { runTurn, type TurnHooks } from './run.ts';

const MAX_REQUEST_BYTES = 16 * 2 ** 20;

type Reply<T> = { result: T } | { refusal: { message: string; hint: string } };

/** Starts a Tandem command that outlives this process, and returns its first answer. */
export async function askWorker<T>(command: string[], request: object): Promise<T> {
  const [node, ...args] = tandemCommand(...command);
  const worker = spawn(node, args, { detached: true, stdio: ['pipe', 'pipe', 'ignore'], windowsHide: true });
  worker.stdin.on('error', () => {}).end(JSON.stringify(request));
  worker.unref();
  let line = '';
  for await (const text of worker.stdout.setEncoding('utf8')) {
    line += text;
    if (!line.endsWith('\n')) continue;
    const reply: Reply<T> = JSON.parse(line);
    if ('result' in reply) return reply.result;
    throw new UserError(reply.refusal.message, reply.refusal.hint);
  }
  throw new UserError(
    'The background worker ended without a word.',
    '"tandem jobs list" shows whether its turn began.',
  );
}

/** The worker's side of `askWorker`. Only the first answer, or an error before it, reaches the caller. */
export async function beWorker<T>(
  task: (request: unknown, answer: (result: T) => void) => Promise<void>,
): Promise<void> {
  let hasReplied = false;
  const reply = (message: Reply<T>): void => {
    if (!hasReplied) process.stdout.write(`${JSON.stringify(message)}\n`);
    hasReplied = true;
  };
  try {
    await task(JSON.parse(await readStdin('The request', MAX_REQUEST_BYTES)), (result) => reply({ result }));
  } catch (error) {
    const hint = 'Check the set-up with "tandem doctor".';
    reply({
      refusal:
        error instanceof UserError
          ? { message: error.message, hint: error.hint }
          : { message: describeError(error), hint },
    });
  }
}

/** Returns once the turn has its thread, with outcome `unknown`, or with its result if it ended before that. */
export async function startInBackground(request: TurnRequest): Promise<TurnResult> {
  return askWorker(['jobs', 'work'], checkRequest(request));
}

/** The worker's side of `startInBackground`. */
export function work(signal: AbortSignal, hooksFor: (request: TurnRequest) => TurnHooks): Promise<void> {
  return beWorker<TurnResult>(async (input, answer) => {
    const request = checkRequest(input);
    const result = await runTurn(request, {
      ...hooksFor(request),
      signal,
      isBackground: true,
      onJob: (job, isReplay) => !isReplay && !hasEnded(job) && answer(toResult(job)),
    });
    answer(result);
  });
}
