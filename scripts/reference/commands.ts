import { type Command, Help, type Option } from 'commander';
import { buildProgram } from '../../src/cli/program.ts';
import { code } from './markdown.ts';

const help = new Help();
/** An option that this many commands have in the same words is explained once. */
const COMMON_FROM = 3;

const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

const childrenOf = (command: Command): Command[] =>
  help.visibleCommands(command).filter((child) => child.name() !== 'help');
const familyOf = (command: Command): Command[] => [command, ...childrenOf(command).flatMap(familyOf)];
const optionsOf = (command: Command): Option[] => help.visibleOptions(command).filter(({ long }) => long !== '--help');

/** Angle brackets outside code would be read as HTML. */
const optionLine = (option: Option): string =>
  `- ${code(option.flags)}: ${help.optionDescription(option).replaceAll('<', '\\<').replaceAll('"', '')}`;

/** The most frequent wording of each option that is common. */
function commonLines(options: Option[]): string[] {
  const lines = options.map(optionLine);
  const uses = (option: Option): number => lines.filter((line) => line === optionLine(option)).length;
  const common = options.filter((option) => uses(option) >= COMMON_FROM).sort((a, b) => uses(a) - uses(b));
  return [...new Map(common.map((option) => [option.long, optionLine(option)])).values()].sort();
}

function entry(command: Command, common: string[]): string {
  const options = optionsOf(command);
  const shared = options.filter((option) => common.includes(optionLine(option))).map(({ long }) => code(long));
  const usage = code(help.commandUsage(command).replace(' [options]', ''));
  const also = shared.length > 0 ? ` Takes ${shared.join(', ')}.` : '';
  const own = options.map(optionLine).filter((line) => !common.includes(line));
  return [`**${usage}** ${sentence(command.description())}${also}`, own.join('\n')].filter(Boolean).join('\n\n');
}

export async function commandReference(): Promise<string> {
  const commands = childrenOf(await buildProgram());
  const common = commonLines(commands.flatMap(familyOf).flatMap(optionsOf));
  const groups = [...new Set(commands.map((command) => command.helpGroup()))].flatMap((group) => [
    `## ${group.replace(/:$/, '')}`,
    ...commands
      .filter((command) => command.helpGroup() === group)
      .flatMap(familyOf)
      .map((command) => entry(command, common)),
  ]);
  return [...groups, '## Options that several commands take', common.join('\n')].join('\n\n');
}
