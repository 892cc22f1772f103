import { appendFileSync, chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { licenceNotices } from './licence-notices.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const shared = {
  absWorkingDir: root,
  bundle: true,
  minify: true,
  // Node prints the line that an uncaught error came from.
  lineLimit: 200,
  // It starts faster than ESM, and can run from a code cache.
  format: 'cjs',
  platform: 'node',
  target: 'node20.19',
  // The CommonJS build of jsonc-parser cannot be bundled.
  mainFields: ['module', 'main'],
  // The lock is given its own file functions, and this package would make Node load its streams.
  alias: { 'graceful-fs': 'node:fs' },
  // src/system/boot.ts reads the maps, and only to print the stack of a bug.
  sourcemap: 'external',
  sourcesContent: false,
  // DuckDB's native part. Its JavaScript is bundled, since loading those many files takes longer than most queries.
  external: ['@duckdb/node-bindings'],
  metafile: true,
  logLevel: 'warning',
};

const DEFINE_URL = 'const __url=require("node:url").pathToFileURL(__filename).href;';

/** The MCP SDK sets Ajv up at start, but uses it only to elicit input, which Tandem never does. */
const withoutAjv = {
  name: 'without-ajv',
  setup: ({ onLoad }) =>
    onLoad({ filter: /ajv-provider\.js$/ }, () => ({ contents: 'export class AjvJsonSchemaValidator {}' })),
};

const partOf = (path) => `./${basename(path).replace(/\.tsx?$/, '.js')}`;

/** Leaves out a module that is large and seldom needed, so that only its users read it. `buildPart` builds it. */
const without = (filter) => ({
  name: 'without-part',
  setup: ({ onResolve }) => onResolve({ filter }, ({ path }) => ({ path: partOf(path), external: true })),
});

/** The price library is needed only for a model that is new to the cache. src/system/boot.ts loads it then. */
const withoutPrices = without(/\/list-prices\.ts$/);

const buildPart = (entry) =>
  build({
    ...shared,
    entryPoints: [entry],
    outdir: 'dist',
    define: { 'import.meta.url': '__url' },
    banner: { js: `"use strict";${DEFINE_URL}` },
  });

/** That package makes Node load its assertions. */
const forHooks = { alias: { ...shared.alias, 'signal-exit': './scripts/no-signal-exit.cjs' } };

/** esbuild leaves such characters in regular expressions, and one is enough to make the whole source slow to load. */
function escapeNonAscii(file) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  writeFileSync(file, readFileSync(file, 'utf8').replace(/[\u0080-\uffff]/g, escaped));
}

/** One bundle, in which a module that is imported on demand also runs on demand, and the small file that starts it. */
async function buildProgram(entry, starter, options) {
  const program = await build({
    ...shared,
    entryPoints: [entry],
    outdir: 'dist',
    entryNames: `${starter.split('.')[0]}-[hash]`,
    // Code from a cache cannot `import()`, so this turns it into `require`.
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__url' },
    // src/system/boot.ts calls this function.
    banner: { js: `(function(require,__filename){"use strict";${DEFINE_URL}` },
    footer: { js: '})' },
    ...options,
  });
  const bundle = Object.keys(program.metafile.outputs).find((file) => file.endsWith('.js'));
  escapeNonAscii(join(root, bundle));
  await build({
    ...shared,
    sourcemap: false,
    entryPoints: ['src/system/boot.ts'],
    outfile: join('dist', starter),
    banner: { js: '#!/usr/bin/env node' },
    define: { BUNDLE: JSON.stringify(basename(bundle)) },
  });
  chmodSync(join(root, 'dist', starter), 0o755);
  return program;
}

/** The script that every page carries, with the notices that its libraries ask for. */
async function buildBrowserScript() {
  const outfile = join(root, 'dist', 'browser.js');
  // The modules that it shares with the program import these for functions that it does not call.
  const withoutUnused = {
    name: 'without-unused',
    setup: ({ onResolve }) => onResolve({ filter: /^node:/ }, () => ({ external: true, sideEffects: false })),
  };
  const script = await build({
    ...shared,
    entryPoints: ['src/report/html/browser.tsx'],
    outfile,
    format: 'iife',
    platform: 'browser',
    target: 'es2023',
    sourcemap: false,
    plugins: [withoutUnused],
  });
  appendFileSync(outfile, `/*\n${licenceNotices(root, [script.metafile])}*/`);
  return script;
}

rmSync(join(root, 'dist'), { recursive: true, force: true });
const bundles = await Promise.all([
  // The HTML page's charting library is a quarter of all the code.
  buildProgram('src/cli/main.ts', 'tandem.js', { plugins: [withoutAjv, withoutPrices, without(/\/html\/page\.tsx$/)] }),
  buildPart('src/report/html/page.tsx'),
  buildBrowserScript(),
  // Claude Code waits for the hook after every delegation, and runs the status line at every redraw.
  buildProgram('src/hooks/main.ts', 'hook.cjs', forHooks),
  buildProgram('src/hooks/status-main.ts', 'status.cjs', { ...forHooks, plugins: [withoutPrices] }),
  buildPart('src/analyze/cost/list-prices.ts'),
]);
writeFileSync(join(root, 'dist', 'package.json'), '{ "type": "commonjs" }\n');
writeFileSync(
  join(root, 'dist', 'THIRD-PARTY-NOTICES.txt'),
  licenceNotices(
    root,
    bundles.map(({ metafile }) => metafile),
  ),
);
