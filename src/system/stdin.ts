import { readSync } from 'node:fs';
import { hasCode, UserError } from './errors.ts';

const CHUNK_BYTES = 64 * 1024;

/** Reads all of standard input. It goes to the descriptor, since setting up a stream would slow every hook. */
export async function readStdin(what: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  for (let total = 0; total <= maxBytes; ) {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    try {
      const length = readSync(0, chunk);
      if (length === 0) return new TextDecoder().decode(Buffer.concat(chunks));
      chunks.push(chunk.subarray(0, length));
      total += length;
    } catch (error) {
      if (!hasCode(error, 'EAGAIN')) throw error;
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  }
  throw new UserError(
    `${what} is over the limit of ${maxBytes / 2 ** 20} MiB.`,
    'Nothing was done with it; send less.',
  );
}
