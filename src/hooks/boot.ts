// Starts the hook's bundle from V8's code cache, since compiling it takes longer than running it.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { tandemPath } from '../system/paths.ts';

/** A hash of the bundle, set by the build. V8 itself compares only the source's length. */
declare const BUNDLE_HASH: string;

const filename = join(__dirname, 'hook-main.cjs');
const source = `(function(require,__filename){${readFileSync(filename, 'utf8')}\n})`;
const cacheFile = tandemPath('cache', `hook-${BUNDLE_HASH}.v8`);

/** The hook works without its cache, only more slowly. */
function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

/** Compiles every function, not only those that this run needed. A new file name keeps V8 from reusing its script. */
function saveCache(): void {
  const { setFlagsFromString } = require('node:v8') as typeof import('node:v8');
  setFlagsFromString('--no-lazy');
  const compiled = new Script(source, { filename: cacheFile });
  setFlagsFromString('--lazy');
  const draft = `${cacheFile}.${process.pid}`;
  mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
  writeFileSync(draft, compiled.createCachedData(), { mode: 0o600, flush: true });
  renameSync(draft, cacheFile);
}

const cachedData = attempt(() => readFileSync(cacheFile));
const script = new Script(source, { filename, cachedData });
if (!cachedData || script.cachedDataRejected) process.once('exit', () => attempt(saveCache));
script.runInThisContext()(require, filename);
