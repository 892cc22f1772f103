// One request and one answer between Tandem's processes, over a Unix socket or named pipe, so that no text is on disk.

import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { explained, hasCode, UserError } from './errors.ts';
import { tandemPath } from './home.ts';
import { processTag } from './process.ts';
import { randomId } from './store.ts';
import { makePrivateFolder, PRIVATE_FILE } from './write.ts';

const MAX_SOCKET_PATH_BYTES = 100;

type Envelope<T> = { result: T } | { refusal: { message: string; hint: string } };

/** An answer as one line of JSON. A `UserError` keeps its hint. */
export const answerLine = <T>(answer: { result: T } | { error: unknown }): string => {
  if ('result' in answer) return `${JSON.stringify(answer)}\n`;
  const error = explained(answer.error);
  const hint = error instanceof UserError ? error.hint : 'Check the set-up with "tandem doctor".';
  return `${JSON.stringify({ refusal: { message: error instanceof Error ? error.message : String(error), hint } })}\n`;
};

async function firstLine(stream: Readable): Promise<string | undefined> {
  let line = '';
  for await (const text of stream.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
    line += text;
    if (line.endsWith('\n')) return line;
  }
  return undefined;
}

/** Reads what `answerLine` wrote, and then closes the stream. Throws `silence` if it ends first. */
export async function readAnswerFrom<T>(stream: Readable, silence: UserError): Promise<T> {
  const line = await firstLine(stream).finally(() => stream.destroy());
  if (line === undefined) throw silence;
  const answer: Envelope<T> = JSON.parse(line);
  if ('refusal' in answer) throw new UserError(answer.refusal.message, answer.refusal.hint);
  return answer.result;
}

function newAddress(): string {
  const name = `${processTag()}-${randomId(3)}`;
  if (process.platform === 'win32') return `\\\\.\\pipe\\tandem-${name}`;
  const path = tandemPath('run/inboxes', name);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return path;
  return join('/tmp', `tandem-${name}`);
}

export interface Inbox {
  address: string;
  close: () => void;
}

/** Listens on a socket that only this user can reach. `receive` validates each message, and its result is the answer. */
export async function openInbox(receive: (message: unknown) => Promise<unknown>): Promise<Inbox> {
  const address = newAddress();
  const serve = async (socket: Socket): Promise<void> => {
    socket.on('error', () => {}).unref();
    try {
      socket.end(answerLine({ result: (await receive(JSON.parse((await firstLine(socket)) ?? ''))) ?? null }));
    } catch (error) {
      socket.end(answerLine({ error }));
    }
  };
  if (process.platform !== 'win32') makePrivateFolder(dirname(address));
  const server = createServer(serve).unref();
  await once(server.listen(address), 'listening');
  if (process.platform !== 'win32') chmodSync(address, PRIVATE_FILE);
  return { address, close: () => server.close() };
}

/** Throws `gone` if nobody listens there any more. */
export async function post<T>(address: string, message: unknown, gone: UserError): Promise<T> {
  const socket = connect(address);
  socket.write(`${JSON.stringify(message)}\n`);
  try {
    return await readAnswerFrom<T>(socket, gone);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EPIPE')) throw gone;
    if (!hasCode(error, 'EPERM', 'EACCES')) throw error;
    throw new UserError(
      `${address} cannot be reached from here.`,
      "Use Tandem's MCP tool, or run the command outside the sandbox.",
    );
  }
}
