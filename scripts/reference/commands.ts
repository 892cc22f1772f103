import { type Command, Help, type Option } from 'commander';
import { buildProgram } from '../../src/cli/program.ts';
import { questionOptions } from '../../src/cli/setup/flags.ts';
import { code } from './markdown.ts';

const help = new Help();
/** The page's introduction explains this one. */
const TEXT_OR_JSON = '--format=text|json';
/** Commands word these differently, and mean the same by them. */
const ALIKE = ['--background', '--cwd', '--dry-run', '--effort', '--model', '--sandbox'];
/** The page of settings explains these. */
const QUESTION_FLAGS = questionOptions().map(({ long }) => long);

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

const meaningOf = (option: Option): string => (ALIKE.includes(option.long ?? '') ? termOf(option) : lineOf(option));
const isQuestion = (option: Option): boolean => QUESTION_FLAGS.includes(option.long);

/** An option is explained where it first appears, and is then only in the synopsis. */
function entryWriter(): (command: Command) => string {
  const explained = new Set<string>();
  const firstWith = new Map<string, Command>();
  return (command) => {
    const options = help
      .visibleOptions(command)
      .filter((option) => option.long !== '--help' && termOf(option) !== TEXT_OR_JSON);
    const about = command.description().replace(/^./, (first) => first.toUpperCase());
    const head = (known: Option[]): string =>
      `**${code([usageOf(command), ...known.map(({ long }) => `[${long}]`)].join(' '))}** ${about}.`;
    const all = options.map(lineOf).join();
    const twin = options.length > 5 && firstWith.get(all);
    if (twin) return `${head([])} It takes the options of ${code(usageOf(twin).replace(/ [[<].*/, ''))}.`;
    firstWith.set(all, command);
    const questions = command.name() === 'install' ? options.filter(isQuestion) : [];
    const known = options.filter((option) => explained.has(meaningOf(option)));
    const fresh = options.filter((option) => !known.includes(option) && !questions.includes(option));
    for (const option of fresh) explained.add(meaningOf(option));
    const flags = questions.map(({ long }) => code(long)).join(', ');
    const settings =
      flags && `These each choose a [setting](settings.md), and \`default\` unsets a plan, model or effort: ${flags}.`;
    return [head(known), fresh.map(lineOf).join('\n'), settings].filter(Boolean).join('\n\n');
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
