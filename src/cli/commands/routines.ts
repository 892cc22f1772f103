import type { Command } from 'commander';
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
import { choiceOption, formatOption, variableOption } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';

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
  command
    .command('list', { isDefault: true })
    .description('list the routines')
    .addOption(formatOption())
    .action(({ format }: { format: Format }) => {
      const { items, problems } = routineStore.list();
      for (const problem of problems) printNotice(problem);
      printAs(format, items, routineTable);
    });
  command
    .command('show <name>')
    .description("print a routine's template")
    .addOption(formatOption())
    .action((name: string, { format }: { format: Format }) =>
      printAs(format, requireRoutine(name), ({ promptTemplate }) => promptTemplate),
    );
  command
    .command('save <name>')
    .description('create a routine, or change what is named')
    .option('--template <text>', 'the prompt, with {{variables}}', checkedNote)
    .addOption(choiceOption('--sandbox <mode>', 'what its turns may do', SANDBOXES))
    .action(save);
  command
    .command('render <name>')
    .description('print the prompt with its variables filled in')
    .addOption(variableOption())
    .addOption(formatOption())
    .action((name: string, options: { var?: Map<string, string>; format: Format }) =>
      printAs(options.format, renderRoutine(requireRoutine(name), options.var ?? new Map()), String),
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
