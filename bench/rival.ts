// The tool that imports are measured against.
import { existsSync, mkdtempSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { type createScratch, repoPath } from '../test/support/scratch.ts';
import type { Job } from './measure.ts';

type Scratch = ReturnType<typeof createScratch>;

const RIVAL = 'ccusage@20.0.24';

export function checkTotal(who: string, counted: number, tokens: number): void {
  if (counted !== tokens) throw new Error(`${who} counted ${counted} tokens of ${tokens}.`);
}

/** Installs the rival, and checks that both tools find exactly these tokens. */
export async function importJobs(scratch: Scratch, words: string[], tokens: number) {
  const { env, root } = scratch;
  await execa('npm', ['install', '--prefix', root, '--ignore-scripts', '--no-audit', '--no-fund', RIVAL]);
  const program = join(root, 'node_modules', '.bin', 'ccusage');
  const args = [...words, '--offline', '--json'];
  const repeat: Job = { command: [process.execPath, repoPath('dist', 'tandem.js'), 'import'], env };
  // Some file systems are slow to create files just after deleting many, which a real first import does not follow.
  const moveHomeAway = (): void => {
    if (existsSync(scratch.tandemPath()))
      renameSync(scratch.tandemPath(), join(mkdtempSync(join(root, 'old-')), 'home'));
  };
  moveHomeAway();
  checkTotal('Tandem', (await scratch.json(['import'])).found.tokens, tokens);
  checkTotal(RIVAL, JSON.parse((await scratch.run(program, args)).stdout).totals.totalTokens, tokens);
  return {
    first: { ...repeat, before: moveHomeAway },
    repeat,
    rival: { command: [program, ...args], env },
    against: `\`${RIVAL} ${args.join(' ')}\``,
  };
}
