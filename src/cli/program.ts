import { Command } from 'commander';
import { sweep } from '../system/home.ts';
import { VERSION } from '../system/package.ts';

/** A module in `commands/` gives its command a description, options and an action. */
type CommandModule = { default: (command: Command, build: typeof buildProgram) => void };

/** In the order of the help. */
const COMMANDS: Record<string, () => Promise<CommandModule>> = {
  demo: () => import('./commands/demo.ts'),
  install: () => import('./commands/install.ts'),
  reconfigure: () => import('./commands/reconfigure.ts'),
  status: () => import('./commands/status.ts'),
  doctor: () => import('./commands/doctor.ts'),
  uninstall: () => import('./commands/uninstall.ts'),
  analyze: () => import('./commands/analyze.ts'),
  suggest: () => import('./commands/suggest.ts'),
  compare: () => import('./commands/compare.ts'),
  rate: () => import('./commands/rate.ts'),
  import: () => import('./commands/import.ts'),
  quota: () => import('./commands/quota.ts'),
  query: () => import('./commands/query.ts'),
  export: () => import('./commands/export.ts'),
  run: () => import('./commands/run.ts'),
  review: () => import('./commands/review.ts'),
  jobs: () => import('./commands/jobs.ts'),
  threads: () => import('./commands/threads.ts'),
  routines: () => import('./commands/routines.ts'),
  route: () => import('./commands/route.ts'),
  config: () => import('./commands/config.ts'),
  log: () => import('./commands/log.ts'),
  gate: () => import('./commands/gate.ts'),
  mcp: () => import('./commands/mcp.ts'),
  completions: () => import('./commands/completions.ts'),
  companion: () => import('./commands/companion.ts'),
  statusline: () => import('./commands/statusline.ts'),
  consensus: () => import('./commands/consensus.ts'),
  collab: () => import('./commands/collab.ts'),
  supervise: () => import('./commands/supervise.ts'),
  watch: () => import('./commands/watch.ts'),
};

/** An agent or a shell waits for these, so they leave the housekeeping to other commands. */
const IN_A_HURRY = ['log', 'gate', 'guard', 'signal', 'statusline', 'completions'];

/** Loads only the command that is about to run. Help, and a mistyped name, need them all. */
export async function buildProgram(wanted?: string): Promise<Command> {
  const program = new Command('tandem')
    .description('Records what Claude Code hands to Codex, ranks what to change, and checks whether it helped.')
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see the usage.');
  program.hook('preAction', (_, command) => {
    if (!IN_A_HURRY.includes(command.name()) && !command.opts().dryRun) sweep();
  });
  const all = Object.entries(COMMANDS);
  const named = all.filter(([name]) => name === wanted);
  for (const [name, load] of named.length > 0 ? named : all)
    (await load()).default(program.command(name), buildProgram);
  return program;
}
