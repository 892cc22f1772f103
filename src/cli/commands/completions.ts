import { readFileSync } from 'node:fs';
import { Argument, type Command } from 'commander';
import { packagePath } from '../../system/package.ts';
import { print } from '../output.ts';

type BuildProgram = (wanted?: string) => Promise<Command>;

const subcommand = (parent: Command, name: string): Command | undefined =>
  parent.commands.find((command) => command.name() === name);

/** What can stand in place of the last word. It comes from the commands themselves, so it is never out of date. */
async function candidatesFor(line: string, buildProgram: BuildProgram): Promise<string[]> {
  const words = line.trimStart().split(/\s+/).slice(1);
  const partial = words.pop() ?? '';
  const command = words.reduce((parent, word) => subcommand(parent, word) ?? parent, await buildProgram(words[0]));
  const help = command.createHelp();
  const options = help.visibleOptions(command);
  const [, attached] = partial.match(/^(--[\w-]+)=/) ?? [];
  const valued = options.find(({ long, required }) =>
    attached ? long === attached : required && long === words.at(-1),
  );

  let candidates: string[];
  if (valued) candidates = (valued.argChoices ?? []).map((choice) => (attached ? `${attached}=${choice}` : choice));
  else if (partial.startsWith('-')) candidates = options.flatMap(({ long }) => long ?? []);
  else {
    const operands = command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []);
    candidates = [...help.visibleCommands(command).map((child) => child.name()), ...operands];
  }
  return candidates.filter((candidate) => candidate.startsWith(partial));
}

export default function completions(command: Command, buildProgram: BuildProgram): void {
  command
    .description('print a completion script for bash, zsh or fish')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .option('--line <text>', 'print the completions of a command line; the scripts call this')
    .action(async (shell: string, { line }: { line?: string }) => {
      if (line === undefined) print(readFileSync(packagePath('assets', 'completions', `tandem.${shell}`), 'utf8'));
      else for (const candidate of await candidatesFor(line, buildProgram)) print(candidate);
    });
}
