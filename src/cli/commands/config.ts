import type { Command } from 'commander';
import { locate, valueAt, withValue } from '../../config/keys.ts';
import { readConfig } from '../../config/store.ts';
import { baseSchema } from '../../config/table.ts';
import { checkHistoryFolders } from '../../import/folders.ts';
import { editSettings } from '../../improve/decisions/edits.ts';
import { syncSetup } from '../../install/sync.ts';
import { UserError } from '../../system/errors.ts';
import { parseDuration } from '../../system/time.ts';
import { commaList, subcommand } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';
import { summarizeSteps } from '../setup/describe.ts';

const BOOLEANS: Record<string, boolean> = { true: true, on: true, false: false, off: false };

/** Reads typed text as the type that the setting has. What does not fit stays text, for the schema to refuse. */
function parseValue(key: string, text: string): unknown {
  const { node } = locate(key);
  if (node instanceof Map) {
    throw new UserError(`"${key}" is a group of settings.`, `Set one below it; "tandem config get" lists them.`);
  }
  const { type } = baseSchema(node.schema)._zod.def;
  if (type === 'boolean') return BOOLEANS[text] ?? text;
  if (type === 'array') return commaList(text);
  if (type !== 'number') return text;
  return /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : (node.isDuration && parseDuration(text)) || text;
}

function show(value: unknown): string {
  if (Array.isArray(value)) return value.join(',');
  return typeof value === 'object' ? JSON.stringify(value, null, 2) : String(value ?? '');
}

async function store(key: string, value: unknown): Promise<void> {
  if (key.startsWith('history.') && Array.isArray(value)) checkHistoryFolders(value);
  const settings = await editSettings((stored) => withValue(stored, key, value));
  printNotice(`${key} is now ${show(valueAt(settings, key)) || 'not set'}.`);
  const steps = await syncSetup();
  if (steps.length > 0) printNotice(summarizeSteps(steps));
}

export default function config(command: Command): void {
  command.description('read and change settings');
  subcommand(command, 'get', 'print one setting, or all of them', { isDefault: true })
    .argument('[key]', 'a dotted key, such as model.codex.primary.reasoning')
    .action((key: string | undefined, { format }: { format: Format }) => {
      const { settings } = readConfig();
      printAs(format, key === undefined ? settings : valueAt(settings, key), show);
    });
  command
    .command('set <key> <value>')
    .description('change a setting; a list is separated by commas')
    .action((key: string, text: string) => store(key, parseValue(key, text)));
  command
    .command('unset <key>')
    .description('go back to the default')
    .action((key: string) => store(key, undefined));
}
