import { Command } from 'commander';
import { VERSION } from '../system/package.ts';

/** A module in `commands/` gives its command a description, options and an action. */
type CommandModule = { default: (command: Command) => void };

const NAMES = [
  'demo',
  'install',
  'reconfigure',
  'status',
  'doctor',
  'uninstall',
  'analyze',
  'suggest',
  'rate',
  'import',
  'quota',
  'query',
  'export',
  'run',
  'review',
  'jobs',
  'threads',
  'routines',
  'route',
  'config',
  'log',
  'gate',
  'mcp',
  'completions',
  'companion',
  'statusline',
  'consensus',
  'collab',
  'supervise',
  'watch',
];

/** Loads only the command that is about to run. Help, and a mistyped name, need them all. */
export async function buildProgram(wanted?: string): Promise<Command> {
  const program = new Command('tandem')
    .description('Records what Claude Code hands to Codex, ranks what to change, and checks whether it helped.')
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see the usage.');
  for (const name of wanted && NAMES.includes(wanted) ? [wanted] : NAMES) {
    let loaded: CommandModule;
    try {
      loaded = await import(`./commands/${name}.ts`);
    } catch (error) {
      if (String(error).includes('Module not found in bundle')) continue;
      throw error;
    }
    loaded.default(program.command(name));
  }
  return program;
}
