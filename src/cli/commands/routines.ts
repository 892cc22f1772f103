import type { Command, OptionValues } from 'commander';
import {
  type Routine,
  renderRoutine,
  requireRoutine,
  routineStore,
  variablesOf,
  writeRoutine,
} from '../../config/routines.ts';
import { renderTable } from '../../system/table.ts';
import { isoTime } from '../../system/time.ts';
import { SANDBOXES, type Sandbox } from '../../system/vocabulary.ts';
import { checkedNote } from '../../threads/thread.ts';
import { choiceOption, subcommand, variableOption } from '../options.ts';
import { printing, printNotice, readable } from '../output.ts';

function routineTable(routines: Routine[]): string {
  if (routines.length === 0) return 'No routines. Save one with "tandem routines save NAME --template TEXT".';
  return renderTable(routines, [
    { title: 'name', cell: ({ name }) => name },
    { title: 'variables', cell: (routine) => variablesOf(routine).join(', ') || null, maxWidth: 20 },
    { title: 'template', cell: ({ promptTemplate }) => promptTemplate || '(to fill in)', maxWidth: 36 },
  ]);
}

function save(name: string, { template, sandbox }: { template?: string; sandbox?: Sandbox }): void {
  const routine = routineStore.read(name) ?? { name, promptTemplate: '', createdAt: isoTime() };
  const saved = { ...routine, promptTemplate: template ?? routine.promptTemplate, sandbox: sandbox ?? routine.sandbox };
  writeRoutine(saved);
  const values = variablesOf(saved).map((variable) => ` --var ${variable}=VALUE`);
  printNotice(`Saved. Run it with "tandem run --routine ${name}${values.join('')}".`);
}

export default function routines(command: Command): void {
  command.description('keep prompts that you send again and again, with {{variables}}');
  subcommand(command, 'list', 'list the routines', { isDefault: true }).action(
    printing(() => readable(routineStore.list()), routineTable),
  );
  subcommand(command, 'show <name>', "print a routine's template").action(
    printing(requireRoutine, ({ promptTemplate }) => promptTemplate),
  );
  command
    .command('save <name>')
    .description('create a routine, or change what is named')
    .option('--template <text>', 'the prompt, with {{variables}}', checkedNote)
    .addOption(choiceOption('--sandbox <mode>', 'what its turns may do', SANDBOXES))
    .action(save);
  subcommand(command, 'render <name>', 'print the prompt with its variables filled in')
    .addOption(variableOption())
    .action(
      printing((name: string, options: OptionValues) => renderRoutine(requireRoutine(name), options.var), String),
    );
  command
    .command('remove <name>')
    .description('delete a routine')
    .action((name: string) => {
      requireRoutine(name);
      routineStore.remove(name);
      printNotice('Removed.');
    });
}
