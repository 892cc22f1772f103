import { closeSync, openSync, readSync } from 'node:fs';
import { Decompress } from 'fzstd';

const MAX_LINE_BYTES = 16 * 2 ** 20;
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 10;

/** The buffer is reused after the call. Returning `stop` ends the reading. */
export type LineVisitor = (line: Buffer) => 'stop' | undefined;

class LineSplitter {
  overlong = 0;
  isStopped = false;
  /** The start of a line that the last chunk cut off. Past the limit, only its length is kept. */
  private held = Buffer.alloc(0);
  private heldBytes = 0;

  constructor(private readonly visit: LineVisitor) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0 && !this.isStopped; end = chunk.indexOf(NEWLINE, start)) {
      if (this.heldBytes === 0) this.emit(chunk.subarray(start, end));
      else {
        this.hold(chunk.subarray(start, end));
        this.flush();
      }
      start = end + 1;
    }
    if (!this.isStopped) this.hold(chunk.subarray(start));
  }

  flush(): void {
    if (this.heldBytes > MAX_LINE_BYTES) this.overlong++;
    else this.emit(this.held.subarray(0, this.heldBytes));
    this.heldBytes = 0;
  }

  private emit(line: Buffer): void {
    if (line.length > 0) this.isStopped = this.visit(line) === 'stop';
  }

  private hold(piece: Buffer): void {
    const offset = this.heldBytes;
    this.heldBytes += piece.length;
    if (this.heldBytes > MAX_LINE_BYTES) return;
    if (this.heldBytes > this.held.length) {
      const grown = Buffer.allocUnsafe(Math.min(this.heldBytes * 4, MAX_LINE_BYTES));
      this.held.copy(grown, 0, 0, offset);
      this.held = grown;
    }
    piece.copy(this.held, offset);
  }
}

function unpackingInto(lines: LineSplitter): (chunk: Buffer) => void {
  const stream = new Decompress((data) => lines.push(Buffer.from(data.buffer, data.byteOffset, data.length)));
  // The library keeps what it is given, so it gets a copy.
  return (chunk) => stream.push(new Uint8Array(chunk), chunk.length === 0);
}

/** Streams the lines of a plain or `.zst` file of any size. Returns how many were skipped for being over 16 MiB. */
export function forEachLine(path: string, visit: LineVisitor): number {
  const lines = new LineSplitter(visit);
  const push = path.endsWith('.zst') ? unpackingInto(lines) : (chunk: Buffer) => lines.push(chunk);
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const file = openSync(path, 'r');
  try {
    let size: number;
    do {
      size = readSync(file, chunk);
      push(chunk.subarray(0, size));
    } while (size > 0 && !lines.isStopped);
    lines.flush();
    return lines.overlong;
  } finally {
    closeSync(file);
  }
}

/** Undefined for a line that is not a JSON object. Trimming takes care of a byte order mark. */
export function parseLine(line: Buffer): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(line.toString().trim());
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
