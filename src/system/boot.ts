// Starts a bundle from V8's code cache, since compiling takes longer than most commands do. From Node 22 on,
// `module.enableCompileCache` could do this.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

/** The bundle's file, set by the build. Its name has a hash, since V8 compares only the source's length. */
declare const BUNDLE: string;

const filename = join(__dirname, BUNDLE);
// A cache holds the functions that one run needed, so each command has its own.
const command = process.argv[2]?.match(/^[a-z]{1,12}$/)?.[0] ?? '';
const cacheFile = join(__dirname, 'cache', `${BUNDLE}.${command}`);

/** Where the package's folder is read-only there is no cache, and Tandem starts more slowly. */
function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

function saveCache(): void {
  // Not recursive: `uninstall` may just have removed this very package.
  attempt(() => mkdirSync(dirname(cacheFile), 0o700));
  const draft = `${cacheFile}.${process.pid}`;
  try {
    writeFileSync(draft, script.createCachedData(), { mode: 0o600, flush: true });
    renameSync(draft, cacheFile);
  } finally {
    rmSync(draft, { force: true });
  }
}

const cachedData = attempt(() => readFileSync(cacheFile));
const source = `(function(require,__filename){${readFileSync(filename, 'utf8')}\n})`;
const script = new Script(source, { filename, cachedData });
if (!cachedData || script.cachedDataRejected) process.once('exit', (code) => code === 0 && attempt(saveCache));
script.runInThisContext()(require, filename);
