import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod/mini';
import { UserError } from './errors.ts';
import { type Collection, collect, listFolder, readJson, readText } from './files.ts';
import { type HomeEntry, tandemPath } from './home.ts';
import { type LockOptions, withLock } from './lock.ts';
import { truncate } from './text.ts';
import { parseJsonAs } from './validate.ts';
import { removePath, writeJson } from './write.ts';

/** One kind of record: a folder of Tandem's home with a JSON file for each. */
export class Store<T> {
  private compiled?: z.ZodMiniType<T>;

  /** `idPattern` keeps an id from naming a path outside the folder, and other files in it from passing for records. */
  constructor(
    private readonly place: HomeEntry,
    private readonly idPattern: { test: (id: string) => boolean },
    private readonly schema: z.ZodMiniType<T>,
  ) {}

  path(id: string): string {
    if (this.idPattern.test(id)) return tandemPath(this.place, `${id}.json`);
    throw new UserError(`"${truncate(id, 60)}" cannot be the id of a record in ${this.place}/.`, 'Check the id.');
  }

  has(id: string): boolean {
    return this.idPattern.test(id) && existsSync(this.path(id));
  }

  /** Undefined when there is none. A damaged file is an error, except under run/ and cache/, where nothing is lost with it. */
  read(id: string): T | undefined {
    if (!this.idPattern.test(id)) return undefined;
    const schema = this.compiled ?? this.schema;
    if (/^(run|cache)\b/.test(this.place)) return parseJsonAs(schema, readText(this.path(id)) ?? '');
    return readJson(this.path(id), schema);
  }

  /** `noun` is what the user calls such a record, and `hint` says where to find a right id. */
  require(id: string, noun: string, hint: string): T {
    const record = this.read(id);
    if (record) return record;
    throw new UserError(`There is no ${noun} "${truncate(id, 60)}".`, hint);
  }

  write(id: string, record: T): T {
    writeJson(this.path(id), record);
    return record;
  }

  /** Reads, changes and writes under the record's own lock, so that no other process's change is lost. */
  update(id: string, change: (record: T | undefined) => T): Promise<T> {
    return this.locked(id, () => this.write(id, change(this.read(id))));
  }

  locked<Result>(id: string, work: () => Result | Promise<Result>, options?: LockOptions): Promise<Result> {
    const kind = basename(this.place).replace(/s$/, '');
    return withLock(`${kind}-${basename(this.path(id), '.json')}`, work, options);
  }

  remove(id: string): void {
    removePath(this.path(id));
  }

  /** In order. */
  ids(): string[] {
    return listFolder(tandemPath(this.place))
      .flatMap((name) => (name.endsWith('.json') ? name.slice(0, -'.json'.length) : []))
      .filter((id) => this.idPattern.test(id));
  }

  /** A damaged file hides none of the others. */
  list(ids: string[] = this.ids()): Collection<T> {
    // Compiling a schema pays only for many records.
    if (ids.length > 100) this.compiled ??= z.compile(this.schema);
    return collect(ids, (id) => this.read(id));
  }
}

/** For a record whose id Tandem makes up. */
export const randomId = (bytes: number): string => randomBytes(bytes).toString('hex');
