import { readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { orUndefined } from './errors.ts';
import { tandemPath } from './home.ts';
import { VERSION } from './package.ts';
import { removePath, tryWriting, writeText } from './write.ts';

export interface CacheFormat {
  extension: string;
  serialize: (value: unknown) => string | Buffer;
  deserialize: (bytes: Buffer) => unknown;
}

const AS_JSON: CacheFormat = {
  extension: 'json',
  serialize: JSON.stringify,
  deserialize: (bytes) => JSON.parse(bytes.toString()),
};

/** A file under cache/. One that cannot be written is skipped, and one of another version of Tandem is not read. */
export class Cache<T> {
  constructor(
    private readonly name: string,
    private readonly schema: z.ZodMiniType<T>,
    private readonly format = AS_JSON,
  ) {}

  private get path(): string {
    return tandemPath('cache', `${this.name}.${this.format.extension}`);
  }

  read(): T | undefined {
    const file = z.object({ version: z.literal(VERSION), content: this.schema });
    return orUndefined(() => file.parse(this.format.deserialize(readFileSync(this.path))).content);
  }

  write(content: T): void {
    tryWriting(() => writeText(this.path, this.format.serialize({ version: VERSION, content })));
  }

  remove(): void {
    tryWriting(() => removePath(this.path));
  }
}
