// What applying all the advice would have saved on real histories, with no manual step. Each history in the folder is
// a home with `.claude` or `.codex` in it, or a .tar.gz of one. Only its sessions are read, into a scratch home.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import type { Report } from '../src/improve/report.ts';
import { repoPath } from '../test/support/scratch.ts';

const ARCHIVE = /\.(tar\.gz|tgz)$/;
const SESSIONS = ['.claude/projects', '.codex/sessions', '.codex/archived_sessions'];
const TEN_YEARS = '--days=3650';
const GOOD_FIX = 0.05;

interface Result {
  name: string;
  costUsd: number;
  savedUsd: number;
  /** The largest share of an agent's cost that one piece of advice saves. */
  best: number;
  advice: string;
}

const percent = (share: number): string => `${((share || 0) * 100).toFixed(1)}%`;
const sum = <T>(items: T[], figure: (item: T) => number): number => items.reduce((all, item) => all + figure(item), 0);
const sessionsIn = (home: string): string[] => SESSIONS.filter((path) => existsSync(join(home, path)));

async function reportOn(history: string, options: string[]): Promise<Report> {
  const scratch = mkdtempSync(join(tmpdir(), 'tandem-histories-'));
  try {
    const [home, source] = [join(scratch, 'home'), ARCHIVE.test(history) ? join(scratch, 'unpacked') : history];
    mkdirSync(home);
    if (source !== history) {
      mkdirSync(source);
      await execa('tar', ['-xzf', history, '-C', source]);
    }
    for (const path of sessionsIn(source)) cpSync(join(source, path), join(home, path), { recursive: true });
    const args = [repoPath('dist', 'tandem.js'), 'analyze', TEN_YEARS, ...options, '--format=json'];
    const env = { HOME: home, USERPROFILE: home, TZ: 'UTC' };
    return JSON.parse((await execa(process.execPath, args, { env, extendEnv: false, cwd: home })).stdout);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function resultOf(name: string, { usage, totalSavings, candidates }: Report): Result {
  const costOf = (agent: string): number => usage.agents.find((own) => own.agent === agent)?.costUsd ?? 0;
  const applied = candidates.filter(({ id }) => totalSavings.some((total) => total.candidates.includes(id)));
  return {
    name,
    costUsd: usage.total.costUsd,
    savedUsd: sum(totalSavings, ({ agent, share }) => costOf(agent) * (share ?? 0)),
    best: Math.max(0, ...applied.map(({ saving }) => saving.share ?? 0)),
    advice: applied.map(({ id, saving }) => `${id} ${percent(saving.share ?? 0)}`).join(', '),
  };
}

const [given, ...options] = process.argv.slice(2);
// npm runs a script in the package's folder, and says where it was called from.
const folder = resolve(process.env.INIT_CWD ?? '', given ?? '');
const entries = given && existsSync(folder) && !ARCHIVE.test(folder) ? readdirSync(folder).sort() : [];
const names = entries.filter((name) => ARCHIVE.test(name) || sessionsIn(join(folder, name)).length > 0);
if (names.length === 0) {
  console.error('Give a folder of homes, or of .tar.gz files of homes: npm run histories -- FOLDER [--until=DATE]');
  process.exit(2);
}

const results: Result[] = [];
for (const name of names)
  results.push(resultOf(name.replace(ARCHIVE, ''), await reportOn(join(folder, name), options)));
const helped = results.filter(({ best }) => best >= GOOD_FIX).length;
const pooled = {
  name: 'Pooled',
  costUsd: sum(results, ({ costUsd }) => costUsd),
  savedUsd: sum(results, ({ savedUsd }) => savedUsd),
  advice: `${helped} of ${results.length} get a fix worth ${percent(GOOD_FIX)} of an agent's cost`,
};
console.log(
  "| History | Cost | Saved by applying, replayed | Each fix alone, of its agent's cost |\n|---|--:|--:|---|",
);
for (const { name, costUsd, savedUsd, advice } of [...results, pooled])
  console.log(`| ${name} | $${costUsd.toFixed(0)} | ${percent(savedUsd / costUsd)} | ${advice} |`);
