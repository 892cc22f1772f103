import * as z from 'zod/mini';
import { collect, readText } from './files.ts';
import { tandemPath } from './home.ts';
import { VERSION } from './package.ts';
import { parseJsonAs } from './validate.ts';
import { tryWriting, writeText } from './write.ts';

/** A file under cache/. One that cannot be written is skipped, and one of another version of Tandem is not read. */
export class Cache<T> {
  constructor(
    private readonly name: string,
    private readonly schema: z.ZodMiniType<T>,
  ) {}

  private get path(): string {
    return tandemPath('cache', `${this.name}.json`);
  }

  read(): T | undefined {
    const file = z.object({ version: z.literal(VERSION), content: this.schema });
    return collect([this.path], (path) => parseJsonAs(file, readText(path) ?? '')).items[0]?.content;
  }

  write(content: T): void {
    tryWriting(() => writeText(this.path, JSON.stringify({ version: VERSION, content })));
  }
}
