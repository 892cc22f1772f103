import { Command } from 'commander';
import { sweep } from '../system/home.ts';
import { VERSION } from '../system/package.ts';

/** A module in `commands/` gives its command a description, options and an action. */
type CommandModule = { default: (command: Command, build: typeof buildProgram) => void };

/** By their heading in the help, and in its order. */
const COMMANDS: Record<string, Record<string, () => Promise<CommandModule>>> = {
  Everyday: {
    usage: () => import('./commands/usage.ts'),
    analyze: () => import('./commands/analyze.ts'),
    suggest: () => import('./commands/suggest.ts'),
    threads: () => import('./commands/threads.ts'),
    quota: () => import('./commands/quota.ts'),
    rate: () => import('./commands/rate.ts'),
    compare: () => import('./commands/compare.ts'),
  },
  'Hand work to the other agent': {
    run: () => import('./commands/run.ts'),
    review: () => import('./commands/review.ts'),
    jobs: () => import('./commands/jobs.ts'),
    supervise: () => import('./commands/supervise.ts'),
    watch: () => import('./commands/watch.ts'),
    routines: () => import('./commands/routines.ts'),
    companion: () => import('./commands/companion.ts'),
  },
  'Set up': {
    demo: () => import('./commands/demo.ts'),
    install: () => import('./commands/install.ts'),
    reconfigure: () => import('./commands/reconfigure.ts'),
    status: () => import('./commands/status.ts'),
    doctor: () => import('./commands/doctor.ts'),
    config: () => import('./commands/config.ts'),
    completions: () => import('./commands/completions.ts'),
    uninstall: () => import('./commands/uninstall.ts'),
  },
  'Work with the data': {
    import: () => import('./commands/import.ts'),
    query: () => import('./commands/query.ts'),
    export: () => import('./commands/export.ts'),
  },
  'Plumbing for skills, hooks and agents': {
    route: () => import('./commands/route.ts'),
    collab: () => import('./commands/collab.ts'),
    consensus: () => import('./commands/consensus.ts'),
    log: () => import('./commands/log.ts'),
    gate: () => import('./commands/gate.ts'),
    mcp: () => import('./commands/mcp.ts'),
    statusline: () => import('./commands/statusline.ts'),
  },
};

const EXAMPLES = `
Examples:
  tandem                         today's cost, your limits and the best advice
  tandem usage --by=month,agent  what each month cost
  tandem analyze --days=30       where the last month's usage went
  tandem suggest --apply=1       apply the first piece of advice
  tandem threads search webhook  find an earlier thread
  tandem review --base=main      have Codex review this branch
  tandem COMMAND --help          the options of one command`;

/** An agent or a shell waits for these, so they leave the housekeeping to other commands. */
const IN_A_HURRY = ['log', 'gate', 'statusline', 'completions'];

/** Commander hands a word that it does not know to the default subcommand, which then reports "too many arguments". */
function refuseMistypedSubcommand(parent: Command, chosen: Command): void {
  const firstOption = parent.args.findIndex((word) => word.startsWith('-'));
  const words = firstOption < 0 ? parent.args : parent.args.slice(0, firstOption);
  const operands = chosen.registeredArguments;
  if ([chosen.name(), ...chosen.aliases()].includes(words[0] ?? '')) return;
  if (words.length <= operands.length || operands.at(-1)?.variadic) return;
  // This prints Commander's own suggestion. Its types leave the method out.
  (parent as Command & { unknownCommand: () => never }).unknownCommand();
}

/** Loads only the command that is about to run. Help, and a mistyped name, need them all. */
export async function buildProgram(wanted?: string): Promise<Command> {
  const program = new Command('tandem')
    .description(
      'Shows where your Claude Code and Codex usage goes and what to change, and runs hand-offs between the two.',
    )
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText('after', EXAMPLES);
  program.hook('preAction', (_, command) => {
    if (!IN_A_HURRY.includes(command.name()) && !command.opts().dryRun) sweep();
  });
  const all = Object.entries(COMMANDS).flatMap(([heading, commands]) =>
    Object.entries(commands).map(([name, load]) => ({ heading, name, load })),
  );
  const named = all.filter(({ name }) => name === wanted);
  for (const { heading, name, load } of named.length > 0 || wanted === '--version' ? named : all) {
    program.commandsGroup(`${heading}:`);
    (await load()).default(program.command(name).hook('preSubcommand', refuseMistypedSubcommand), buildProgram);
  }
  // These come last, so that "help" joins the last group and the subcommands keep their arguments in their own help.
  return program
    .helpCommand('help [command]', 'show the help of a command')
    .configureHelp({ subcommandTerm: (command) => command.name() });
}
