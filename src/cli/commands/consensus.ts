import type { Command } from 'commander';
import { describeMerged } from '../../report/consensus.ts';
import { readStdin } from '../../system/stdin.ts';
import { renderTable } from '../../system/table.ts';
import { type ConsensusRun, listRuns, mergeRun, startRun } from '../../workflows/consensus/runs.ts';
import { subcommand, wholeNumber } from '../options.ts';
import { printing, readable } from '../output.ts';

function showStart({ runId, heads }: ConsensusRun): string {
  const lines = heads.map(({ head, nonce, budget }) => `${head}: nonce ${nonce}${budget ? `, budget ${budget}` : ''}`);
  return [`Run ${runId}`, ...lines].join('\n');
}

function showRuns(runs: ConsensusRun[]): string {
  if (runs.length === 0) return 'No runs yet. Type /cerberus head "task" in Claude Code.';
  return renderTable(runs, [
    { title: 'Run', cell: ({ runId }) => runId },
    { title: 'Started', cell: ({ createdAt }) => createdAt },
    { title: 'Heads', cell: ({ result }) => result?.heads.join(' ') },
    { title: 'Agreement', cell: ({ result }) => result && `${result.score} (${result.label})` },
    { title: 'Codex tokens', cell: ({ result }) => result?.codexTokens, align: 'right' },
  ]);
}

export default function consensus(command: Command): void {
  command.description('merge the plans of three independent heads (Cerberus)');
  subcommand(command, 'start', 'issue a nonce for each head, and a token budget for those that ask Codex').action(
    printing(startRun, showStart),
  );
  const about = 'merge two or three plans from standard input, each ended by its "cerberus-nonce:" line';
  subcommand(command, 'merge <run>', about).action(
    printing(async (run: string) => mergeRun(run, await readStdin('The input', 2 ** 20)), describeMerged),
  );
  subcommand(command, 'list', 'show the latest runs and their scores')
    .option('--limit <count>', 'how many', wholeNumber(1), 10)
    .action(printing(({ limit }: { limit: number }) => readable(listRuns()).slice(0, limit), showRuns));
}
