import { hash } from 'node:crypto';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const shared = {
  absWorkingDir: root,
  bundle: true,
  minify: true,
  // Node prints the line that an uncaught error came from.
  lineLimit: 200,
  platform: 'node',
  target: 'node20.19',
  // The CommonJS build of jsonc-parser cannot be bundled.
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

rmSync(join(root, 'dist'), { recursive: true, force: true });
await Promise.all([
  // One flat folder of chunks: a command loads only its own, and each finds the package one level up.
  build({
    ...shared,
    entryPoints: { tandem: 'src/cli/main.ts' },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    external: ['@duckdb/node-api'],
    // Bundled CommonJS packages expect these two.
    define: { __filename: 'import.meta.url' },
    banner: {
      js: "import{createRequire as __requireFrom}from'node:module';const require=__requireFrom(import.meta.url);",
    },
  }),
  // Claude Code waits for the hook after every delegation, and CommonJS starts faster than ESM.
  build({
    ...shared,
    entryPoints: ['src/hooks/main.ts'],
    outfile: 'dist/hook-main.cjs',
    format: 'cjs',
    // The hook needs neither, and they make Node load its streams and assertions.
    alias: { 'graceful-fs': 'node:fs', 'signal-exit': './scripts/no-signal-exit.cjs' },
  }),
]);
// The hook's entry starts that bundle from a code cache, which is good for one build only.
const hookHash = hash('sha256', readFileSync(join(root, 'dist', 'hook-main.cjs'))).slice(0, 12);
await build({
  ...shared,
  entryPoints: ['src/hooks/boot.ts'],
  outfile: 'dist/hook.cjs',
  format: 'cjs',
  define: { BUNDLE_HASH: JSON.stringify(hookHash) },
});
chmodSync(join(root, 'dist', 'tandem.js'), 0o755);
