// Counts the permission prompts on each skill's usual path, in the pinned Claude Code's terminal interface.
// Usage: npm run prompts [-- [--package=FOLDER] PATH...], where FOLDER holds another built version of Tandem.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createScratch, repoPath } from '../test/support/scratch.ts';
import { countPrompts, PATHS } from '../test/support/skill-paths.ts';

const { values, positionals } = parseArgs({ options: { package: { type: 'string' } }, allowPositionals: true });
const program = join(values.package ?? repoPath(), 'dist', 'tandem.js');
const world = createScratch();
try {
  for await (const { name, asked } of countPrompts(
    world,
    positionals.length > 0 ? positionals : Object.keys(PATHS),
    program,
  ))
    console.log(`${name.padEnd(12)}${asked.length}  ${asked.join(', ')}`);
} finally {
  await world.dispose();
}
