// Starts a bundle from V8's code cache, since compiling takes longer than most commands do. From Node 22 on,
// `module.enableCompileCache` could do this.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { Script } from 'node:vm';
import { orUndefined } from './errors.ts';

/** The bundle's file, set by the build. Its name has a hash, since V8 compares only the source's length. */
declare const BUNDLE: string;

const filename = join(__dirname, BUNDLE);
// A cache holds the functions that one run needed, so each command has its own.
const command = process.argv[2]?.match(/^[a-z]{1,12}$/)?.[0] ?? '';
const cacheFile = join(__dirname, 'cache', `${BUNDLE}.${command}`);

// The first run may have needed little, or lasted so long that V8 dropped code. So some runs offer a better cache,
// more often those that did much work. Not all do, since making one takes a tenth of a run.
const MUCH_WORK_CPU_MS = 250;
const OFFERING_SHARE = { didMuch: 1 / 4, didLittle: 1 / 16 };
const WORTHWHILE_GROWTH = 1.1;
// These commands seldom need DuckDB. The cache of a run that did is twice the size, and would slow all the others.
const SELDOM_QUERY = ['', 'usage'];
let isUnusualRun = false;

function saveCache(data: Buffer): void {
  // Not recursive: `uninstall` may just have removed this very package.
  orUndefined(() => mkdirSync(dirname(cacheFile), 0o700));
  const draft = `${cacheFile}.${process.pid}`;
  try {
    writeFileSync(draft, data, { mode: 0o600, flush: true });
    renameSync(draft, cacheFile);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Rewrites each place in a bundle as its place in the sources. The maps are read only now, when a bug is printed. */
function mapStack(stack: string): string {
  const { SourceMap } = require('node:module') as typeof import('node:module');
  const [head = '', ...rests] = stack.split(__dirname + sep);
  const sourceOf = (place: string, file: string, line: string, column: string): string => {
    const map = new SourceMap(JSON.parse(readFileSync(join(__dirname, `${file}.map`), 'utf8')));
    const found = map.findEntry(Number(line) - 1, Number(column) - 1);
    if (!('originalSource' in found)) return place;
    return `${found.originalSource.replace('../', '')}:${found.originalLine + 1}:${found.originalColumn + 1}`;
  };
  return (
    head + rests.map((rest) => orUndefined(() => rest.replace(/^([\w.-]+):(\d+):(\d+)/, sourceOf)) ?? rest).join('')
  );
}

/** These take a tenth of a hook's time or more each, and many runs import them without calling them. */
const SLOW_TO_LOAD = ['node:child_process', 'node:crypto', './list-prices.js'];

function requireOnUse(id: string): unknown {
  isUnusualRun ||= id.startsWith('@duckdb/') && SELDOM_QUERY.includes(command);
  if (!SLOW_TO_LOAD.includes(id)) return require(id);
  return new Proxy({} as Record<string, unknown>, {
    get: (known, name: string) => (known[name] ??= require(id)[name]),
  });
}

process.on('uncaughtExceptionMonitor', (error: unknown) => {
  if (error instanceof Error && error.stack) error.stack = mapStack(error.stack);
});

// Where the package's folder is read-only there is no cache, and Tandem starts more slowly.
const cachedData = orUndefined(() => readFileSync(cacheFile));
// The bundle is one function, in ASCII.
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
const cachedBytes = script.cachedDataRejected ? 0 : (cachedData?.length ?? 0);
process.once('exit', (code) => {
  const share = OFFERING_SHARE[process.cpuUsage().user / 1000 > MUCH_WORK_CPU_MS ? 'didMuch' : 'didLittle'];
  if (code !== 0 || isUnusualRun || (cachedBytes > 0 && Math.random() > share)) return;
  const data = script.createCachedData();
  if (data.length > cachedBytes * WORTHWHILE_GROWTH) orUndefined(() => saveCache(data));
});
script.runInThisContext()(requireOnUse, filename);
