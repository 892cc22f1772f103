import { closeSync, openSync, readSync } from 'node:fs';
import { Decompress } from 'fzstd';

const MAX_LINE_BYTES = 16 * 2 ** 20;
const CHUNK_BYTES = 128 * 1024;
const NEWLINE = 10;

/** The line's buffer is reused after the call. Returning `stop` ends the reading. */
type LineVisitor = (line: Buffer, offset: number) => 'stop' | undefined;

/** A stretch of a plain file, in bytes. It must begin at the start of a line. */
export interface ByteRange {
  from: number;
  to: number;
}

export interface LinesRead {
  /** How many lines were skipped for being over 16 MiB. */
  overlong: number;
  /** Where the first line that was not read begins. */
  offset: number;
}

const WHOLE_FILE: ByteRange = { from: 0, to: Infinity };

/** A pool, since allocating a buffer for each file costs more than the reading. */
const spareBuffers: Buffer[] = [];

class LineSplitter {
  overlong = 0;
  isStopped = false;
  /** Its first `heldBytes` are the start of a line that the last chunk cut off. */
  buffer = spareBuffers.pop() ?? Buffer.allocUnsafeSlow(2 * CHUNK_BYTES);
  private heldBytes = 0;
  /** Inside a line that is over the limit. */
  private isSkipping = false;
  /** Where in the file the buffer begins. */
  private bufferOffset: number;

  constructor(
    private readonly visit: LineVisitor,
    public offset: number,
  ) {
    this.bufferOffset = offset;
  }

  get unendedLine(): Buffer {
    return this.buffer.subarray(0, this.heldBytes);
  }

  /** Where the next chunk goes. */
  get room(): Buffer {
    return this.buffer.subarray(this.heldBytes, this.heldBytes + CHUNK_BYTES);
  }

  /** Takes the lines that end in the bytes just put into `room`. */
  advance(bytes: number): void {
    const data = this.buffer.subarray(0, this.heldBytes + bytes);
    let start = 0;
    for (let end = data.indexOf(NEWLINE, this.heldBytes); end >= 0; end = data.indexOf(NEWLINE, start)) {
      if (this.isStopped) return;
      if (this.isSkipping || end - start > MAX_LINE_BYTES) this.overlong++;
      else if (end > start) this.isStopped = this.visit(data.subarray(start, end), this.offset) === 'stop';
      this.isSkipping = false;
      start = end + 1;
      this.offset = this.bufferOffset + start;
    }
    this.isSkipping ||= data.length - start > MAX_LINE_BYTES;
    this.heldBytes = this.isSkipping ? 0 : data.length - start;
    this.bufferOffset += data.length - this.heldBytes;
    if (start > 0) data.copyWithin(0, start);
    if (this.heldBytes + CHUNK_BYTES > this.buffer.length) this.grow();
  }

  private grow(): void {
    // The system gives a buffer only the pages that get used.
    const grown = Buffer.allocUnsafeSlow(Math.min(this.buffer.length * 8, MAX_LINE_BYTES) + CHUNK_BYTES);
    this.buffer.copy(grown, 0, 0, this.heldBytes);
    this.buffer = grown;
  }

  /** Ends a last line that has no newline. */
  finish(): void {
    this.room[0] = NEWLINE;
    this.advance(1);
    this.offset--;
  }
}

function readPlain(file: number, lines: LineSplitter, { from, to }: ByteRange): void {
  for (let size = 1, position = from; size > 0 && !lines.isStopped; position += size) {
    size = readSync(file, lines.room, 0, Math.min(CHUNK_BYTES, to - position), position);
    lines.advance(size);
  }
}

function readPacked(file: number, lines: LineSplitter): void {
  const stream = new Decompress((data) => {
    for (let start = 0; start < data.length; start += CHUNK_BYTES) {
      const piece = data.subarray(start, start + CHUNK_BYTES);
      lines.room.set(piece);
      lines.advance(piece.length);
    }
  });
  for (let size = 1; size > 0 && !lines.isStopped; ) {
    // The library keeps what it is given.
    const chunk = new Uint8Array(CHUNK_BYTES);
    size = readSync(file, chunk);
    stream.push(chunk.subarray(0, size), size === 0);
  }
}

function readLines(path: string, visit: LineVisitor, range: ByteRange, isWhole: (line: Buffer) => boolean): LinesRead {
  const file = openSync(path, 'r');
  const lines = new LineSplitter(visit, range.from);
  try {
    if (path.endsWith('.zst')) readPacked(file, lines);
    else readPlain(file, lines, range);
    if (isWhole(lines.unendedLine)) lines.finish();
    return { overlong: lines.overlong, offset: lines.offset };
  } finally {
    spareBuffers.push(lines.buffer);
    closeSync(file);
  }
}

/** Streams the lines of a plain or `.zst` file of any size. Returns how many were skipped for being over 16 MiB. */
export function forEachLine(path: string, visit: LineVisitor): number {
  return readLines(path, visit, WHOLE_FILE, () => true).overlong;
}

/** For JSON lines that another program is appending to. A last line that is still being written is left unread. */
export function forEachJsonLine(path: string, visit: LineVisitor, range = WHOLE_FILE): LinesRead {
  return readLines(path, visit, range, (line) => line.length > 0 && parseLine(line) !== undefined);
}

/** Undefined for text that is not a JSON object. Trimming takes care of a byte order mark. */
function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text.trim());
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

export const parseLine = (line: Buffer): Record<string, unknown> | undefined => parseObject(line.toString());

/** Parses a line as if it lacked the bytes from `from` up to `to`, which spares decoding them. */
export const parseWithout = (line: Buffer, from: number, to: number): Record<string, unknown> | undefined =>
  parseObject(line.toString('utf8', 0, from) + line.toString('utf8', to));

/** The JSON lines that hold `marker`, in order. One that is cut or damaged is left out. */
export function recordsWith(marker: string, bytes: Buffer): Record<string, unknown>[] {
  const lines: Buffer[] = [];
  for (let found = bytes.indexOf(marker), end = 0; found >= 0; found = bytes.indexOf(marker, end)) {
    end = bytes.indexOf(NEWLINE, found) + 1 || bytes.length;
    lines.push(bytes.subarray(bytes.lastIndexOf(NEWLINE, found) + 1, end));
  }
  return lines.map(parseLine).filter((record) => record !== undefined);
}
