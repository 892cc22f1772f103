import { type Command, Help, type Option } from 'commander';
import { buildProgram } from '../../src/cli/program.ts';
import { code } from './markdown.ts';

const help = new Help();
/** The page's introduction explains this one. */
const TEXT_OR_JSON = '--format=text|json';

const childrenOf = (command: Command): Command[] =>
  help.visibleCommands(command).filter((child) => child.name() !== 'help');
const leavesOf = (command: Command): Command[] =>
  childrenOf(command).length > 0 ? childrenOf(command).flatMap(leavesOf) : [command];
const usageOf = (command: Command): string => help.commandUsage(command).replace(/^tandem | \[options\]/g, '');

/** As in `--sort=recent|cost`. */
function termOf({ flags, argChoices }: Option): string {
  const term = flags.replace(/ (?=[<[])/, '=');
  return argChoices ? term.replace(/=.*/, `=${argChoices.join('|')}`) : term;
}

function lineOf(option: Option): string {
  const shownDefault = option.defaultValueDescription ?? String(option.defaultValue ?? '');
  // Angle brackets outside code would be read as HTML.
  const description = option.description.replaceAll('<', '\\<');
  return `- ${code(termOf(option))}: ${description}${shownDefault && ` (default ${shownDefault})`}`;
}

/** An option is explained where it first appears, and a command with the same options as an earlier one names that. */
function entryWriter(): (command: Command) => string {
  const explained = new Set<string>();
  const firstWith = new Map<string, Command>();
  return (command) => {
    const options = help
      .visibleOptions(command)
      .filter((option) => option.long !== '--help' && termOf(option) !== TEXT_OR_JSON);
    const about = command.description().replace(/^./, (first) => first.toUpperCase());
    const head = `**${code(usageOf(command))}** ${about}.`;
    const all = options.map(lineOf).join();
    const twin = options.length > 2 && firstWith.get(all);
    if (twin) return `${head} It takes the options of ${code(usageOf(twin).replace(/ [[<].*/, ''))}.`;
    firstWith.set(all, command);
    const known = options.filter((option) => explained.has(lineOf(option))).map(({ long }) => code(long));
    const lines = options.map(lineOf).filter((line) => !explained.has(line));
    for (const line of lines) explained.add(line);
    const also = known.length > 0 ? ` It takes ${known.join(', ')}.` : '';
    return [head + also, lines.join('\n')].filter(Boolean).join('\n\n');
  };
}

export async function commandReference(): Promise<string> {
  const commands = childrenOf(await buildProgram());
  const entryOf = entryWriter();
  const sections = [...new Set(commands.map((command) => command.helpGroup()))].flatMap((group) => [
    `## ${group.replace(/:$/, '')}`,
    ...commands
      .filter((command) => command.helpGroup() === group)
      .flatMap(leavesOf)
      .map(entryOf),
  ]);
  return sections.join('\n\n');
}
